# frozen_string_literal: true

require_relative "api_helper"

RSpec.describe "Complex numbers" do
  include ApiHelper

  inf = Float::INFINITY
  def self.c(real, imag) = Complex(real.to_f, imag.to_f)
  def z = array([1 + 2i, 3 - 1i])

  describe "dtypes" do
    gives([c(1, 0), c(0, 2), c(0.5, 0)], :complex128) { array([1, 2i, 1/2r]) }
    gives(c(0.25, 2**70), :complex128) { array(Complex(1/4r, 2**70)) }
    gives([c(0, 1)], :complex64) { EngineIsolation.with_default_float(:float32) { array([1i]) } }
    answers(%i[complex64] * 3) { %i[float16 bfloat16 float32].map { (array([1], _1) * 1i).dtype } }
    answers(%i[complex128] * 3) { %i[bool int8 float64].map { (array([1], _1) * 1i).dtype } }
    answers(%i[complex64 complex128]) { %i[int16 int32].map { (array([1], _1) + z.astype(:complex64)).dtype } }
    gives([c(0, 0), c(1, 0)], :complex64) { Belay.arange(2, dtype: :complex64) }
    gives([c(0, 0), c(0.5, 0), c(1, 0)]) { Belay.linspace(0, 1, 3, dtype: :complex128) }
    gives([true, false, true]) { array([1i, 0, Float::NAN]).astype(:bool) }
    gives([c(1.23, -4.57)]) { array([1.234 - 4.567i]).round(2) }
    gives([true, false]) { z.isclose([1 + 2.000001i, 3 + 1i]) }
    gives([c(1, 2), c(3, -1)]) { Belay.from_binary([1, 2, 3, -1].pack("f*"), 2, dtype: :complex64) }
  end

  describe "Ruby's Complex" do
    gives([c(1, 3), c(3, 0)]) { 1i + z }
    gives([c(-1, -1), c(-3, 2)]) { 1i - z }
    gives([c(-2, 1), c(1, 3)], :complex64) { 1i * z.astype(:complex64) }
    gives([c(0, 2), c(0, 1)]) { 4i / array([2, 4]) }
    gives(about([-1, -1i])) { 1i**array([2, 3]) }
    answers([c(3, -1), c(4, 1)]) { [z[1], z.sum.item] }
    answers([true, true, false]) { [z.sum == 4 + 1i, 4 + 1i == z.sum, z.sum == 4] }
    answers([true, false]) { [z.include?(3 - 1i), z.include?(3)] }
    refuses(TypeError, /use eq or ne/) { z == 1i }
    refuses(TypeError, /must be a real number/) { Belay.arange(2i) }
    refuses(TypeError) { array([Marshal.load("\x04\bU:\fComplex[\a@\0i\x06")]) } # rubocop:disable Security/MarshalLoad
  end

  in_each_engine do
    gives([c(0, 5), c(2, 0)]) { z.tap { _1[0] = 5i }.tap { _1[1] = 2 } }
    gives([[c(1, 0), c(2.5, 0)]]) { Belay.zeros(1, 2, dtype: :complex64).tap { _1[0] = [1, 2.5] } }
    gives([c(-3, 4), c(8, -6)]) { z.then { _1.multiply!(_1) } }
    gives([c(2, -1), c(-1, -3)]) { z.divide!(1i) }
    gives([c(5, 5), c(5, 5)]) { z.then { _1.multiply!(_1.flip) } }
    gives([c(1, 0), c(2, 0)]) { array([1, 2]).abs(out: z) }

    it "logs writes behind a queued reader" do
      values = Belay.zeros(3, dtype: :complex128)
      before = values.multiply(slow_true)
      values[1] = 1 - 1i
      values[2..] = [2i]
      expect([values.to_a, before.to_a]).to eq([[0, 1 - 1i, 2i], [0, 0, 0]])
    end
  end

  describe "scatter_add!" do
    [%i[complex64 complex64], %i[complex64 complex128], %i[complex128 complex128]].each do |dtype, added|
      gives([[c(0, 0)] * 2, [c(1, 1), c(2, -1)], [c(4, 2), c(0, 8)]], dtype) do
        values = array([[1i, 4 + 1i, 1], [2, 8i, -1i]], added)
        Belay.zeros(3, 2, dtype:).tap { _1.T.scatter_add!([1, 2, 1], values, axis: 1).scatter_add!([0], [0, 0, 1i]) }
      end
    end
  end

  describe "the ends of the range" do
    { complex64: [3e38, 2.0**-140], complex128: [1.7e308, 2.0**-1060] }.each do |dtype, (huge, tiny)|
      gives(about([1i, 1i])) { array([huge, tiny], dtype).then { (_1 * (-1 + 1i)) / (_1 * (1 + 1i)) } }
      gives(about([huge, 5 * tiny])) { (array([huge / 5, tiny], dtype) * (3 + 4i)).abs }
      gives(about([0.6 + 0.8i] * 2)) { (array([huge / 4, tiny], dtype) * (3 + 4i)).sign }
      roots = [huge / 4, tiny].map { Math.sqrt(_1) * (2 + 1i) }
      gives(about(roots)) { (array([huge / 4, tiny], dtype) * (3 + 4i)).sqrt }
      gives(about(Math.log(huge) + Complex(Math.log(2) / 2, Math::PI / 4))) { array(Complex(huge, huge), dtype).log }
    end

    gives(about([Math.exp(355) * Math.cos(0.8) * Math.exp(355)])) { array([710 + 0.8i]).exp.real }
    gives(about([5e-21])) { array([1 + 1e-10i]).log.real }
    gives([c(inf, -inf)]) { array([1 - 1i]) / 0 }
    gives([c(0, 2), c(0, -2)]) { array([Complex(-4, 0.0), Complex(-4, -0.0)]).sqrt }
    gives([c(-1, 0), c(1, 0), c(0, 0)]) { Belay.concatenate([array([1i])**2, array([0i])**[0, 1.5]]) }
    answers(true) { (array([1e200i])**-2) == array([0]) }
  end

  describe "what has no meaning" do
    %i[floor ceil trunc erf relu sigmoid gelu invert min max argmax nanmax ptp median sort argsort cummax softmax
       log_softmax logsumexp layer_norm cov corrcoef].each do |name|
      it("refuses #{name}", :unchecked) {
        expect do
          z.public_send(name)
        end.to raise_error(Belay::DTypeError, /complex128/)
      }
    end

    %i[< >= % div & << maximum atan2 hypot clip searchsorted].each do |name|
      it "refuses #{name}, whichever side is complex", :unchecked do
        [[z, 1], [z.real, z], [z.real, 1i]].each do |left, right|
          expect { left.public_send(name, right) }.to raise_error(Belay::DTypeError, /complex128/)
        end
      end
    end

    refuses(Belay::DTypeError, /complex64/) { Belay::Random.normal(2, dtype: :complex64) }
    refuses(Belay::DTypeError, /complex64/) { Belay.one_hot([0], 2, dtype: :complex64) }
    refuses(Belay::DTypeError, /complex128/) { z.rolling(2).max }
    refuses(Belay::DTypeError, /complex/) { z.real.quantile(0.5i) }
    refuses(Belay::DTypeError, /complex128/) { Belay::Optimizer::SGD.new([z.attach_grad], learning_rate: 1) }
    refuses(TypeError) { grid[z] }
  end

  describe "dropping imaginary parts" do
    [
      -> { z.astype(:float64) }, -> { array(z, :int8) }, -> { array([1i], :float32) }, -> { z.sum(dtype: :float64) },
      -> { z.real[0] = 1i }, -> { z.real[0..] = z }, -> { z.real[[0, 1]] = z }, -> { z.real.add!(1i) },
      -> { z.real.fill!(1i) }, -> { z.exp(out: z.real) }, -> { z.real.pad(1, value: 1i) },
      -> { z.real.scatter_add!([0], 1i) }, -> { Belay.full_like(z.real, 1i) }, -> { z.cumsum(dtype: :float64) }
    ].each { |attempt| refuses(Belay::DTypeError, /take real or abs first/, &attempt) }

    refuses(RangeError) { z.sum.to_f }
  end

  describe "at size", :unchecked do
    %i[complex64 complex128].each do |dtype|
      it "gives #{dtype} the same bits fused, compiled and a step at a time" do
        random = Belay::Random.new(3)
        x = (random.normal([67, 203]) + (random.normal([67, 203]) * 1i)).astype(dtype)
        chain = lambda { |a|
          [((a * a[0]) + a.conj).exp, (a[true, 1..] / a[true, ..-2]).abs, (a.T * 2).sum(axis: 1), a.matmul(a.T)]
        }
        compiled = Belay.compile(&chain).tap { _1.call(x * 2) }
        results = [chain.call(x), compiled.call(x)]
        Belay.configure { |config| config.engine = :serial }
        expect(results.map { _1.map(&:to_binary) }).to all(eq(chain.call(x).map(&:to_binary)))
      end
    end
  end

  describe "printing" do
    answers("#<Belay::NDArray complex128 [2] [1.0+2.0i, 3.0-1.0i]>") { z.to(:cpu).inspect }
    answers("0.1-0.2i") { array(0.1 - 0.2i, :complex64).to_s }
    answers("[[ 1.5+10.0i ],\n [-2.0 -0.25i]]") { array([[1.5 + 10i], [-2 - 0.25i]]).to_s }
    answers("[NaN-Infinity*i, 0.0      -0.0i]") { array([Complex(Float::NAN, -inf), Complex(0, -0.0)]).to_s }
  end
end
