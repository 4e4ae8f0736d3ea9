# frozen_string_literal: true

require_relative "reference_tensor"

module Reference
  # A list of calls that can be run on Belay or on the model, and printed as Ruby.
  class Program
    # The result of an earlier step.
    Variable = Struct.new(:number) do
      def inspect = "v#{number}"
    end

    # Without a receiver, it calls a method of the Run.
    Step = Struct.new(:receiver, :name, :arguments, :options) do
      def to_s
        list = arguments.map(&:inspect) + options.map { |key, value| "#{key}: #{value.inspect}" }
        "#{receiver&.inspect&.+(".")}#{name}(#{list.join(", ")[0, 300]})"
      end
    end

    # One execution. `seen` maps each step that read something to what it read.
    class Run
      FAILURES = [Failure, ZeroDivisionError, IndexError].freeze

      attr_reader :seen

      # With several `devices`, new arrays go to each in turn.
      def initialize(library, devices = nil, &reader)
        @devices = devices
        @library = library
        @reader = reader
        @results = []
        @seen = {}
      end

      def resolve(argument) = argument.is_a?(Variable) ? @results[argument.number] : argument

      def perform(step)
        receiver = step.receiver ? resolve(step.receiver) : self
        options = step.options.transform_values { resolve(_1) }
        arguments = step.arguments.map { resolve(_1) }
        receiver, *arguments = gathered([receiver, *arguments], options[:out]) if @devices && step.name != :[]=
        @results << in_turn { receiver.public_send(step.name, *arguments, **options) }
        Variable.new(@results.size - 1)
      end

      def array(nested, dtype) = @library.array(nested, dtype:)

      def noise(shape, dtype, seed)
        Belay::Random.new(seed).uniform(shape, low: -9, high: 9, dtype: :float32).astype(dtype)
      end

      def read(array) = note { [array.shape, array.dtype, @reader.call(array)] }
      def read_element(array, *index) = note { Run.canonical(array[*index]) }

      # A 0-d `true` that arrives late, so that whatever depends on it has to queue.
      def slow_true(side)
        return array(true, :bool) if @library == Reference

        Belay.ones(side, side, dtype: :float32).then { _1.matmul(_1) }[0, 0, :rest].gt(0)
      end

      # Neither a NaN's payload nor which zero `maximum` picks is specified.
      def self.canonical(value)
        return value unless value.is_a?(Float)

        value.nan? ? :nan : value + 0.0
      end

      private

      def in_turn(&) = @devices ? Belay.with_device(@devices[@results.size % @devices.size], &) : yield

      # Only `[]=` may mix devices by itself.
      def gathered(operands, out)
        leader = out || operands.first
        operands.map { _1.is_a?(Belay::NDArray) && leader.is_a?(Belay::NDArray) ? _1.to(leader.device) : _1 }
      end

      # Each write that changed nothing raises once, and then the values can be read.
      def note(tries = @results.size)
        @seen[@results.size] = yield
      rescue *FAILURES => e
        retry if e.message.include?("changed nothing") && (tries -= 1) >= 0
        @seen[@results.size] = :failed
      end
    end

    attr_reader :steps

    def initialize(steps)
      @steps = steps
    end

    def bits(devices = nil) = run(Belay, devices) { _1.to_binary.hash }
    def values(library, devices = nil) = run(library, devices) { |array| array.to_a.flatten.map { Run.canonical(_1) } }
    def listing(last) = steps[..last].each_with_index.map { |step, number| "v#{number} = #{step}" }.join("\n")

    private

    def run(library, devices, &) = Run.new(library, devices, &).tap { |run| steps.each { run.perform(_1) } }.seen
  end
end
