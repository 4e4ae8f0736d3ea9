# frozen_string_literal: true

module Belay
  module Patches
    # Minitest's other assertions stand on these.
    module Assertions
      def assert(test, message = nil)
        message ||= -> { "Expected every element of #{mu_pp(test)} to be true." } if Verdict.array?(test)
        super(Verdict.of(test), message)
      end

      def refute(test, message = nil) = super(Verdict.of(test, :any?), message)

      def assert_equal(expected, actual, text = nil)
        Verdict.unequal?(expected, actual) ? assert(false, message(text, "") { diff(expected, actual) }) : super
      end

      def refute_equal(expected, actual, text = nil) = Verdict.unequal?(expected, actual) ? pass : super
    end
  end
end
