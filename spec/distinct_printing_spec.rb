# frozen_string_literal: true

require "belay/mxnet"

RSpec.describe "printing elements that differ" do
  def text(values, dtype = :float64) = Belay.array(values, dtype:).to_s

  it "gives every digit where rounding would make them alike" do
    expect(text([1_798_713_726.5, 1_798_713_727.25])).to eq("[1798713726.5 , 1798713727.25]")
    expect(text([0.1 + 0.2, 0.3])).to eq("[0.30000000000000004, 0.3                ]")
    expect(text([1e-300, 1.0000000001e-300,
                 -0.1])).to eq("[ 1.0000000000e-300,  1.0000000001e-300, -1.0000000000e-001]")
    expect(text([0.000200001, 0.000200002], :float32)).to eq("[0.000200001, 0.000200002]")
    expect(MXNet::NDArray.array([1e9, 1e9 + 0.5], dtype: :float64).to_s).to include("[1000000000.0, 1000000000.5]")
  end

  it "stays short where they are equal, or differ early" do
    expect(text([1.0 / 3, 1.0 / 3, 2.0 / 3])).to eq("[0.33333333, 0.33333333, 0.66666667]")
  end

  { float16: [16, 10], bfloat16: [16, 7], float32: [32, 23], float64: [64, 52] }.each do |dtype, (bits, fraction)|
    it "tells neighbours apart across the range of #{dtype}" do
      random = Random.new(1)
      top = 2**(bits - fraction - 1)
      powers = (1...(top - 1)).select { top <= 256 || (_1 - (top / 2)).abs < 60 || (_1 % 16).zero? }
      powers.flat_map { [_1 << fraction, (_1 << fraction) + random.rand((2**fraction) - 1)] }.each do |middle|
        bytes = [middle - 1, middle, middle + 1].pack("#{{ 16 => "S", 32 => "L", 64 => "Q" }[bits]}<*")
        shown = Belay.from_binary(bytes, [3], dtype:).to_s
        expect(shown.scan(/[\d.e+-]+/).map(&:to_f).uniq.size).to eq(3), shown
      end
    end
  end
end
