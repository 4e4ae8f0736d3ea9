# frozen_string_literal: true

require_relative "api_helper"

RSpec.describe "Bad input" do
  include ApiHelper
  shape_error = Belay::ShapeError
  dtype_error = Belay::DTypeError

  let!(:a) { grid }

  def cyclic = [].tap { _1 << _1 }
  def nested(depth) = depth.times.inject(1) { |inner, _| [inner] }

  # A few Ruby objects that describe 2**62 elements.
  def exponential = 31.times.inject(1) { |inner, _| [inner] * 4 }
  def vast = Belay.ones(1).broadcast_to([2**50])

  around { |example| quickly { example.run } }

  after do
    expect { Belay.wait_all }.not_to raise_error
    expect(a).to hold([[0, 1, 2], [3, 4, 5]], :int64)
  end

  describe "elements" do
    refuses(TypeError, /\[1, 0\]|\[1\]\[0\]/) { Belay.array([[1, 2], [nil, 4]]) }
    refuses(TypeError, /String|"3"/) { Belay.array([1, 2, "3"]) }
    refuses(TypeError) { Belay.array(nil) }
    refuses(TypeError) { Belay.array({ 1 => 2 }) }
    refuses(Belay::DTypeError) { Belay.array([1i], dtype: :float64) }
    refuses(TypeError) { Belay.array([BasicObject.new]) }
    refuses(TypeError) { Belay.full(2, "1") }
    refuses(shape_error, /\[1\]/) { Belay.array([[1, 2], [3]]) }
    refuses(shape_error, /\[1\]/) { Belay.array([[1], 2]) }
    refuses(shape_error, /\[1\]/) { Belay.array([1, [2]]) }
    refuses(shape_error) { Belay.array([[], [1]]) }
    refuses(shape_error, /32/) { Belay.array(nested(33)) }
    refuses(shape_error, /32/) { Belay.array(nested(100_000)) }
    refuses(shape_error) { Belay.array(exponential) }
    refuses(ArgumentError, /itself|recursive/) { Belay.array(cyclic) }
    refuses(ArgumentError, /itself|recursive/) { a + cyclic }
    refuses(ArgumentError, /itself|recursive/) { a[cyclic] }
    refuses(ArgumentError, /itself|recursive/) { a[0] = cyclic }
  end

  describe "shapes and dtypes" do
    refuses(ArgumentError, /-1/) { Belay.zeros(2, -1) }
    refuses(TypeError) { Belay.zeros(2.5) }
    refuses(TypeError) { Belay.zeros([2, nil]) }
    refuses(shape_error, /32/) { Belay.zeros([1] * 33) }
    refuses(shape_error) { Belay.zeros(2**32, 2**32) }
    refuses(shape_error) { Belay.zeros(2**70) }
    refuses(shape_error) { a.broadcast_to([2**40, 2**40, 2, 3]) }
    refuses(Belay::OutOfMemoryError) { Belay.zeros(2**50) }
    refuses(Belay::OutOfMemoryError) { Belay.arange(2**50) }
    refuses(Belay::OutOfMemoryError) { Belay.eye(2**25) }
    refuses(Belay::OutOfMemoryError) { Belay::Random.normal(2**50) }
    refuses(Belay::OutOfMemoryError) { a.tile([2**25, 2**25]) }
    refuses(Belay::OutOfMemoryError) { a.repeat(2**50) }
    refuses(Belay::OutOfMemoryError) { a.pad(2**25) }
    refuses(Belay::OutOfMemoryError) { vast + 1 }
    refuses(Belay::OutOfMemoryError) { vast.to_a }
    refuses(Belay::OutOfMemoryError) { vast.to_binary }
    refuses(Belay::OutOfMemoryError) { Belay.zeros(2**50, 0).to_a }
    refuses(dtype_error, /float128.*float64/) { Belay.zeros(1, dtype: :float128) }
    refuses(TypeError) { a.astype(32) }
    refuses(ArgumentError, /step/) { Belay.arange(0, 5, 0) }
    refuses(ArgumentError) { Belay.arange(Float::NAN) }
    refuses(ArgumentError) { Belay.linspace(0, 1, -1) }
    refuses(RangeError) { Belay.arange(300, dtype: :uint8) }
    refuses(shape_error, /3.*4|4.*3/) { Belay.from_binary("abc", 1, dtype: :float32) }
    refuses(TypeError) { Belay.from_binary([1], 1, dtype: :uint8) }
    refuses(ArgumentError, /dtpye.*dtype/) { Belay.zeros(1, dtpye: :int8) }
  end

  describe "indices" do
    {
      IndexError => [[2], [-3], [0, 3], [0, 0, 0], [2**64], %i[rest rest], [[0, 2]], [true, [-4]], [[true]],
                     [[0, 1], [0, 1, 2]], [[2**64]]],
      TypeError => [[nil], [1.5], ["0"], [{}], [false], [0.5..1], ["a".."b"], [(0..1).step(0.5)], [[0.5]], [[nil]]]
    }.each do |error, indices|
      indices.each do |index|
        it "raises #{error} for #{index}", :unchecked do
          expect { a[*index] }.to raise_error(error)
          expect { a[*index] = 9 }.to raise_error(error)
        end
      end
    end

    refuses(IndexError, /7.*axis 1.*3/) { a[0, 7] }
    refuses(IndexError) { a[Belay.ones(3, 2, dtype: :bool)] }
    refuses(IndexError) { Belay.zeros(0)[0] }
    refuses(TypeError, /float64/) { a[Belay.zeros(1)] }
    refuses(TypeError, /:all/) { a[:all] }
    refuses(shape_error, /32/) { a[*[:new] * 31] }
  end

  describe "assignments, which write all or nothing" do
    refuses(TypeError) { a[0, 0] = nil }
    refuses(TypeError) { a[0] = [7, 8, "9"] }
    refuses(TypeError) { a.fill!(:x) }
    refuses(RangeError) { a[0] = [7, 8, 2**63] }
    refuses(RangeError) { a[0, 0] = Float::NAN }
    refuses(RangeError) { a[[0, 1], 0] = [7, Float::INFINITY] }
    refuses(shape_error, /\[2\].*\[3\]|\[3\].*\[2\]/) { a[0] = [7, 8] }
    refuses(shape_error) { a[0] = a }
    refuses(shape_error) { a[0, 0] = [7, 8] }
    refuses(shape_error) { a[:rest] = [[7, 8, 9], [7, 8]] }
    refuses(shape_error) { a[[0, 1], 0] = [7, 8, 9] }
    refuses(shape_error) { a[0].add!(a) }
    refuses(dtype_error, /float64.*int64/) { a.add!(0.5) }
    refuses(dtype_error) { a.divide!(2) }
    refuses(dtype_error) { a.fill!(0.5) }
    refuses(dtype_error) { a.clip!(0.5, 2) }
    refuses(dtype_error) { a.mean(axis: 0, out: a[0]) }
    refuses(TypeError) { a.abs(out: [0]) }
  end

  describe "operations" do
    refuses(shape_error, /\[2, 3\].*\[2\]/) { a + counting(2) }
    refuses(TypeError, /nil/i) { a + nil }
    refuses(TypeError) { a < "1" }
    refuses(TypeError) { Belay.exp(:e) }
    refuses(ArgumentError) { a.add }
    refuses(ArgumentError) { a.exp(1) }
    refuses(ArgumentError, /negative/) { a**-1 }
    refuses(dtype_error, /float64/) { array([1.0]) & 1 }
    refuses(shape_error) { Belay.where(array([true, false]), a, 0) }
    refuses(IndexError, /axis.*2/) { a.sum(axis: 2) }
    refuses(IndexError, /-3/) { a.flip(axis: -3) }
    refuses(IndexError) { a.swapaxes(0, 2) }
    refuses(IndexError) { a.expand_dims(3) }
    refuses(IndexError) { Belay.stack([a], axis: 3) }
    refuses(ArgumentError, /axis|axes/) { a.sum(axis: [0, -2]) }
    refuses(ArgumentError) { a.transpose(0, 0) }
    refuses(TypeError) { a.sum(axis: "0") }
    refuses(ArgumentError) { a.quantile(1.5) }
    refuses(ArgumentError) { a.quantile(Float::NAN) }
    refuses(shape_error) { Belay.zeros(0).min }
    refuses(shape_error) { Belay.zeros(0, 2).max(axis: 0) }
    refuses(shape_error) { Belay.zeros(2, 0).argmax(axis: 1) }
    refuses(shape_error, /\[4\]/) { a.reshape(4) }
    refuses(shape_error) { a.reshape(4, -1) }
    refuses(shape_error) { a.reshape(0, -1) }
    refuses(ArgumentError) { a.reshape(-1, -1) }
    refuses(shape_error) { a.squeeze(axis: 0) }
    refuses(shape_error) { a.broadcast_to([3]) }
    refuses(shape_error) { a.split(2, axis: 1) }
    refuses(ArgumentError) { a.split(0) }
    refuses(ArgumentError) { a.tile(-1) }
    refuses(ArgumentError) { a.repeat(-1) }
    refuses(ArgumentError) { a.pad(-1) }
    refuses(ArgumentError, /mirror.*reflect/) { a.pad(1, mode: :mirror) }
    refuses(shape_error) { Belay.zeros(0).pad(1, mode: :edge) }
    refuses(ArgumentError) { Belay.concatenate([]) }
    refuses(shape_error) { Belay.concatenate([a, a.T]) }
    refuses(shape_error) { Belay.stack([a, a[0]]) }
    refuses(TypeError) { Belay.stack([a, nil]) }
    refuses(shape_error, /\[2, 3\].*\[2, 3\]/) { a.matmul(a) }
    refuses(shape_error) { a.matmul(array(2)) }
    refuses(shape_error) { counting(2, 1, 1).matmul(counting(3, 1, 1)) }
    refuses(shape_error) { a.dot(counting(2)) }
  end

  describe "construction" do
    answers(false) { Belay::NDArray.respond_to?(:new) }
    refuses(TypeError) { Class.instance_method(:allocate).bind_call(Belay::NDArray) }
  end
end
