# frozen_string_literal: true

module Belay
  # Where RSpec takes an answer from a matcher that is not its own.
  module Patches
    # `RSpec::Matchers.define`. These modules come between RSpec's method and the user's block.
    module Macros
      # For `match`.
      module Positive
        def matches?(...) = Verdict.of(super)
      end

      # For `match_when_negated`.
      module Negative
        def does_not_match?(...) = Verdict.of(super)
      end

      def match(...) = super.tap { include Positive }
      def match_when_negated(...) = super.tap { include Negative }
    end

    # A matcher of the program's own class. Wrapping `to` itself would put Belay in the backtrace of every failure.
    module ExpectationHelper
      def modern_matcher_from(matcher)
        return super if !(matcher in Kernel) || matcher.frozen? || matcher.class.name&.start_with?("RSpec::")

        matcher.extend(Macros::Positive) if matcher.respond_to?(:matches?)
        matcher.extend(Macros::Negative) if matcher.respond_to?(:does_not_match?)
        super
      end
    end

    # Every composed matcher, and the `with` of a mock.
    module FuzzyMatcher
      def values_match?(expected, actual)
        case [expected, actual]
        in [Array, Array] | [Hash, Hash] then super
        # `==` would raise, and so hide a later item or stub that does match.
        in [Numeric, NDArray] | [NDArray, Numeric] then [expected, actual].grep(NDArray).first.ndim.zero? && super
        else !Verdict.unequal?([expected], [actual]) && Verdict.of(super)
        end
      end
    end
  end
end
