# frozen_string_literal: true

require_relative "formatter/complex_format"
require_relative "formatter/excerpt"
require_relative "formatter/float_format"
require_relative "formatter/layout"

module Belay
  # The text of `NDArray#to_s` and `#inspect`: NumPy's layout with Ruby's spelling of the values.
  module Formatter
    autoload :Table, File.expand_path("formatter/table", __dir__)

    class << self
      def values(array)
        return "[]" if array.empty?

        unless_failed do
          next scalar(array.item, array.dtype) if array.ndim.zero?

          rows = Excerpt.new(array).read
          Layout.new(array.ndim, labels(rows.flatten.grep_v(Excerpt::GAP), array.dtype)).render(rows)
        end
      end

      def html(array)
        cells = array.empty? ? [] : unless_failed { Table.new(array).cells { labels(_1, array.dtype) } }
        (cells in String) ? Table.html("#{title(array)} #{cells}", []) : Table.html(title(array), cells)
      end

      def describe(array)
        heading = "#<#{title(array)}"
        text = values(array)
        one_line = "#{heading} #{text}>"
        one_line.size > Layout::WIDTH || text.include?("\n") ? "#{heading}\n#{text}>" : one_line
      end

      private

      # Nil for integers and bools, which need none.
      def format_for(dtype)
        FloatFormat::DTYPES.key?(dtype) ? FloatFormat.new(dtype) : (ComplexFormat.new(dtype) if dtype.match?("complex"))
      end

      def title(array)
        "#{array.class} #{array.dtype} #{array.shape}#{" on #{array.device}" unless array.device.to_s == "cpu"}"
      end

      def unless_failed
        yield
      rescue CompileError
        raise
      rescue Error, IndexError, RangeError, ArgumentError, ZeroDivisionError => e
        # Only what a failed operation raises: a Timeout or a signal must get through.
        "failed with #{e.class}: #{e.message}"
      end

      def scalar(value, dtype)
        (format_for(dtype)&.shortest(value) || value).to_s
      end

      # Texts of equal width, one for each element.
      def labels(elements, dtype)
        texts = format_for(dtype)&.column(elements) || elements.map(&:to_s)
        width = texts.map(&:size).max
        texts.map { |text| text.rjust(width) }
      end
    end
  end
end
