# frozen_string_literal: true

require_relative "files_helper"

subject = begin
  require "numo/narray"
  "Numo"
rescue LoadError
  require_relative "numo_stand_in"
  "a stand-in for Numo, which is not installed"
end

RSpec.describe "exchanging arrays with #{subject}" do
  include FilesHelper

  def described(numo) = [numo.class, numo.shape, numo.to_a]

  {
    int8: :Int8, int16: :Int16, int32: :Int32, int64: :Int64, uint8: :UInt8, uint16: :UInt16, uint32: :UInt32,
    uint64: :UInt64, float32: :SFloat, float64: :DFloat
  }.each do |dtype, name|
    it "takes #{dtype} to #{name} and back" do
      rows = [ApiHelper::INTEGER_RANGES[dtype]&.minmax || [-0.5, Float::INFINITY], [1, 2], [3, 4]]
      kind = Numo.const_get(name)
      expect(described(array(rows, dtype).T.to_numo)).to eq([kind, [2, 3], rows.transpose])
      expect(Belay.array(kind[*rows].transpose)).to have_attributes(dtype:, to_a: rows.transpose)
    end
  end

  answers([Numo::Bit, [2, 3], [[0, 0, 1], [1, 1, 1]]]) { described(grid.gt(1).to_numo) }
  answers([Numo::SFloat, [1], [1.5]]) { described(array([1.5], :float16).to_numo) }
  answers([Numo::SFloat, [1], [1.5]]) { described(array([1.5], :bfloat16).to_numo) }
  gives([[true, false], [true, true]], :bool) { Belay.array(Numo::Bit[[1, 1], [0, 1]].transpose) }
  gives([1.0, 2.0], :float16) { Belay.array(Numo::Int8[1, 2], dtype: :float16) }
  gives([1.0, 0.5], :float64) { Belay.array(Numo::RObject[1, 1/2r]) }
  gives([1_700_000_000.5], :float64) { Belay.array(Numo::RObject[1_700_000_000.5]) }
  gives([1_700_000_000.5], :float64) { Belay.array(Numo::DFloat[1_700_000_000.5]) }
  gives([], :float64, shape: [0, 3]) { Belay.array(Numo::RObject.new([0, 3])) }
  gives(15, :int64, shape: []) { Belay.array(grid.sum.to_numo) }
  gives(true, :bool, shape: []) { Belay.array(grid.any(axis: nil).to_numo) }
  gives([], :int64, shape: [0, 3]) { Belay.array(grid[0...0].to_numo) }
  gives([], :bool, shape: [0, 3]) { Belay.array(grid.gt(1)[0...0].to_numo) }
  answers("cpu") { Belay.array(Numo::Int8[1], device: :cpu).device.to_s }
  gives([1.0 + 2.0i], :complex128) { Belay.array(Numo::DComplex[1 + 2i]) }
  answers([Numo::SComplex, [1], [1.0 + 2.0i]]) { described(array([1 + 2i], :complex64).to_numo) }
  refuses(ZeroDivisionError) { failing(2).to_numo }
  refuses(TypeError, /not an instance of Time/) { Belay.array(Time.now) }

  it "says what is missing when Numo has not been loaded" do
    expect(output_of("Belay.ones(1).to_numo rescue puts $!.message")).to match([%r{require "numo/narray"}])
  end
end
