# frozen_string_literal: true

require "tmpdir"
require_relative "api_helper"

RSpec.describe "A write that fails", :unchecked do
  include ApiHelper

  def failed(*shape) = Belay.ones(shape, dtype: :int64).div(array(0))

  # Made of work that takes a moment, so that whatever reads it has to queue.
  def late(values) = values * Belay.ones(300, 300).then { _1.matmul(_1) }.max.gt(0)

  writes = {
    "a bad position" => [IndexError, ->(a) { a[array([1, 99_999])] = 0 }],
    "a bad position that comes late" => [IndexError, ->(a) { a[late(array([1, 99_999]))] = 0 }],
    "a bad position on the second axis" => [IndexError, ->(a) { a[array([0, 1]), array([0, 9])] = [7, 8] }],
    "a bad position in a view" => [IndexError, ->(a) { a[1][array([0, 4])] = 0 }],
    "scatter_add! at a bad position" => [IndexError, ->(a) { a.scatter_add!(array([0, 1, -99_999]), 5) }],
    "values that do not fit a mask" => [Belay::ShapeError, ->(a) { a[a.lt(3)] = array([7, 8]) }],
    "failed positions" => [ZeroDivisionError, ->(a) { a[failed(2)] = 0 }],
    "a failed mask" => [ZeroDivisionError, ->(a) { a[failed(*a.shape).eq(0)] = 0 }],
    "failed values at good positions" => [ZeroDivisionError, ->(a) { a[[0, 2]] = failed(2, 4) }],
    "a failed row" => [ZeroDivisionError, ->(a) { a[1] = failed(4) }],
    "a failed element" => [ZeroDivisionError, ->(a) { a[1, 1] = late(failed) }],
    "a failed column" => [ZeroDivisionError, ->(a) { a[true, 1] = failed }],
    "an assignment of a failed update" => [ZeroDivisionError, ->(a) { a[:rest] = a - late(failed) }],
    "add!" => [ZeroDivisionError, ->(a) { a.add!(failed(4) + 1) }],
    "fill!" => [ZeroDivisionError, ->(a) { a.fill!(failed) }],
    "clip!" => [ZeroDivisionError, ->(a) { a.clip!(failed, 5) }],
    "a division in place that meets a zero" => [ZeroDivisionError, ->(a) { a.div(array([2, 2, 2, 0]), out: a) }],
    "a negative power in place" => [ArgumentError, ->(a) { a.pow(array([2, 2, 2, -1]), out: a) }],
    "a product into out:" => [ZeroDivisionError, ->(a) { a.dup.matmul(failed(4, 4), out: a) }],
    "a gather into out:" => [IndexError, ->(a) { a.take(array([0, 1, 2, 9]), axis: 1, out: a) }],
    "a write over the input of a lazy result" => [ZeroDivisionError, ->(a) { ((a * 2) + 1).sum && a.add!(failed) }]
  }

  in_each_engine do
    { "small" => 3, "large" => SpecDevice::SIMULATED ? 300 : 50_000 }.each do |size, rows|
      writes.each do |cause, (error, write)|
        it "leaves a #{size} array as it was, and raises once, for #{cause}" do
          a = counting(rows, 4)
          instance_exec(a, &write)
          expect { a.to_a }.to raise_error(error, /queued at #{__FILE__}:\d+, changed nothing\)/)
          expect([a, Belay.wait_all]).to eq([counting(rows, 4), nil])
        end
      end
    end

    context "with a bad position" do
      let!(:ring) { counting(6).tap { _1[array([5, 6])] = 0 } }

      [:wait, :to_a, :to_binary, :any?, -> { _1[2] }, -> { _1 == _1.flip }, -> { (_1 * 2).sum.item },
       -> { _1[1..2].dup.to_a }, -> { _1[_1.gt(2)] }].each_with_index do |read, at|
        it "raises at the first read of the array or of a result, and not at the second (#{at})" do
          expect { read.to_proc.call(ring) }.to raise_error(IndexError, /index 6/)
          read.to_proc.call(ring)
          expect([ring.to_a, Belay.wait_all]).to eq([[*0..5], nil])
        end
      end

      it "computes with the old values, and takes later writes" do
        total = ring.sum
        ring[0] = 10
        expect { total.item }.to raise_error(IndexError)
        expect([total.item, ring.to_a]).to eq([15, [10, *1..5]])
      end

      it "still raises after a write has moved the old values out for a lazy result" do
        big = Belay.ones(300_000).tap { _1[array([300_000])] = 0 }
        doubled = (big * 2).tap { _1 + 1 }
        big.add!(1)
        expect { big.wait }.to raise_error(IndexError, /300000/)
        expect([big.sum, doubled.sum]).to all(hold(6e5))
      end

      it "counts as unseen if nothing reads it, even once it is overwritten" do
        ring.fill!(1)
        expect(ring.sum).to hold(6)
        expect { Belay.wait_all }.to raise_error(IndexError)
      end

      it "is saved and marshalled whole, and stays unseen" do
        Dir.mktmpdir { expect(Belay.load(Belay.save("#{_1}/ring.npy", ring))).to hold([*0..5]) }
        expect(Marshal.load(Marshal.dump(ring))).to hold([*0..5])
        expect { Belay.wait_all }.to raise_error(IndexError)
        expect(ring).to hold([*0..5])
      end

      it "goes to the first callback that takes errors" do
        heard = []
        ring.on_ready { |result| heard << result }
        2.times { ring.on_ready { |result, error| heard << (error || result) } }
        Load.drain
        expect(heard).to match([be(ring), IndexError, be(ring)])
      end
    end

    it "does not disturb the reading of other elements" do
      a = counting(3, 4)
      a[1] = failed(4)
      expect([a[0].to_a, a[2, 3]]).to eq([[0, 1, 2, 3], 11])
      expect { a[1, 0] }.to raise_error(ZeroDivisionError)
    end

    it "is reported anew if its input's error was raised before the call" do
      bad = failed(3)
      expect { bad.wait }.to raise_error(ZeroDivisionError)
      a = counting(3).add!(bad)
      expect { a.wait }.to raise_error(ZeroDivisionError, /so add!, queued at .*, changed nothing/)
      expect(a).to hold([0, 1, 2])
    end

    describe "in training" do
      let(:rows) { array([[1.0, 2], [3, -1]]) }
      let(:weights) { [array([[0.5, 0], [0, 0.5]]), Belay.ones(2, 2)[true, 0]].each(&:attach_grad) }

      it "keeps a bank of features that earlier recordings have written to" do
        bank = Belay.zeros(4, 2)
        [[0, 1], [2, 9]].each { |at| Belay.record { (bank[array(at)] = weights.first * 2).sum }.backward }
        expect { bank.wait }.to raise_error(IndexError)
        expect(bank).to hold([[1.0, 0.0], [0.0, 1.0], [0.0, 0.0], [0.0, 0.0]])
      end

      def pass(params, labels)
        Belay.record { rows.linear(*params).cross_entropy(array(labels)) }.tap(&:backward)
      end

      {
        "an optimizer" => ->(params) { Belay::Optimizer::AdamW.new(params, learning_rate: 0.1).method(:step) },
        "a clipped step" => lambda do |params|
          sgd = Belay::Optimizer::SGD.new(params, learning_rate: 0.1, momentum: 0.9)
          -> { Belay::Optimizer.clip_grad_norm!(params, 0.5) && sgd.step(skip_nonfinite: true) }
        end,
        "a step by hand" => ->(params) { -> { params.each { _1.subtract!(_1.grad * 0.1) } } }
      }.each do |name, stepper|
        it "has #{name} skip a batch with a bad label, and go on as if it had never come" do
          twins = weights.map { _1.dup.attach_grad }
          step, twin_step = [weights, twins].map(&stepper)
          losses = [[0, 1], [0, 7], [1, 0]].map { |labels| pass(weights, labels).tap { step.call } }
          [[0, 1], [1, 0]].each { |labels| pass(twins, labels).tap { twin_step.call } }
          expect { losses[1].item }.to raise_error(IndexError, /7/)
          expect([weights, Belay.wait_all]).to eq([twins, nil])
        end

        it "raises at the next read of the weights after #{name}, if the loss is not read" do
          before = weights.map(&:to_a)
          pass(weights, [0, 7])
          stepper.call(weights).call
          expect { weights.first.to_a }.to raise_error(IndexError, /cross_entropy, .* changed nothing/)
          expect([weights.map(&:to_a), Belay.wait_all]).to eq([before, nil])
        end
      end
    end
  end

  it "leaves an MXNet weight and its momentum as they were", device: :cpu do
    require "belay/mxnet"
    weight, momentum = Array.new(2) { MXNet::NDArray.ones([2]) }
    gradient = MXNet::NDArray(failed(2).astype(:float32))
    MXNet::NDArray.sgd_mom_update(weight, gradient, momentum, lr: 0.1, momentum: 0.9, out: weight)
    expect { weight.to_a }.to raise_error(MXNet::Error, /changed nothing/)
    expect([weight.to_a, momentum.to_a]).to eq([[1, 1], [1, 1]])
  end

  it "keeps the million elements of a ring", device: :cpu do
    ring = Belay.ones(1_000_000)
    ring[array([5, 1_000_000])] = 0
    expect { ring.to_a }.to raise_error(IndexError)
    expect(ring.sum).to hold(1e6)
  end

  it "leaves the out: of a collective as it was, when the ranks disagree", device: :cpu do
    expect(stdout_of(*Subprocess::RUBY, "-e", <<~RUBY)).to eq("[[1.0], [1.0, 1.0]]\n")
      p(Belay::Group.launch(2) do |group|
        weights = Belay.ones(group.rank + 1)
        group.broadcast(weights, out: weights).wait
      rescue Belay::GroupError
        weights.to_a
      end)
    RUBY
  end
end
