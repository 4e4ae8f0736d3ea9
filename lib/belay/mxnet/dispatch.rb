# frozen_string_literal: true

require_relative "keywords"
require_relative "operators"

module MXNet
  # Runs Operators, which know only Belay's arrays, on MXNet's.
  module Dispatch
    # On floats these mean the same in both libraries, so Belay can write them in place, with no second buffer.
    IN_PLACE = {
      broadcast_add: :add, broadcast_sub: :subtract, broadcast_mul: :multiply, broadcast_div: :divide
    }.freeze

    class << self
      def call(name, inputs, keywords)
        out = keywords.delete(:out)
        targets = out && [out].flatten(1).map { unwrap(_1) }
        keywords = parsed(name, keywords, (out if out in NDArray))
        result = Operators.public_send(name, *arrays_for(name, inputs, targets), **keywords)
        return wrap_all(result, keywords[:ctx] || inputs.first.context) unless out

        store([result].flatten(1), targets)
        out
      rescue *Errors::FAILURES => e
        raise Errors.translated(e, explain(name, e.message))
      end

      # A binary operator, with a number on one side or on neither.
      def arithmetic(name, lhs, rhs)
        like = lhs.is_a?(NDArray) ? lhs : rhs
        dtype = unwrap(like).dtype
        wrap(Operators.public_send(name, operand(lhs, dtype), operand(rhs, dtype)), like.context)
      rescue *Errors::FAILURES => e
        raise Errors.translated(e)
      end

      def update(name, target, operand)
        array = target.to_belay
        if IN_PLACE.key?(name) && plain_update?(array, operand)
          other = operand(operand, array.dtype)
          Errors.translating { Belay.public_send(IN_PLACE.fetch(name), array, other, out: array) }
        else
          result = arithmetic(name, target, operand)
          Errors.translating { store([result.to_belay], [array]) }
        end
        target
      end

      # MXNet has no 0-d arrays.
      def wrap(array, context) = NDArray.allocate.__send__(:become, array.ndim.zero? ? array[:new] : array, context)

      def unwrap(array)
        return array.to_belay if array in NDArray

        advice = " (convert it with MXNet::NDArray(), or splat a list of arrays)" if array in Belay::NDArray | Array
        raise TypeError, "expected an MXNet::NDArray, not #{array.nil? ? "nil" : array.class}#{advice}"
      end

      private

      # An update changes its state as it runs, so its `out` is checked beforehand.
      def arrays_for(name, inputs, targets)
        inputs = inputs[...-1] if (inputs in [_, *, nil]) && Operators::WITH_OPTIONAL_INPUT.include?(name)
        arrays = inputs.map { unwrap(_1) }
        check_fit(arrays.take(1), targets) if targets && Operators::Updates.method_defined?(name)
        arrays
      rescue TypeError => e
        raise TypeError, "#{name}: #{e.message}; after its arrays, #{usage(name)} as keywords", cause: nil
      end

      # Whether the result is sure to have the target's shape and float dtype, and is not recorded.
      def plain_update?(array, operand)
        return false if Belay.recording? || !(array.dtype in :float16 | :float32 | :float64)

        (operand in Numeric) || ((operand in NDArray) && operand.dtype == array.dtype && operand.shape == array.shape)
      end

      def operand(value, dtype) = value.is_a?(Numeric) ? Operators.__send__(:scalar, value, dtype) : unwrap(value)

      # An operator that takes no array makes one like `out`.
      def parsed(name, keywords, out)
        keywords = Keywords.parse(keywords)
        return keywords unless Operators::SOURCES.include?(name)

        (out ? { shape: out.shape, dtype: out.dtype, ctx: out.context } : { ctx: Context.default }).merge(keywords)
      end

      def wrap_all(result, context) = result.is_a?(Array) ? result.map { wrap(_1, context) } : wrap(result, context)

      def store(results, targets)
        check_fit(results, targets)
        results.zip(targets) { |result, target| target[:rest] = result }
      end

      def check_fit(results, targets)
        raise ArgumentError, "out must have #{results.size} arrays, not #{targets.size}" if results.size != targets.size

        results.zip(targets) do |result, target|
          shape = result.ndim.zero? ? [1] : result.shape
          next if shape == target.shape && result.dtype == target.dtype

          raise ArgumentError,
                "the result is #{result.dtype} #{shape}, and cannot go in #{target.dtype} #{target.shape}"
        end
      end

      def explain(name, message) = "#{name}: #{message}#{"; #{usage(name)}" if message.start_with?("unknown keyword")}"

      # An `mp_` update hands its keywords to the plain one.
      def usage(name)
        parameters = Operators.method(name.name.delete_prefix("mp_")).parameters
        "it takes #{[*parameters.filter_map { |kind, keyword| keyword if kind in :key | :keyreq }, :out].join(", ")}"
      end
    end
  end
  private_constant :Dispatch
end
