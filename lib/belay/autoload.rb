# frozen_string_literal: true

module Belay
  # Reaches an autoloaded constant from a signal handler or a finalizer, where Ruby itself refuses to load a file.
  module Autoload
    # The block only names the constant.
    def self.resolve(&)
      yield
    rescue ThreadError
      Thread.new(&).value
    end

    # For the extension.
    def self.fetch(name) = resolve { Belay.const_get(name) }
  end
end
