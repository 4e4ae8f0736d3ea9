# frozen_string_literal: true

module MXNet
  class NDArray
    # Enumerable's tests of rows. A comparison gives an array here, which Ruby would take as true whatever it held.
    module Searches
      QUANTIFIERS = %i[all? any? none? one?].freeze
      BY_PATTERN = [*QUANTIFIERS, :grep, :grep_v, :slice_after, :slice_before].freeze
      BY_BLOCK = %i[
        all? any? none? one? chunk_while count detect drop_while filter find find_all find_index partition reject
        select slice_after slice_before slice_when take_while
      ].freeze

      (BY_PATTERN | BY_BLOCK).each do |name|
        define_method(name) do |*arguments, &block|
          next to_a.flatten.public_send(name) { _1 != 0 } if QUANTIFIERS.include?(name) && arguments.empty? && !block
          raise ArgumentError, "#{name} takes an item or a block, not both" if
            block && !arguments.empty? && (name in :count | :find_index)

          arguments = arguments.map { pattern_for(_1) } if BY_PATTERN.include?(name)
          super(*arguments, &(block && BY_BLOCK.include?(name) ? test_for(block) : block))
        end
      end

      def uniq(&block) = super(&block || :to_a)
      def tally(*counts) = group_by(&:to_a).flat_map { |_, rows| [rows.first] * rows.size }.tally(*counts)

      private

      def pattern_for(pattern) = (pattern in NDArray | Numeric) ? ->(row) { same?(row, pattern) } : pattern

      def test_for(block)
        proc do |*rows|
          answer = block.call(*rows)
          (answer in NDArray) ? answer.as_scalar != 0 : answer
        end
      end
    end
    private_constant :Searches
  end
end
