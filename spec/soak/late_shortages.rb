# frozen_string_literal: true

require "belay"

module Soak
  # Counts the errors of operations that lacked memory after they were queued. A write that needed such a result changes
  # nothing, and its error goes to the first reader, who may be another actor. So they are counted as they are made.
  module LateShortages
    @count = @deposits = 0

    class << self
      # `deposits` counts those of the ledger's writes.
      attr_accessor :count, :deposits
    end

    def initialize(*)
      super
      LateShortages.count += 1 if message.include?("queued at")
      LateShortages.deposits += 1 if message.match?(/add!, queued at .*ledger\.rb/)
    end

    Belay::OutOfMemoryError.prepend(self)
  end
end
