# frozen_string_literal: true

module Belay
  # What an array has as a collection of rows.
  module Rows
    SEARCHES = %i[
      all? any? count find_index grep grep_v include? member? none? one? slice_after slice_before
    ].freeze
    private_constant :SEARCHES

    # The module has no name, since these methods remain Enumerable's.
    include(Module.new do
      include Enumerable

      (Enumerable.instance_methods | [:to_set]).each do |name|
        define_method(name) { |*arguments, **keywords, &block| over_rows(name, arguments, keywords, block) }
      end
    end)

    def length = shape.first || raise(TypeError, "a 0-d array has no rows; size counts elements")
    def first(count = nil, &block) = end_rows(:first, count, block) { |n| n ? self[0...n] : self[0] }
    def last(count = nil, &block) = end_rows(:last, count, block) { |n| n ? self[(length - n)..] : self[-1] }
    def minmax(...) = [min(...), max(...)]

    def include?(item) = ndim == 1 && (item in Integer | Float | Complex) ? eq(item).any? : super
    def none?(*pattern, **keywords, &block) = [*pattern, *keywords, *block].empty? ? !any? : super
    def one?(*pattern, **keywords, &block) = [*pattern, *keywords, *block].empty? ? count_nonzero == 1 : super

    def deconstruct = each.to_a
    def deconstruct_keys(_keys) = { shape:, ndim:, size:, dtype:, device: }

    private

    # Enumerable would take `size` for the number of rows, so it is `each`'s enumerator that is asked.
    def over_rows(name, arguments, keywords, block)
      if keywords.key?(:axis) || (keywords.any? && SEARCHES.include?(name))
        raise ArgumentError, "any, all and count_nonzero take keywords, unlike #{name}, which takes none"
      end

      arguments = arguments.map { as_row(_1) } if SEARCHES.include?(name)
      rows = each
      answer = rows.public_send(name, *arguments, **keywords, &block)
      rows.equal?(answer) ? self : answer
    end

    def end_rows(name, count, block)
      raise ArgumentError, "#{name} takes no block" if block
      return yield [Operations::Arguments.natural(count, "the count"), length].min unless nil.equal?(count)

      yield unless length.zero?
    end

    # What a row must be to equal the item. Ruby's numbers are weak, so 0.1 finds the nearest :float32.
    def as_row(item)
      inexact = dtype if dtype.match?(/float|complex/)
      case [item, ndim]
      in [Integer | Float | Complex, 1] if dtype.match?(item.real? ? /float|complex/ : /complex/)
        Belay.array(item, dtype:, device: :cpu).item
      in [Array, 2..] then Belay.array(item, dtype: inexact, device:)
      else item
      end
    end
  end
end
