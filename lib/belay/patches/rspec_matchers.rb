# frozen_string_literal: true

module Belay
  # RSpec's matchers of values. Each does as it did where no array is involved.
  module Patches
    # `be` alone.
    module Be
      private

      def match(expected, actual) = super(expected, Verdict.of(actual))
    end
    BeTruthy = Be

    # Every element must be false.
    module BeFalsey
      private

      def match(expected, actual) = super(expected, Verdict.of(actual, :any?))
    end

    # `be > 1` and its kin.
    module BeComparedTo
      private

      def perform_match(actual)
        @actual = actual
        Verdict.compare(actual, @operator, @expected)
      end
    end

    # `should > 1`.
    module OperatorMatcher
      private

      def eval_match(actual, operator, expected)
        return super unless Verdict.holds_array?([actual, expected])

        matcher = ::RSpec::Matchers::BuiltIn::BeComparedTo.new(expected, operator.to_sym)
        ::RSpec::Matchers.last_expectation_handler.handle_matcher(actual, matcher)
      end
    end

    # Each bound is judged by itself.
    module BeBetween
      private

      def compare
        Verdict.compare(@actual, @greater_than_operator, @min) && Verdict.compare(@actual, @less_than_operator, @max)
      end
    end

    # In Ruby's numbers, since a difference in an integer dtype can wrap.
    module BeWithin
      def matches?(actual)
        return super unless defined?(@expected) && [actual, @expected, @delta].any? { Verdict.array?(_1) }

        @actual = actual
        numeric? && Verdict.elements(actual, @expected, @delta).all? do |value, target, delta|
          (value - target).abs <= (@unit == "%" ? target.abs * delta / 100.0 : delta)
        end
      end
    end

    # `eq`.
    module Eq
      private

      def match(expected, actual) = !Verdict.unequal?(actual, expected) && Verdict.of(super)
    end

    # `be_positive`, `have_gaps` and so on.
    module DynamicPredicate
      private

      def predicate_result = Verdict.of(super)
    end

    # `satisfy { }`.
    module Satisfy
      def matches?(...) = Verdict.of(super)
    end

    # An array's items are its rows.
    module All
      def matches?(actual) = super((actual in NDArray) && actual.ndim.positive? ? actual.each.to_a : actual)
    end

    # Array#include? goes by `==` alone.
    module Include
      private

      def actual_collection_includes?(item)
        return super unless (actual in Array) && Verdict.holds_array?([item, actual])

        actual.any? { values_match?(item, _1) }
      end
    end
  end
end
