# frozen_string_literal: true

module Differential
  # One call, which can be made on Belay and described to NumPy.
  class Call
    # Belay::Error itself is missing because a panic raises it.
    REFUSALS = [Belay::ShapeError, Belay::DTypeError, Belay::LinAlgError, IndexError, TypeError, ArgumentError,
                RangeError, ZeroDivisionError].freeze

    # +name+ is the reference's. Without a block to make the call, it is also the operation's.
    def initialize(name, arguments, options, &way)
      @name = name
      @arguments = arguments
      @options = options
      @way = way || ->(*given, **keywords) { Belay.invoke(name, *given, **keywords) }
      @takes_out = !way && !updates?
    end

    # With +out+, a result that is one array is computed again, into a reversed view with gaps.
    def outcome(out: false)
      storages = []
      arguments = build(@arguments, storages)
      options = @options.transform_values { build(_1, storages) }
      result = @way.call(*arguments, **options)
      result = @way.call(*arguments, **options, out: gapped(result)) if out && @takes_out && array?(result)
      # The failure of a write to an empty view shows nowhere else.
      Belay.wait_all if updates?
      describe(updates? ? storages.first : result)
    rescue *REFUSALS => e
      EngineIsolation.drain
      { refusal: "#{e.class}: #{e.message}" }
    end

    def to_wire = { name: @name, arguments: encode(@arguments), options: @options.transform_values { encode(_1) } }

    private

    # What these leave in their receiver's whole storage is compared, so that a stray write shows.
    def updates? = @name.end_with?("!", "[]=")
    def array?(result) = result.is_a?(Belay::NDArray)
    def gapped(like) = Belay.ones([*like.wait.shape, 2], dtype: like.dtype)[:rest, 0].flip

    def build(argument, storages)
      case argument
      when Input then argument.view_of(storages.push(argument.storage).last)
      when Array then argument.map { build(_1, storages) }
      else argument
      end
    end

    def describe(result)
      case result
      when Array then { list: result.map { describe(_1) } }
      when Belay::NDArray then { dtype: result.dtype, shape: result.shape, bytes: [result.to_binary].pack("m0") }
      else { number: encode(result) }
      end
    end

    def encode(argument)
      case argument
      when Input then argument.to_wire
      when Array then argument.map { encode(_1) }
      when Complex then { complex: argument.rect }
      when Symbol then { symbol: argument }
      when Range then { range: [argument.begin, argument.end, 1, argument.exclude_end?] }
      when Enumerator::ArithmeticSequence
        { range: [argument.begin, argument.end, argument.step, argument.exclude_end?] }
      else argument
      end
    end
  end
end
