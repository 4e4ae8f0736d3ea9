# frozen_string_literal: true

require_relative "../../speed/workers/server"

module CudaBench
  # Belay with its default settings, on the device that ARGV names. torch_worker.py is its twin.
  class BelayServer < Speed::Server
    def initialize(device)
      super()
      @device = device
    end

    def version = "#{super} (#{@device})"

    def prepare(slot:, inputs:, locals:, **)
      super
      arguments = @tasks.fetch(slot).arguments
      arguments.replace([*inputs.keys, *locals.keys].zip(arguments).map { |name, value| place(name, value) })
      Belay.wait_all
    end

    private

    def load_library
      require "belay"
      Belay.zeros(1, dtype: :float32, device: @device).wait
      Belay::VERSION
    end

    def array(bytes, shape, dtype) = Belay.from_binary(bytes, shape, dtype: :float32).astype(dtype.to_sym)
    def completed(code) = "(#{code}).wait"
    def describe(result) = [result.shape, result.dtype, result.to(:cpu).astype(:float64).flatten]

    # Cases call the methods below.
    def compile(names, body)
      instance_eval("->(#{names}) { #{body} }", __FILE__, __LINE__) # ->(a, b) { a + b }
    end

    def place(name, value)
      return value if name == :host || (value in Numeric)

      (value in Array) ? Belay.array(value, device: @device) : upload(value)
    end

    def upload(host) = host.to(@device)

    def add_repeatedly(a, b, count)
      count.times { a.add!(b) }
      a
    end

    def write_scalars(a, count)
      rows, columns = a.shape
      count.times { |k| a[k * 7 % rows, k % columns] = k + 0.5 }
      a
    end

    def normalize_stream(host, rows)
      count, width = host.shape
      result = Belay.zeros([count, 1 << (width - 1).bit_length], dtype: :float32, device: @device)
      Belay.stream(host, rows:, device: @device) do |chunk, offset|
        norms = chunk.square.sum(axis: 1, keepdims: true).sqrt
        chunk.divide(norms, out: result[offset...(offset + rows), 0...width])
      end
      result
    end
  end
end

CudaBench::BelayServer.new(ARGV.fetch(0)).serve
