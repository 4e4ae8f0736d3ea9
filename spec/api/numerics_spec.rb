# frozen_string_literal: true

require_relative "api_helper"

RSpec.describe "Numerical functions" do
  include ApiHelper

  describe "round with digits" do
    gives([Float::MAX, -1e300, 0.1]) { doubles(Float::MAX, -1e300, 0.1).round(300) }
    gives([1e-310, 0.0]) { doubles(1.04e-310, 1e-320).round(311) }
    gives([5e-324, 0.0, 1.5]) { doubles(5e-324, 0, 1.5).round(2**62) }
    gives([0.0, -0.0, Float::INFINITY]) { doubles(Float::MAX, -1, Float::INFINITY).round(-(2**62)) }
    gives([60_000.0, 1000.5], :float16) { array([60_000, 1000.5], :float16).round(3) }
    gives([2.0**127, 0.5], :float32) { array([2.0**127, 0.5], :float32).round(40) }
    gives([10**19, 0], :uint64) { array([(10**19) + 7, 5 * (10**18)], :uint64).round(-19) }
    gives([120, -120], :int8) { array([127, -128], :int8).round(-1) }
    gives([1e308, -1e308]) { doubles(Float::MAX, -Float::MAX).round(-308) }
    gives([60_000.0], :float16) { array([65_504], :float16).round(-4) }
    gives([0], :int8) { array([-128], :int8).round(digits: -30) }
    refuses(TypeError, /digits/) { doubles(1).round(1.5) }
  end

  describe "nextafter" do
    %i[float16 bfloat16].each do |dtype|
      it "steps from every #{dtype} to the next", :unchecked do
        all = Belay.from_binary([*0..0x7fff].pack("S<*"), 0x8000, dtype:)
        rising = all[~all.isnan]
        [rising, -rising].each do |numbers|
          expect(numbers[0...-1].nextafter(numbers[-1]).to_binary).to eq(numbers[1..].to_binary)
          expect(numbers[1..].nextafter(numbers[0]).to_binary).to eq(numbers[0...-1].to_binary)
        end
      end
    end

    it "steps from each power of two in float64, and from its neighbours", :unchecked do
      numbers = (-1074..1023).map { Math.ldexp(1, _1) }.flat_map { [_1.prev_float, _1, _1.next_float] }
      expect(array(numbers, :float64).nextafter(Float::INFINITY).to_a).to eq(numbers.map(&:next_float))
      expect(array(numbers, :float64).nextafter(-1).to_a).to eq(numbers.map(&:prev_float))
    end
  end

  describe "polyfit on Unix times" do
    start = 1_700_000_000

    def samples(start, span, *coefficients)
      elapsed = Belay.linspace(0, span, 601, dtype: :float64)
      [elapsed + start, Belay.polyval(coefficients, elapsed / span)]
    end

    it "finds a line to nearly every digit" do
      x, y = samples(start, 600, 3, 20)
      expect(x.polyfit(y, 1).allclose?([0.005, 20 - (start * 0.005)], rtol: 1e-9, atol: 0)).to be(true)
    end

    it "keeps the square of an hour's times, which NumPy drops" do
      x, y = samples(start, 1800, 4, -4, 1)
      fit = x.polyfit(y, 2)
      expect(fit[0]).to be_within(1e-15).of(4.0 / (1800**2))
      expect((fit.polyval(x) - y).abs.max.item).to be < 0.01
    end

    it "fails once at a time that is missing" do
      fit = doubles(start, Float::NAN, start + 2).polyfit([1, 2, 3], 1)
      expect { fit.to_a }.to raise_error(ArgumentError, /finite/)
      expect { Belay.wait_all }.not_to raise_error
    end

    it "is never worse than NumPy's method, even where no coefficients can hold the best fit", :unchecked do
      [60, 3600, 86_400, 30_000_000].product([2, 3, 6]).each do |span, degree|
        x, y = samples(start, span, 1, -2, 3, 1)
        errors = [nil, 601 * Float::EPSILON].map { (x.polyfit(y, degree, rcond: _1).polyval(x) - y).square.sum.item }
        expect(errors.first).to be <= errors.last
      end
    end
  end

  it "takes the spacing of gradient by name", :unchecked do
    expect(doubles(0, 1).gradient(spacing: 0.5)).to hold([2.0, 2.0])
  end

  gives([Complex(-1.0, 3.0)], :complex128) { Belay.polyval([1, 2, 1i], array([1i], :complex128)) }
  refuses(Belay::DTypeError, /logaddexp.*real/) { array([1i]).logaddexp(0) }

  describe "dtypes" do
    answers([16, 2.0**-7, 3.3895313892515355e+38, 2.0**-133]) do
      Belay.finfo(:bfloat16).then { [_1.bits, _1.eps, _1.max, _1.smallest_subnormal] }
    end
    answers(:float32) { Belay.finfo(array([1], :float32)).dtype }
    answers(:float32) { Belay.result_type(:bfloat16, :float16) }
    refuses(Belay::DTypeError, /finfo.*int8/) { Belay.finfo(:int8) }
    refuses(TypeError, /:float32/) { Belay.vstack([grid, :float32]) }
    refuses(Belay::DTypeError, /double/) { Belay.result_type(:double) }
  end

  describe "insert and delete" do
    gives([1]) { counting(3).then { _1.delete([_1.argmax, _1.argmin]) } }
    refuses(IndexError, /index 4.*length 3/) { counting(3).insert([0, 4], 9) }
    refuses(IndexError, /index 3.*length 3/) { counting(3).delete(3) }
    refuses(IndexError) { counting(3).delete(array([3])) }
    refuses(Belay::ShapeError, /mask/) { counting(3).delete([true, false]) }

    it "fail their result at a bad position inside an NDArray" do
      result = counting(3).insert(array([0, -4]), 9)
      2.times { expect { result.to_a }.to raise_error(IndexError, /insert/) }
    end
  end

  it "puts Ruby's numbers on the device of the array beside them" do
    a = doubles(1, 2, 5)
    results = Belay.with_device(:cpu) do
      [Belay.vstack([[1, 2, 3], a]), *Belay.meshgrid([1], a), Belay.insert([1, 2], a.argmax, 3), a.delete([0]),
       Belay.gradient([1, 2, 4], a), a.trapezoid([1, 2, 4]), Belay.polyfit([0, 1, 2], a, 1), Belay.nextafter(1, a)]
    end
    expect(results.map(&:device)).to all(eq(a.device))
  end

  refuses(Belay::ShapeError, /a coordinate for each of the 3 samples/) { Belay.trapezoid([1, 2, 4], [0, 1]) }
  refuses(Belay::ShapeError, /a coordinate for each of the 2 samples/) { Belay.trapezoid([[1, 2]], [[0, 1, 5]]) }

  it "take diag's offset in a 0-d array as its number, which cannot wrap", :unchecked do
    expect(Belay.diag([7], Belay.array(1, dtype: :uint8)).to_a).to eq([[0, 7], [0, 0]])
  end

  it "replays compositions in a compiled block" do
    block = lambda do |x|
      [x.insert(x.argmax, 0), x.delete([0, 2]), x.diag, x.gradient(x.cumsum), x.polyfit(x.square, 2), x.nextafter(0)]
    end
    compiled = Belay.compile(&block)
    [doubles(1, 5, 2, 3), doubles(7, 1, 4, 2)].each { expect(compiled.call(_1)).to eq(block.call(_1)) }
  end
end
