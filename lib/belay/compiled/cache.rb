# frozen_string_literal: true

module Belay
  class Compiled
    # A block's entries, from the one used last. The list is replaced and never changed, so threads can share it.
    class Cache
      MOST_ENTRIES = 64
      LONGEST_PAUSE = 256

      def initialize
        @entries = []
        @misses = @pause = 0
      end

      def find(pattern, arrays)
        first = @entries.first
        found = first&.fit(pattern, arrays) && first&.holds? ? first : search(pattern, arrays)
        @misses = @pause = 0 if found
        found
      end

      def add(entry)
        @entries = [entry, *(@entries - [entry]).first(MOST_ENTRIES - 1)]
      end

      # For a call that has found no entry. Where traces keep being of no use, ever fewer are kept.
      def worth_planning? = (@pause -= 1).negative?

      def note_wasted
        @pause = [@misses += 1, LONGEST_PAUSE].min - 2
      end

      private

      def search(pattern, arrays)
        fitting, outdated = @entries.group_by { |entry| entry.fit(pattern, arrays) }.values_at(true, nil).map(&:to_a)
        found = fitting.find(&:holds?)
        @entries -= outdated + fitting.select(&:stale?)
        return found.tap { add(found) } if found

        note_wasted if (fitting + outdated).any?
        nil
      end
    end
  end
end
