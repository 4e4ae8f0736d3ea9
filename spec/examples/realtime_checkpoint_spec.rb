# frozen_string_literal: true

RSpec.describe "examples/realtime.rb with --checkpoint", :unchecked do
  let(:program) { File.join(Subprocess::ROOT, "examples/realtime.rb") }
  let(:dir) { Dir.mktmpdir("realtime") }
  let(:path) { File.join(dir, "ring.safetensors") }
  # Runs are compared by their scores, which dropping would leave to chance.
  let(:options) { %w[--window 40 --every 10 --span 5 --threshold 1.7 --keep-stale] }

  # The header changes the separator, the buffer wraps, and one channel ends early.
  let(:lines) do
    random = Random.new(1)
    rows = Array.new(150) { |t| %W[a b #{"é" if t < 20}].reject(&:empty?).map { "#{_1};#{t}.5;#{random.rand}\n" } }
    ["channel;time;value\n", *rows.flatten]
  end

  after { FileUtils.remove_entry(dir) }

  def input(some, name = "readings.csv") = File.join(dir, name).tap { |file| File.write(file, some.join) }
  def realtime(*arguments) = run_command(*Subprocess::RUBY, program, *options, *arguments)
  def resumable(*arguments) = realtime("--checkpoint", path, *arguments)
  def anomalies(*outputs) = outputs.join.lines.grep(/\Aanomaly/)

  # Runs the example with its modules changed first.
  def patched(patch, *arguments)
    run_ruby(<<~RUBY)
      require #{File.join(File.dirname(program), "realtime/command").inspect}
      #{patch}
      exit Realtime::Command.run(#{[*options, "--checkpoint", path, *arguments]})
    RUBY
  end

  def expect_to_match_unbroken_run(first, second)
    unbroken = realtime(input(lines, "whole.csv")).stdout
    expect([second.stdout.lines.last(3), second.status]).to match([unbroken.lines.last(3), be_success]), second.stderr
    expect(anomalies(first.stdout, second.stdout).uniq).to eq(anomalies(unbroken)).and have_attributes(size: be > 5)
  end

  it "goes on after a kill as if there had been none" do
    first = patched(<<~RUBY, "--rate", "300", input(lines))
      # Three saves, at fixed analyses. The run lasts until the third has ended, however soon the input does.
      Realtime::Keeper.prepend(Module.new do
        def prepare = (@due = [4, 8, 12].include?(@analyses = @analyses.to_i + 1)) && super || nil
        def schedule = (@saves = @saves.to_i + 1) == 3 && Process.kill(:KILL, $$)
      end)
      Realtime::Server.prepend(Module.new { def finish = nil })
    RUBY
    second = resumable(input(lines))
    expect([first.status.termsig, second.stderr]).to match([9, /\AResuming with 40 rows, at line [1-9]\d+ of/])
    expect_to_match_unbroken_run(first, second)
  end

  it "finishes the save that is queued when TERM comes, and goes on from it" do
    first = patched(<<~RUBY, "--rate", "300", input(lines))
      require #{File.join(Subprocess::ROOT, "spec/support/load").inspect}
      # Otherwise it would analyse the rows that it happens to have, which an unbroken run never does.
      Realtime::Server.prepend(Module.new { def finish = nil })
      Belay.singleton_class.prepend(Module.new do
        def save_async(path, arrays)
          latch = Latch.new
          late = Belay.where(latch.array.gt(0), arrays[:buffer], 0)
          super(path, arrays.merge(buffer: late)).tap { Process.kill(:TERM, $$) unless _1.ready? }
        ensure
          latch.open(after: 0.5)
        end
      end)
    RUBY
    second = resumable(input(lines))
    expect([first.status.termsig, second.stderr]).to match([15, /\AResuming with [1-9]\d* rows, at line [1-9]\d+ of/])
    expect_to_match_unbroken_run(first, second)
  end

  it "goes on with a file that has grown, and then finds nothing new" do
    first = resumable(input(lines.first(221)))
    expect_to_match_unbroken_run(first, resumable(input(lines)))
    expect(resumable(input(lines)).to_a).to match([/\ANo readings have been added/, /at line 322/, be_success])
  end

  it "keeps its buffer for other input, which it reads from the start" do
    first = resumable(input(lines.first(221)))
    expect_to_match_unbroken_run(first, resumable(input([lines.first, *lines.drop(221)], "later.csv")))
  end

  it "resumes from a stored checkpoint of version 1" do
    FileUtils.cp(File.expand_path("../fixtures/realtime/checkpoint_v1.safetensors", __dir__), path)
    result = resumable("--window", "2", input(["1,a,1\n1,b,2\n2,a,3\n3,b,4\n4,a,5\n"]))
    expect(result.to_a).to match([/\A1 reading on 2 channels/, /\AResuming with 2 rows, at line 5 /, be_success])
    expect(Belay.load(path)["buffer"].nan_to_num.to_a).to eq([[0, 4], [5, 0]])
  end

  it "resumes with exact times and values from a checkpoint of when float32 was the default" do
    FileUtils.cp(File.expand_path("../fixtures/released/realtime.safetensors", __dir__), path)
    taken = "1700000000.5,a,0.1\n1700000000.5,b,2\n1700000030.25,a,1700000030.25\n"
    result = resumable("--window", "3", input([taken, "1700000030.25,b,4\n1700000031,a,5\n"]))
    expect(result.to_a).to match([/\A2 readings on 2 channels/, /\AResuming with 2 rows, at line 4 /, be_success])
    expect(Belay.load(path)["buffer"].nan_to_num.to_a).to eq([[0.1, 2], [1_700_000_030.25, 4], [5, 0]])
  end

  it "neither waits for a save on the reactor, nor stops for one that fails" do
    result = patched(<<~RUBY, "--rate", "3000", input(lines))
      Belay::Future.prepend(Module.new { %i[wait value].each { define_method(_1) { |**| abort "waited" } } })
      Belay.singleton_class.prepend(Module.new do
        def save(...) = EventMachine.reactor_running? ? abort("waited") : super
        def save_async(path, arrays) = super(File.join(path, "absent.safetensors"), arrays)
      end)
      # On a busy machine the input could end before the save has failed.
      Realtime::Console.prepend(Module.new { def notice(text) = super.tap { $has_failed ||= text.include?("cannot save") } })
      EventMachine.singleton_class.prepend(Module.new { def stop = $has_failed ? super : add_timer(0.01) { stop } })
    RUBY
    expect(result.to_a).to match([/replay agrees/, /^cannot save the checkpoint: Not a directory/, be_success])
    expect(Belay.load(path)["buffer"].shape).to eq([40, 3])
  end

  {
    "needs --window 40" => [%w[--window 41], ->(_) {}],
    "needs --channels 3 or more" => [%w[--channels 2], ->(_) {}],
    "cannot use the checkpoint: .*ring.safetensors" => [[], ->(path) { File.truncate(path, 200) }],
    "is not a checkpoint" => [[], ->(path) { Belay.save(path, weight: Belay.ones(2)) }],
    "is not a checkpoint of this version" =>
      [[], ->(path) { File.binwrite(path, File.binread(path).sub('"version":1', '"version":2')) }]
  }.each do |message, (arguments, spoil)|
    it "says #{message.inspect}, and leaves the file alone" do
      resumable(input(lines))
      spoil.call(path)
      result = nil
      expect { result = resumable(*arguments, input(lines)) }.not_to(change { File.binread(path) })
      expect([result.stderr, result.status.exitstatus]).to match([/\Arealtime: .*#{message}/, 2])
    end
  end

  it "refuses a path that it cannot write before it takes any input" do
    results = ["#{dir}/absent/ring.safetensors", "#{dir}/ring.csv"].map { realtime("--checkpoint", _1).stderr }
    expect(results).to match([/\Arealtime: cannot use the checkpoint: No such file/, /must end in .safetensors/])
  end
end
