# frozen_string_literal: true

module Belay
  # RSpec's `change`, which sees a write in place only if it alters an object's `hash`.
  module Patches
    # Keeps what the arrays held before.
    module ChangeDetails
      def perform_change(event)
        super do |before|
          @belay_held = Verdict.holds_array?(before)
          @belay_copy = Verdict.array?(before) ? Verdict.plain(before).detach.dup : before
          @belay_contents = Verdict.contents(before)
          @belay_hash = @belay_contents.hash if @belay_held
          yield before if block_given?
        end
      end

      def changed?
        return super unless @belay_held || Verdict.holds_array?(actual_after)

        after = Verdict.contents(actual_after)
        !@belay_held || @belay_contents != after || @belay_hash != after.hash
      end

      def actual_delta
        ends = [Verdict.plain(actual_after), @belay_copy]
        return super if ends.none?(NDArray)

        # A fall in an unsigned dtype would wrap to a rise.
        ends.map { (_1 in NDArray) && !_1.dtype.match?("float") ? _1.astype(:int64) : _1 }.reduce(:-)
      end
    end

    # In `from`, `to` and `by`, a number stands for every element.
    module SpecificValuesChange
      private

      def values_match?(expected, actual)
        (expected in Numeric) && (actual in NDArray) ? actual.eq(expected).all? : super
      end
    end

    # A difference is always one of Belay's arrays.
    module Change
      include SpecificValuesChange

      def by(delta) = super(Verdict.plain(delta))
      def by_at_least(minimum) = super(Verdict.plain(minimum))
      def by_at_most(maximum) = super(Verdict.plain(maximum))
    end

    # `by_at_least` and `by_at_most`.
    module ChangeRelatively
      def matches?(...) = Verdict.of(super)
    end
  end
end
