# frozen_string_literal: true

require "belay"
require "fileutils"
require "securerandom"
require "tmpdir"

module Soak
  # A save that is left to run, and that a checksum takes for an array. Its file lasts until it is first read.
  class Saved
    def initialize(array)
      @future = Belay.save_async(File.join(Dir.tmpdir, "belay-soak-#{SecureRandom.hex}.npy"), array)
    end

    def to_binary = @to_binary ||= @future.value.then { |path| File.binread(path).tap { FileUtils.rm(path) } }
  end
end
