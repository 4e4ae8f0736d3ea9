# frozen_string_literal: true

require_relative "programs"

RSpec.describe "on_ready" do
  let(:calls) { [] }

  it "runs once, after the work, with the receiver and no error" do
    result, seen = Latch.hold do |latched|
      log = []
      product = latched * 3
      product.on_ready { |array, error| log << [array, error, array.ready?] }
      # Callbacks that are due run in order, so one that was wrongly due would come first.
      Queue.new.tap { |later| Belay.ones(1).on_ready { later << true } }.pop
      expect(log).to be_empty
      [product, log]
    end
    2.times { Belay.wait_all }
    expect(seen).to match([[be(result), nil, true]])
  end

  %i[async serial].each do |engine|
    it "runs on another thread even if the array is ready, in #{engine} mode" do
      Belay.configure { |config| config.engine = engine }
      Belay.ones(2).wait.on_ready { calls << Thread.current }
      Belay.wait_all
      expect(calls).to match([be_a(Thread).and(satisfy { |thread| thread != Thread.current })])
    end
  end

  it "runs with no further call into Belay" do
    done = Queue.new
    (Belay.ones(1 << 20) + Latch.timed(0.02)[0]).on_ready { |array, _| done << array[5] }
    expect(Thread.new { done.pop }.join(60)&.value).to eq(2)
  end

  it "runs one callback at a time" do
    latched = Latch.timed(0.02)
    10.times do
      latched.on_ready do
        calls << :in
        sleep 0.002
        calls << :out
      end
    end
    Belay.wait_all
    expect(calls).to eq(%i[in out] * 10)
  end

  it "does not hold a ready array's callback behind a slow one's" do
    Latch.hold do |latched|
      done = Queue.new
      latched.on_ready { done << :slow }
      Belay.ones(2).on_ready { done << :quick }
      expect(done.pop).to eq(:quick)
    end
  end

  it "gives nil and the error for a failure", :unchecked do
    Belay.array([1, 2, 3])[Belay.array([9])].on_ready { |*arguments| calls << arguments }
    line = __LINE__ - 1
    Belay.wait_all
    expect(calls).to match([[nil, be_a(IndexError).and(have_attributes(message: /callbacks_spec\.rb:#{line}\b/))]])
  end

  it "shows later writes in the receiver, but not in a dup" do
    written = Queue.new
    array = Belay.zeros(1)
    array.on_ready { written.pop }
    array.on_ready { |live, _| calls << [:live, live.item] }
    array.dup.on_ready { |snapshot, _| calls << [:snapshot, snapshot.item] }
    array[0] = 5
    written << true
    Belay.wait_all
    expect(calls).to contain_exactly([:live, 5], [:snapshot, 0])
  end

  [RuntimeError, NotImplementedError, SystemStackError].each do |error|
    it "reports a callback's #{error} on $stderr, runs the others, and ends with status 1" do
      stdout, stderr, status = *run_program(<<~RUBY)
        require "stringio"
        $stderr = StringIO.new
        latched = Latch.timed(0.02)
        latched.on_ready { raise #{error}, "out of rope" }
        latched.on_ready { puts "next" }
        Belay.wait_all
        puts $stderr.string
      RUBY
      expect([stdout, stderr, status.exitstatus]).to match([/\Anext\n.*out of rope \(#{error}\)/, "", 1])
    end
  end

  it "goes on after a callback ends its thread" do
    latched = Latch.timed(0.02)
    latched.on_ready { Thread.exit }
    latched.on_ready { calls << :next }
    Belay.wait_all(timeout: 60)
    expect(calls).to eq([:next])
  end

  it "lets a callback queue work, wait for it, and call wait_all" do
    Belay.ones(2).on_ready do |array, _|
      calls << (array * Latch.timed(0.02)[0]).sum.item
      Belay.wait_all
      calls << :returned
    end
    Belay.wait_all(timeout: 60)
    expect(calls).to eq([2, :returned])
  end

  it "lets callbacks chain" do
    done = Queue.new
    step = ->(array, _) { array.item < 500 ? (array + 1).on_ready(&step) : done << array.item }
    Belay.zeros(1).on_ready(&step)
    expect(Thread.new { done.pop }.join(60)&.value).to eq(500)
  end

  it "keeps wait_all waiting while a callback runs" do
    release = Queue.new
    Belay.ones(1).on_ready { release.pop }
    expect { Belay.wait_all(timeout: 0.05) }.to raise_error(Belay::TimeoutError)
  ensure
    release << true
  end

  it "needs a block", :unchecked do
    expect { Belay.ones(1).on_ready }.to raise_error(ArgumentError, /block/)
  end
end
