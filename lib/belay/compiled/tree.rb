# frozen_string_literal: true

module Belay
  class Compiled
    # Takes the arrays out of nested Arrays and Hashes, which leaves a pattern, and puts others in their places.
    module Tree
      # Stands for one array.
      PLACE = Object.new.freeze
      # Stands for a Hash, the order of whose keys counts.
      Pairs = Struct.new(:keys, :items)
      # Stands for a Float that `eql?` would not tell apart rightly: a zero or a NaN.
      Bits = Struct.new(:packed)
      KINDS = "an NDArray, a number, a Symbol, a String, a Range, a Device, true, false or nil, " \
              "or an Array or a Hash of those"
      DEEPEST = 100
      TOO_DEEP = "an Array or a Hash of a compiled block holds itself, or is nested over #{DEEPEST} deep".freeze

      class << self
        # Appends the arrays to +arrays+. The block gives what to keep of any other value.
        def flatten(value, arrays, depth = 0, &)
          raise ArgumentError, TOO_DEEP if depth > DEEPEST

          case value
          when NDArray then (arrays << value) && PLACE
          when Array then value.map { |item| flatten(item, arrays, depth + 1, &) }
          when Hash then Pairs.new(value.keys, flatten(value.values, arrays, depth, &))
          else yield value
          end
        end

        # Takes its arrays from the front of +arrays+.
        def build(pattern, arrays)
          case pattern
          when PLACE then arrays.shift
          when Array then pattern.map { |item| build(item, arrays) }
          when Pairs then pattern.keys.zip(build(pattern.items, arrays)).to_h
          when Bits then pattern.packed.unpack1("D")
          else pattern
          end
        end

        def argument(value) = plain(value, "an argument")

        # `step` returns its optimizer, and often ends a block.
        def result(value) = optimizer?(value) ? value : plain(value, "a result")

        # It does not load the optimizers.
        def optimizer?(value) = !Belay.autoload?(:Optimizer) && (value in Optimizer::SGD | Optimizer::Adam)

        private

        def class_of(value) = Operations::Arguments.class_of(value)

        def plain(value, what)
          case value
          when Float then value.zero? || value.nan? ? Bits.new([value].pack("D")) : value
          when nil, true, false, Numeric, Symbol, Range, Device then value
          when String then -value
          else raise TypeError, "#{what} of a compiled block must be #{KINDS}, not #{class_of(value)}"
          end
        end
      end
    end
  end
end
