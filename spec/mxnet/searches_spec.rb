# frozen_string_literal: true

require_relative "mxnet_helper"

RSpec.describe "Enumerable on an MXNet::NDArray", :mxnet, :unchecked do
  let(:a) { nd.array([1, -999, 3, 1]) }

  def numbers(rows) = rows.map(&:as_scalar)

  it "keeps the gradients of a row's numbers inside record" do
    v = MXNet::NDArray.array([[1, 2], [3, 4]]).tap(&:attach_grad)
    MXNet::Autograd.record { v.sum { |p, q| p * q } + v.sum }.backward
    expect(v.grad.to_a).to eq([[3, 2], [5, 4]])
  end

  it "refuses to dump the generator's module", :unchecked do
    expect { Marshal.dump(MXNet::Random) }.to raise_error(TypeError, /Belay::Random.state/)
  end

  it "tests the elements of a comparison" do
    expect([a > 5, a > 2, a < 5].map { [_1.all?, _1.any?, _1.none?, _1.one?] })
      .to eq([[false, false, true, false], [false, true, false, true], [true, true, false, false]])
  end

  it "matches a pattern by value" do
    expect([numbers(a.grep(1)), numbers(a.grep_v(a[0])), numbers(a.grep(2..5))]).to eq([[1, 1], [-999, 3], [3]])
    expect([a.any?(5), a.any?(3), a.all?(1), a.slice_before(3).count]).to eq([false, true, false, 2])
    expect([a + 1, a.dup].grep(a).size).to eq(1)
  end

  it "reads a block's comparison" do
    expect([a.count { _1 > 0 }, a.find_index { _1 == 3 }, a.any? { _1 > 5 }]).to eq([3, 2, false])
    expect(numbers(a.reject { _1 == -999 })).to eq([1, 3, 1])
    expect { nd.ones([2, 2]).select { _1 > 0 } }.to raise_error(TypeError, /shape \[1\]/)
  end

  it "finds equal rows" do
    expect([numbers(a.uniq), a.tally.transform_keys(&:to_i)]).to eq([[1, -999, 3], { 1 => 2, -999 => 1, 3 => 1 }])
  end

  it "takes rows apart" do
    pairs = nd.array([[1, 10], [2, 20]])
    expect([pairs.sum { |time, price| time * price }, pairs.count { |_, price| price > 15 }]).to eql([50.0, 1])
    expect(pairs.each_with_index.map { |(_, price), i| price + i }).to eql([10.0, 21.0])
  end

  it "refuses a mask as an index, and puts a total in a Range" do
    expect { a[a != -999] = 0 }.to raise_error(IndexError)
    expect([a.to_a, (-1000..0).cover?(a.sum), (0..100).cover?(a.sum)]).to eq([[1, -999, 3, 1], true, false])
  end
end
