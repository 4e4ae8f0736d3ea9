# frozen_string_literal: true

RSpec.describe "Waiting" do
  describe "start" do
    it "returns the receiver without waiting" do
      Load.while_busy { |gate| expect(gate.start).to be(gate) }
    end

    it "gets the work done with no further call" do
      result = (Belay.ones(1 << 20) * 3).start
      deadline = Load.now + 60
      sleep 0.001 until Belay.stats[:pending_ops].zero? || Load.now > deadline
      expect(result).to be_ready
    end
  end

  describe "ready?" do
    it "is false, without waiting, until the work has run" do
      result = Load.while_busy { |gate| (gate + 1).tap { |sum| expect(sum.ready?).to be(false) } }
      expect(result.wait.ready?).to be(true)
    end

    it "turns true for a program that only polls" do
      result = Belay.ones(1 << 21).exp.log * 2
      deadline = Load.now + 60
      sleep 0.001 until result.ready? || Load.now > deadline
      expect(result).to be_ready
    end

    it "is true for an array that queued work only reads" do
      Load.while_busy do |gate|
        input = Belay.ones([2, 2], dtype: :float32).wait
        Load.column_sums(input, gate)
        expect(input).to be_ready
      end
    end
  end

  it "is never needed for an array's description" do
    Load.while_busy do |gate|
      sums = Load.column_sums(Belay.ones([2, 3], dtype: :float32), gate)
      expect(sums).to have_attributes(shape: [1, 3], ndim: 2, size: 3, dtype: :float32, nbytes: 12,
                                      empty?: false, contiguous?: true, device: have_attributes(to_s: "cpu"))
    end
  end

  describe "wait" do
    it "returns the receiver, ready" do
      gate = Load.gate
      expect(gate.wait).to be(gate).and be_ready
    end

    it "raises TimeoutError at its timeout, and cancels nothing" do
      result = Load.while_busy do |gate|
        (gate * 7).tap do |product|
          [0, 0.01, Rational(1, 100)].each do |timeout|
            expect { product.wait(timeout:) }.to raise_error(Belay::TimeoutError)
          end
        end
      end
      expect(result.item).to eq(7)
    end

    it "does not time out early" do
      Load.while_busy do |gate|
        started = Load.now
        expect { gate.wait(timeout: 0.03) }.to raise_error(Belay::TimeoutError)
        expect(Load.now - started).to be >= 0.03
      end
    end

    it "takes any timeout for an array that is ready" do
      array = Belay.ones(2).wait
      expect([0, 1, nil].map { |timeout| array.wait(timeout:) }).to all(be(array))
    end

    it "takes timeouts too long to represent as no limit" do
      [Float::INFINITY, 1e300, 10**30].each { |timeout| expect(Load.gate(0.02).wait(timeout:)).to be_ready }
    end

    it "rejects timeouts that are not durations", :unchecked do
      array = Belay.ones(2)
      expect { array.wait(timeout: "1") }.to raise_error(TypeError)
      expect { array.wait(timeout: -1) }.to raise_error(ArgumentError, /timeout/)
      expect { array.wait(timeout: Float::NAN) }.to raise_error(ArgumentError, /timeout/)
    end

    it "does not wait for unrelated work, even when it needs a worker" do
      Load.while_busy { expect(Belay.ones([300, 300]).matmul(Belay.ones([300, 300])).wait[0, 0]).to eq(300) }
    end

    it "covers only the writes queued before the call" do
      Load.while_busy do |later|
        matrix = Belay.zeros([1, 1], dtype: :float32)
        Load.fill(matrix, 1, Load.gate(0.02))
        waiter = Load.until_blocked(Thread.new { matrix.wait })
        Load.fill(matrix, 2, later)
        expect(waiter.value).to be(matrix)
      end
    end
  end

  describe "Belay.wait_all" do
    it "waits for all earlier calls, and leaves nothing held" do
      matrix = Belay.zeros([2, 2], dtype: :float32)
      results = Array.new(3) { Load.column_sums(matrix, Load.gate(0.03)) }
      matrix[0, 0] = 1
      Belay.wait_all
      expect(Belay.stats).to include(pending_ops: 0, pinned_handles: 0, argument_bytes: 0)
      expect([matrix, *results]).to all(be_ready)
    end

    it "raises TimeoutError at its timeout, and cancels nothing" do
      result = Load.while_busy do |gate|
        expect { Belay.wait_all(timeout: 0.01) }.to raise_error(Belay::TimeoutError)
        gate
      end
      expect(result.item).to eq(1)
    end

    it "does not wait for later calls from another thread" do
      returned_first = Load::ATTEMPTS.any? do |seconds|
        Load.gate(0.03)
        waiter = Load.until_blocked(Thread.new { Belay.wait_all })
        later = Load.gate(seconds)
        waiter.join && !later.ready?
      end
      expect(returned_first).to be(true)
    end

    it "raises an unseen failure once, naming the line that queued it", :unchecked do
      Belay.array([1, 2, 3])[Belay.array([9])]
      line = __LINE__ - 1
      expect { Belay.wait_all }.to raise_error(IndexError, /\[\].*waiting_spec\.rb:#{line}\b/m)
      expect { Belay.wait_all }.not_to raise_error
    end

    it "is silent about failures that a read, a wait or a callback has seen" do
      read, waited, called = Array.new(3) { Belay.array([1, 2, 3])[Belay.array([9])] }
      expect { read.to_a }.to raise_error(IndexError)
      expect { waited.wait }.to raise_error(IndexError)
      called.on_ready { |_, error| error }
      expect { Belay.wait_all }.not_to raise_error
    end

    it "does not count ready? as seeing a failure" do
      failed = Belay.array([1]).div(Belay.array([0]))
      Thread.pass until failed.ready?
      expect { Belay.wait_all }.to raise_error(ZeroDivisionError)
    end
  end
end
