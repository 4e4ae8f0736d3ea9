# frozen_string_literal: true

require "belay/mxnet"

RSpec.describe "a block given to a method that is written in Ruby", :unchecked do
  a = -> { Belay.ones(3) }
  m = -> { MXNet::NDArray.ones([3]) }

  [
    [a, :rolling, 2], [-> { Belay }, :rolling, [1, 2], 2], *%i[sum mean max].map { [-> { a.call.rolling(2) }, _1] },
    *%i[mean argmax argsort square to_a].map { [m, _1] }, *%i[zeros array].map { [-> { MXNet::NDArray }, _1, [3]] },
    [-> { MXNet::NDArray }, :sum, nil], [-> { MXNet::NDArray::Random }, :uniform]
  ].each do |receiver, name, *arguments|
    it "is refused by #{name}" do
      expect { receiver.call.public_send(name, *arguments) { 1 } }
        .to raise_error(ArgumentError, /#{name} takes no block/)
    end
  end

  it "is refused beside an item to count" do
    expect { m.call.count(1) { true } }.to raise_error(ArgumentError, /not both/)
  end
end
