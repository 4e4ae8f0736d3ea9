# frozen_string_literal: true

require "timeout"

# The vocabulary of the API specs. A one-line example is named after its own source.
module ApiHelper
  extend RSpec::Matchers::DSL

  NAN = Float::NAN
  INF = Float::INFINITY
  INTEGER_RANGES = [8, 16, 32, 64].flat_map do |bits|
    [[:"int#{bits}", -(2**(bits - 1))..((2**(bits - 1)) - 1)], [:"uint#{bits}", 0..((2**bits) - 1)]]
  end.to_h.freeze
  FLOATS = %i[float16 bfloat16 float32 float64].freeze
  DTYPES = (%i[bool int8 int16 int32 int64 uint8 uint16 uint32 uint64] + FLOATS).freeze
  TOLERANCES = { float16: 2e-3, bfloat16: 2e-2, float32: 1e-6, float64: 1e-13, complex64: 1e-6,
                 complex128: 1e-13 }.freeze
  ENGINES = %i[async serial].freeze

  # Floats whose last bits depend on the algorithm.
  About = Struct.new(:nested)

  # What an example group can say.
  module Macros
    def about(nested) = About.new(nested)

    # The block gives an array that holds `values`.
    def gives(values, dtype = nil, shape: nil, &block)
      example_at(block) { |spec| spec.expect(spec.instance_exec(&block)).to spec.hold(values, dtype, shape) }
    end

    # The block gives a plain Ruby object.
    def answers(value, &block)
      example_at(block) { |spec| spec.expect(spec.instance_exec(&block)).to spec.eql(value) }
    end

    def refuses(error, message = nil, &block)
      example_at(block, :unchecked) do |spec|
        spec.expect { spec.instance_exec(&block) }.to spec.raise_error(error, message)
      end
    end

    def in_each_engine(&)
      ENGINES.each do |engine|
        context("with the #{engine} engine") do
          before { Belay.configure { |config| config.engine = engine } }
          class_exec(&)
        end
      end
    end

    def example_at(block, *tags, prefix: nil, &body)
      path, line = block.source_location
      source = (@sources ||= {}).then { |sources| sources[path] ||= File.readlines(path) }[line - 1].strip
      it([prefix, source].compact.join(": "), *tags, caller: ["#{path}:#{line}"]) { body.call(self) }
    end
  end

  def self.included(group) = group.extend(Macros)

  # Values, their Ruby class, the sign of a zero and the nesting all count.
  def hold(values, dtype = nil, shape = nil) = have_contents(values, dtype, shape)

  matcher :have_contents do |values, dtype, shape|
    match do |array|
      next false unless array.is_a?(Belay::NDArray) && [nil, array.dtype].include?(dtype)

      nested, tolerance = values.is_a?(About) ? [values.nested, TOLERANCES.fetch(array.dtype)] : [values, nil]
      [nil, array.shape].include?(shape) && same?(contents(array), nested, tolerance)
    end

    failure_message do |array|
      found = array.is_a?(Belay::NDArray) ? [contents(array), array.dtype, array.shape] : [array]
      "expected #{[values, dtype, shape].compact.map(&:inspect).join(" ")}\n     got #{found.map(&:inspect).join(" ")}"
    end

    def same?(found, wanted, tolerance)
      return same_number?(found, wanted, tolerance) unless wanted.is_a?(Array)

      found.is_a?(Array) && found.size == wanted.size && found.zip(wanted).all? { |pair| same?(*pair, tolerance) }
    end

    def same_number?(found, wanted, tolerance)
      return (found - wanted).abs <= tolerance * wanted.abs if tolerance && (found in Float | Complex) && wanted.finite?

      found.inspect == wanted.inspect
    end
  end

  def contents(array) = array.ndim == 0 ? array.item : array.to_a
  def array(nested, dtype = nil) = dtype ? Belay.array(nested, dtype:) : Belay.array(nested)
  def doubles(*nested) = array(nested, :float64)
  def counting(*shape) = Belay.arange(shape.inject(1, :*)).reshape(shape)
  def grid = counting(2, 3)
  def quickly(&) = Timeout.timeout(10, &)

  # A 0-d `true` that is ready in a moment, so whatever reads it has to queue.
  def slow_true = Latch.timed(0.02).to(Belay.ones(1).device).all(axis: nil)
end
