# frozen_string_literal: true

require_relative "programs"

RSpec.describe "Waiting" do
  describe "start" do
    it "returns the receiver without waiting" do
      Latch.hold { |latched| expect(latched.start).to be(latched) }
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
      result = Latch.hold { |latched| (latched + 1).tap { |sum| expect(sum.ready?).to be(false) } }
      expect(result.wait.ready?).to be(true)
    end

    it "turns true for a program that only polls" do
      result = Belay.ones(1 << 21).exp.log * 2
      deadline = Load.now + 60
      sleep 0.001 until result.ready? || Load.now > deadline
      expect(result).to be_ready
    end

    it "is true for an array that queued work only reads" do
      Latch.hold do |latched|
        input = Belay.ones([2, 2], dtype: :float32).wait
        Load.column_sums(input, latched)
        expect(input).to be_ready
      end
    end
  end

  it "is never needed for an array's description" do
    Latch.hold do |latched|
      sums = Load.column_sums(Belay.ones([2, 3], dtype: :float32), latched)
      expect(sums).to have_attributes(shape: [1, 3], ndim: 2, size: 3, dtype: :float32, nbytes: 12,
                                      empty?: false, contiguous?: true, device: have_attributes(to_s: "cpu"))
    end
  end

  describe "wait" do
    it "returns the receiver, ready" do
      latched = Latch.timed
      expect(latched.wait).to be(latched).and be_ready
    end

    it "raises TimeoutError at its timeout, and cancels nothing" do
      result = Latch.hold do |latched|
        (latched * 7).tap do |product|
          [0, 0.01, Rational(1, 100)].each do |timeout|
            expect { product.wait(timeout:) }.to raise_error(Belay::TimeoutError)
          end
        end
      end
      expect(result.item).to eq(7)
    end

    it "does not time out early" do
      Latch.hold do |latched|
        started = Load.now
        expect { latched.wait(timeout: 0.03) }.to raise_error(Belay::TimeoutError)
        expect(Load.now - started).to be >= 0.03
      end
    end

    it "takes any timeout for an array that is ready" do
      array = Belay.ones(2).wait
      expect([0, 1, nil].map { |timeout| array.wait(timeout:) }).to all(be(array))
    end

    it "takes timeouts too long to represent as no limit" do
      [Float::INFINITY, 1e300, 10**30].each { |timeout| expect(Latch.timed(0.02).wait(timeout:)).to be_ready }
    end

    it "rejects timeouts that are not durations", :unchecked do
      array = Belay.ones(2)
      expect { array.wait(timeout: "1") }.to raise_error(TypeError)
      expect { array.wait(timeout: -1) }.to raise_error(ArgumentError, /timeout/)
      expect { array.wait(timeout: Float::NAN) }.to raise_error(ArgumentError, /timeout/)
    end

    it "does not wait for unrelated work, even when it needs a worker" do
      expect(output_of(<<~RUBY)).to eq(%w[300.0 false])
        endless = Load.endless
        p Belay.ones([300, 300]).matmul(Belay.ones([300, 300])).wait[0, 0], endless.ready?
      RUBY
    end

    it "covers only the writes queued before the call" do
      Latch.hold do |later|
        matrix = Belay.zeros([1, 1], dtype: :float32)
        earlier = Latch.new
        Load.fill(matrix, 1, earlier.array)
        waiter = Load.until_blocked(Thread.new { matrix.wait })
        Load.fill(matrix, 2, later)
        earlier.open
        expect(waiter.value).to be(matrix)
      end
    end
  end

  describe "Belay.wait_all" do
    it "waits for all earlier calls, and leaves nothing held" do
      matrix = Belay.zeros([2, 2], dtype: :float32)
      results = Array.new(3) { Load.column_sums(matrix, Latch.timed(0.03)) }
      matrix[0, 0] = 1
      Belay.wait_all
      expect(Belay.stats).to include(pending_ops: 0, pinned_handles: 0, argument_bytes: 0)
      expect([matrix, *results]).to all(be_ready)
    end

    it "raises TimeoutError at its timeout, and cancels nothing" do
      result = Latch.hold do |latched|
        expect { Belay.wait_all(timeout: 0.01) }.to raise_error(Belay::TimeoutError)
        latched
      end
      expect(result.item).to eq(1)
    end

    it "does not wait for later calls from another thread" do
      earlier = Latch.new
      waiter = Load.until_blocked(Thread.new { Belay.wait_all })
      Latch.hold do |later|
        earlier.open
        waiter.join
        expect(later).not_to be_ready
      end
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
