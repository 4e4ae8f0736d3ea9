# frozen_string_literal: true

module Belay
  module Formatter
    # Arranges an excerpt in brackets, rows and wrapped lines.
    class Layout
      WIDTH = 75

      # `labels` holds the elements' texts in reading order, and is used up.
      def initialize(ndim, labels)
        @ndim = ndim
        @labels = labels
      end

      def render(items, depth = 1)
        texts = items.map do |item|
          next "..." if item == Excerpt::GAP

          depth == @ndim ? @labels.shift : render(item, depth + 1)
        end
        lines = depth == @ndim ? wrap(texts) : texts
        "[#{lines.join(",#{"\n" * [@ndim - depth, 1].max}#{" " * depth}")}]"
      end

      private

      def wrap(words)
        room = WIDTH - (2 * @ndim)
        words.drop(1).each_with_object(words.take(1)) do |word, lines|
          longer = "#{lines.last}, #{word}"
          longer.size > room ? lines << word : lines[-1] = longer
        end
      end
    end
  end
end
