# frozen_string_literal: true

require_relative "programs"

RSpec.describe "Exit" do
  it "drops work that nothing waits for" do
    expect(output_of("p Load.endless.ready?", timeout: 30)).to eq(["false"])
  end

  it "finishes callbacks and the work that they need, but no other" do
    expect(output_of(<<~RUBY, timeout: 30)).to eq(["end of program", "[[2.0, 2.0]]"])
      Load.endless
      release = Queue.new
      Load.column_sums(Belay.ones([2, 2], dtype: :float32), Latch.timed).on_ready { |sums, _| release.pop && p(sums.to_a) }
      puts "end of program"
      release << true
    RUBY
  end

  it "finishes callbacks that callbacks add" do
    expect(output_of("Latch.timed.on_ready { |one, _| (one + Latch.timed).on_ready { |two, _| p two.item } }"))
      .to eq(["2.0"])
  end

  it "keeps the program's exit status" do
    stdout, stderr, status = *run_program("Latch.timed.on_ready { puts 'called' }; exit 3")
    expect([stdout, stderr, status.exitstatus]).to eq(["called\n", "", 3])
  end

  it "keeps an uncaught exception's report" do
    _, stderr, status = *run_program("Load.endless; raise 'out of rope'", timeout: 30)
    expect([stderr, status.exitstatus]).to match([/out of rope/, 1])
  end

  it "prints each unseen failure once, with its line, and no seen one" do
    _, stderr, = *run_program(<<~RUBY)
      unseen = Belay.array([1, 2, 3])[Belay.array([9])]
      other = Belay.array([1]).div(Belay.array([0]))
      seen = Belay.array([1, 2, 3])[Belay.array([7])]
      seen.wait rescue IndexError
      Thread.pass until unseen.ready? && other.ready?
    RUBY
    expect(stderr.scan(/script\.rb:(\d+)/).flatten).to contain_exactly("1", "2")
    expect(stderr).to include("[]", "div")
  end

  it "is not held up by threads that are waiting or calling" do
    expect(output_of(<<~RUBY, timeout: 30)).to eq(["done"])
      endless = Load.endless
      matrix = Belay.ones([200, 200])
      waiters = [Thread.new { endless.wait }, Thread.new { Belay.wait_all }]
      Thread.new { loop { matrix.matmul(matrix).then { matrix[0, 0] = 1 } } }
      waiters.each { |thread| Load.until_blocked(thread) }
      puts "done"
    RUBY
  end

  it "frees pinned arrays safely while workers use their memory", :unchecked do
    outputs = Array.new(10) { |round| output_of(<<~RUBY) }
      matrix = Belay.ones([700, 700], dtype: :float32)
      20.times { matrix.matmul(matrix).then { matrix[0, 0] = 1 } }
      sleep #{round * 0.002}
      puts "done"
    RUBY
    expect(outputs).to all(eq(["done"]))
  end

  describe "an at_exit hook" do
    let(:hook) do
      <<~RUBY
        at_exit do
          p $earlier.item, ($earlier + Latch.timed).item
          Latch.timed.on_ready { puts "called" }
        end
      RUBY
    end

    it "can read earlier work, queue more and add callbacks" do
      expect(output_of("#{hook}$earlier = Latch.timed")).to eq(%w[1.0 2.0 called])
    end

    # As minitest/autorun does: such a hook runs after any that Belay registers as it loads.
    it "can do so even if it was registered before Belay was loaded" do
      script = "#{hook}require 'belay'; require #{Programs::LOAD.inspect}; $earlier = Latch.timed"
      stdout, stderr, status = *run_command(*Subprocess::RUBY - ["-rbelay"], "-e", script)
      expect([stdout, stderr, status]).to match(["1.0\n2.0\ncalled\n", "", be_success])
    end

    it "can be the first to load Belay" do
      script = "at_exit { require 'belay'; Belay.ones(1 << 20).sum.on_ready { |sum, _| p sum.item } }"
      stdout, stderr, status = *run_command(*Subprocess::RUBY - ["-rbelay"], "-e", script)
      expect([stdout, stderr, status]).to match(["1048576.0\n", "", be_success])
    end
  end
end
