# frozen_string_literal: true

require "timeout"

RSpec.describe "NDArray#to_s and #inspect" do
  def text(values, dtype = nil) = Belay.array(values, **{ dtype: }.compact).to_s

  describe "values" do
    it "right-aligns integers and booleans" do
      expect(text([1, -20, 300])).to eq("[  1, -20, 300]")
      expect(text([0, (2**64) - 1], :uint64)).to eq("[#{"0".rjust(20)}, 18446744073709551615]")
      expect(text([true, false])).to eq("[ true, false]")
    end

    it "lines up decimal points" do
      expect(text([[1, -2.25], [100.5, -0.0]])).to eq("[[  1.0 ,  -2.25],\n [100.5 ,  -0.0 ]]")
    end

    it "gives the fewest digits that identify a value in its dtype, up to 8 decimals" do
      thirds = { float16: "0.3333", bfloat16: "0.334", float32: "0.33333334", float64: "0.33333333" }
      thirds.each do |dtype, third|
        expect(text([0.1], dtype)).to eq("[0.1]")
        expect(text([1.0 / 3], dtype)).to eq("[#{third}]")
      end
      expect(text([0.1 + 0.2, 0.9999999999], :float64)).to eq("[0.3, 1.0]")
      expect(text([586_033.2534521949], :float64)).to eq("[586033.25345219]")
    end

    it "gives digits that read back as the same value, across the range of float16" do
      patterns = (0...0x7c00).step(7).to_a
      shown = patterns.map { |bits| Belay.from_binary([bits].pack("S"), [], dtype: :float16).to_s.to_f }
      expect(Belay.array(shown, dtype: :float16).to_binary.unpack("S*")).to eq(patterns)
    end

    it "turns to scientific notation for large, small or widely spread values" do
      expect(text([99_999_999, 1e6], :float64)).to eq("[99999999.0,  1000000.0]")
      expect(text([1e8], :float64)).to eq("[1.0e+08]")
      expect(text([1e6], :float32)).to eq("[1.0e+06]")
      expect(text([1e-4, 0])).to eq("[0.0001, 0.0   ]")
      expect(text([1.25e-5, 0])).to eq("[1.25e-05, 0.00e+00]")
      expect(text([1, -1001.0])).to eq("[ 1.000e+00, -1.001e+03]")
      expect(text([1e-300, 1], :float64)).to eq("[1.0e-300, 1.0e+000]")
    end

    it "spells NaN and the infinities as Ruby does" do
      expect(text([Float::NAN, -Float::INFINITY, 1.5])).to eq("[      NaN, -Infinity,       1.5]")
      expect(text([Float::NAN])).to eq("[NaN]")
    end

    it "shows a 0-d array as its number" do
      expect([text(7), text(true), text(0.1), text(1.0 / 3, :float64)]).to eq(%w[7 true 0.1 0.3333333333333333])
    end

    it "shows any empty array as []" do
      expect([[0], [2, 0], [2**40, 0]].map { |shape| Belay.zeros(shape).to_s }).to all eq("[]")
    end
  end

  describe "layout" do
    it "separates blocks by blank lines, in the order of the view" do
      expect(Belay.arange(8).reshape(2, 2, 2).T.to_s).to eq("[[[0, 4],\n  [2, 6]],\n\n [[1, 5],\n  [3, 7]]]")
    end

    it "wraps long rows" do
      expect(Belay.arange(20).to_s).to eq(<<~TEXT.chomp)
        [ 0,  1,  2,  3,  4,  5,  6,  7,  8,  9, 10, 11, 12, 13, 14, 15, 16, 17,
         18, 19]
      TEXT
    end

    it "elides above 1000 elements" do
      expect(Belay.arange(1000).to_s.scan(/\d+/).map(&:to_i)).to eq((0...1000).to_a)
      expect(Belay.arange(1001).to_s).to eq("[   0,    1,    2, ...,  998,  999, 1000]")
    end

    it "elides each long axis" do
      expect(Belay.arange(10_000).reshape(100, 100).to_s).to eq(<<~TEXT.chomp)
        [[   0,    1,    2, ...,   97,   98,   99],
         [ 100,  101,  102, ...,  197,  198,  199],
         [ 200,  201,  202, ...,  297,  298,  299],
         ...,
         [9700, 9701, 9702, ..., 9797, 9798, 9799],
         [9800, 9801, 9802, ..., 9897, 9898, 9899],
         [9900, 9901, 9902, ..., 9997, 9998, 9999]]
      TEXT
    end

    it "bounds the text of huge arrays, however many axes they have", :unchecked do
      [[2**30, 2**29], [2] * 32, [3] * 32, [7] * 20].each do |shape|
        shown = Belay.array(5, dtype: :int8).broadcast_to(shape).to_s
        expect(shown).to start_with("#{"[" * shape.size}5, 5").and include("...")
        expect(shown.count("5")).to be <= 2000
      end
    end
  end

  describe "#inspect" do
    it "adds the dtype and shape" do
      expect(Belay.arange(3).inspect).to eq("#<Belay::NDArray int64 [3] [0, 1, 2]>")
      expect(Belay.array(2.5).inspect).to eq("#<Belay::NDArray float64 [] 2.5>")
      expect(Belay.zeros(0, 3).inspect).to eq("#<Belay::NDArray float64 [0, 3] []>")
      expect(Belay.eye(2).inspect).to eq("#<Belay::NDArray float64 [2, 2]\n[[1.0, 0.0],\n [0.0, 1.0]]>")
    end
  end

  describe "a failed array" do
    it "shows its error instead of raising" do
      expect(Belay.arange(3).div(0).inspect).to match(/\A#<Belay::NDArray int64 \[3\]\sfailed with ZeroDivisionError: /)
      expect(Belay.arange(3)[Belay.array([9])].to_s).to start_with("failed with IndexError: ")
    end

    it "shows its values when only elided elements failed" do
      array = Belay.arange(2000)
      array[1000..1001] = Belay.arange(2).div(0)
      expect(array.to_s).to eq("[   0,    1,    2, ..., 1997, 1998, 1999]")
    end
  end

  it "lets a Timeout or an Interrupt through while it waits" do
    [Timeout::Error, Interrupt].each do |error|
      product = Belay.ones(1024, 1024)
      8.times { product = product.matmul(product) }
      expect { Timeout.timeout(0.001, error) { product.inspect } }.to raise_error(error)
    end
  end
end
