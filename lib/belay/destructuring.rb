# frozen_string_literal: true

require_relative "block_answers"

module Belay
  # Lets a block take a row apart, as in `each { |time, price| }`. It goes by the block's parameters, because a `to_ary`
  # on rows would also have `flatten`, `puts` and `flat_map` take them apart.
  module Destructuring
    class << self
      # A module whose methods adapt their block, or the enumerator that they give without one.
      # It has no name, since these methods remain Enumerable's.
      def over(names, wrap = ->(_name, block) { block })
        Module.new do
          names.each do |name|
            define_method(name) do |*arguments, &block|
              block ||= proc { |*row| row.size == 1 ? Destructuring.items(row.first) : row } if name == :to_h
              result = super(*arguments, &wrap.call(name, Destructuring.adapt(block)))
              (result in Enumerator) && !result.frozen? ? Destructuring.enumerator(result) : result
            end
            ruby2_keywords name
          end
        end
      end

      def enumerator(rows) = rows.extend(enumerating)

      def adapt(block)
        return block if block.nil? || block.lambda?

        nested = nesting(block)
        return spreading(block, nested) if nested.size > 1
        return block unless nested.first && parenthesized?(block)

        proc { |*row| block.call(items(row.size == 1 ? row.first : row)) }
      end

      def items(row)
        return row.ndim.zero? ? row : row.each.to_a if row in NDArray
        return row unless defined?(::MXNet::NDArray) && (row in ::MXNet::NDArray)

        row.ndim == 1 && !Belay.recording? ? row.to_a : row.each.to_a
      end

      private

      def enumerating
        @enumerating ||= begin
          names = (Enumerable.instance_methods | %i[each to_set with_index with_object]) - [:tally]
          over(names, BlockAnswers.method(:adapt)).tap do |methods|
            methods.define_method(:tally) { |*counts| to_a.map { BlockAnswers.key(_1) }.tally(*counts) }
          end
        end
      end

      # For each parameter, whether it is in parentheses, which leaves it without a name.
      def nesting(block)
        block.parameters.select { |kind, _| kind in :opt | :rest }.map { |kind, name| kind == :opt && name.nil? }
      end

      def spreading(block, nested)
        proc do |*values|
          values = values.first if values.size == 1
          next block.call(items(values)) unless values in Array

          block.call(values.each_with_index.map { |value, at| nested[at] ? items(value) : value })
        end
      end

      # `it` has no name either, but nothing is expanded before the block's body begins.
      def parenthesized?(block)
        code = RubyVM::InstructionSequence.of(block)&.to_a&.last || []
        code.take_while { _1 != :RUBY_EVENT_B_CALL }.any? { _1 in [:expandarray, *] }
      end
    end
  end
end
