# frozen_string_literal: true

require_relative "mxnet_helper"

RSpec.describe "Gradients through MXNet" do
  let!(:a) { MXNet::NDArray.ones([2]).tap(&:attach_grad) }
  let!(:b) { MXNet::NDArray.ones([2]).tap(&:attach_grad) }

  def record(&) = MXNet::Autograd.record(&)

  it "are applied once by SGD" do
    optimizer = MXNet::Optimizer::SGD.new(learning_rate: 0.125)
    6.times do |step|
      record { step.zero? ? a + b : a * 1 }.backward
      [a, b].each_with_index { |weight, index| optimizer.update(index, weight, weight.grad, nil) }
    end
    expect([a, b].map(&:to_a)).to eq([[0.25, 0.25], [0.875, 0.875]])
  end

  %i[float32 float16].product([0.0, 0.5]) do |dtype, momentum|
    it "move no #{dtype} weight that a pass did not reach, with decay and a momentum of #{momentum}" do
      optimizer = MXNet::Optimizer::SGD.new(learning_rate: 0.125, momentum:, wd: 1.0, multi_precision: true)
      always, once, = weights = Array.new(3) { MXNet::NDArray.ones([1], nil, dtype).tap(&:attach_grad) }
      states = weights.map { optimizer.create_state_multi_precision(0, _1) }
      3.times do |step|
        record { step.zero? ? always + once : always * 1 }.backward
        weights.each_with_index { |it, at| optimizer.update_multi_precision(at, it, it.grad, states[at]) }
      end
      expect(weights.map(&:as_scalar)).to match([be < 0.5, 0.75, 1])
    end
  end

  it "expire one by one in a buffer that they share" do
    buffer = MXNet::NDArray.zeros([2, 2])
    MXNet::Autograd.mark_variables([a, b], [buffer[0], buffer[1]])
    record { a + b }.backward
    [a, b].each { MXNet::NDArray.sgd_update(_1, _1.grad, lr: 0.5, out: _1) }
    record { a * 3 }.backward
    expect(buffer.to_a).to eq([[3, 3], [0, 0]])
  end

  it "are not taken for constants in a loss, whether they come from grad or from their own buffer" do
    MXNet::Autograd.mark_variables(b, buffer = MXNet::NDArray.zeros([2]))
    [b.grad, buffer].each do |gradient|
      loss = record { (a * b).tap { _1.backward(retain_graph: true) } + gradient }
      expect { loss.backward }.to raise_error(MXNet::Error, /no second derivatives/)
    end
  end

  it "flow through elements, which can still be read as numbers" do
    record { (a[0] * 3) + a.map { _1 * _1 }.reduce(:+) + a[1].as_scalar }.backward
    expect(a.grad.to_a).to eq([5, 2])
  end
end
