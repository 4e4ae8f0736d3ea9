# frozen_string_literal: true

require "pty"
require "timeout"
require_relative "../../examples/train/command"

RSpec.describe "examples/train.rb", :unchecked do
  program = [*Subprocess::RUBY, File.join(Subprocess::ROOT, "examples/train.rb")]
  small = %w[--hidden 8 --batch 200]

  around { |example| Dir.mktmpdir("belay") { |dir| (@dir = dir) && example.run } }

  def path(name = "run") = File.join(@dir, "#{name}.safetensors")
  def saved(name = "run") = Belay.load(path(name)).transform_values(&:to_binary)

  def train(*arguments)
    $stdout, $stderr = streams = Array.new(2) { StringIO.new }
    [Train::Command.run(arguments), *streams.map(&:string)]
  ensure
    $stdout = STDOUT
    $stderr = STDERR
  end

  it "learns its own spirals, and shows its progress" do
    result = run_command(*program, "--epochs", "15")
    expect(result.status).to be_success, result.stderr
    expect(result.stdout).to start_with("2400 rows to train on and 600 held out, with 2 features and 3 classes.\n")
    expect(result.stdout[/^Held-out accuracy after 1125 steps: ([\d.]+)%$/, 1].to_f).to be > 95
    expect(result.stderr.lines).to have_attributes(size: 11, last: %r{\A\[\#{30}\] 100%  epoch 15/15  loss 0\.\d+})
  end

  it "learns the words in a CSV file from columns of any scale, one of them constant" do
    random = Random.new(1)
    points = Array.new(300) { [random.rand, random.rand] }
    rows = points.map { |a, b| "#{a > b ? "up" : "down"},#{a * 1e9},0.1,#{b / 1e9}" }
    File.write(file = File.join(@dir, "rows.csv"), ["way,a,same,b", *rows].join("\n"))
    status, output, = train(file, "--label", "way", "--epochs", "10")
    expect([status, output[/([\d.]+)%$/, 1].to_f]).to match([0, be > 90])
    expect(output).to include(%(\nThe labels are in column "way": "down", "up"\n))
  end

  it "holds out rows that it never trains on, and trains on each of the rest once an epoch" do
    whole = Train::Dataset.new(Belay.arange(23.0)[true, :new], Belay.arange(23), [])
    training, held_out = whole.split(seed: 4)
    batches = Train::Batches.new(training, size: 4, seed: 4)
    epochs = (0...10).map { batches[_1].labels.to_a }.each_slice(batches.per_epoch).map(&:flatten)
    expect(epochs.map { (_1 + held_out.labels.to_a).sort }).to eq([[*0...23]] * 2)
    expect(epochs.uniq.size).to eq(2)
  end

  it "holds out a fair sample of its spirals" do
    spreads = (1..3).flat_map { |seed| Train::Dataset.spirals(seed:).split(seed:).last.features.std(axis: 0).to_a }
    expect(spreads).to all(be_within(0.1).of(1))
  end

  it "is stopped by Ctrl-C on a terminal, and resumes to the bits of an unbroken run" do
    text = +""
    PTY.spawn(*program, *small, "--epochs", "1000000", "--checkpoint", path) do |terminal, keys, pid|
      Timeout.timeout(60) do
        text << terminal.readpartial(4096) until text.count("\r") > 3
        keys.write("\x03")
        text << terminal.readpartial(4096) until text.include?("resumes from")
      end
      expect(Process.wait2(pid).last.termsig).to eq(Signal.list["INT"])
    end
    steps = Integer(text[/\r\ntrain: stopped after (\d+) steps/, 1])
    epochs = ["--epochs", ((steps / 12) + 2).to_s]
    expect(train(*small, *epochs, "--checkpoint", path)).to match([0, include("after #{steps} steps.\n"), String])
    train(*small, *epochs, "--checkpoint", path("unbroken"))
    expect(saved).to eq(saved("unbroken"))
  end

  it "resumes from a stored checkpoint of version 1" do
    FileUtils.cp(File.expand_path("../fixtures/training/checkpoint_v1.safetensors", __dir__), path)
    expect(train(*small, "--epochs", "3", "--checkpoint", path)).to match([0, include("after 24 steps.\n"), String])
    train(*small, "--epochs", "3", "--checkpoint", path("unbroken"))
    expect(Belay.load(path)["weight.0"].allclose?(Belay.load(path("unbroken"))["weight.0"], atol: 1e-5)).to be(true)
  end

  it "resumes in float32 from a checkpoint of when that was the default" do
    FileUtils.cp(File.expand_path("../fixtures/released/train.safetensors", __dir__), path)
    expect(train(*small, "--epochs", "3", "--checkpoint", path)).to match([0, include("after 24 steps.\n"), String])
    train(*small, "--epochs", "3", "--checkpoint", path("unbroken"))
    resumed, unbroken = [path, path("unbroken")].map { Belay.load(_1).slice("weight.0", "bias.1").values }
    expect((resumed + unbroken).map(&:dtype)).to eq([:float32] * 4)
    expect(resumed.zip(unbroken).map { |one, other| one.allclose?(other, atol: 1e-5) }).to eq([true, true])
  end

  it "takes the lower rate that it asked for, with the same checkpoint" do
    expect(train(*small, "--rate", "1e30", "--checkpoint", path)).to match([2, String, include("lower --rate")])
    expect(train(*small, "--epochs", "1", "--checkpoint", path)).to match([0, include("after 12 steps:"), String])
  end

  it "leaves alone a checkpoint of other settings, and a file that is none" do
    train(*small, "--epochs", "1", "--checkpoint", path)
    Belay.save(path("model"), { weight: Belay.ones(2) })
    File.write(path("notes"), "some notes")
    before = Dir["#{@dir}/*"].map { File.binread(_1) }
    { "run" => "was trained with --seed 1, not 2", "model" => "is not a checkpoint", "notes" => "cannot resume from" }
      .each do |name, message|
      expect(train(*small, "--seed", "2", "--checkpoint", path(name))).to match([2, String, include(message)])
    end
    expect(Dir["#{@dir}/*"].map { File.binread(_1) }).to eq(before)
  end

  {
    %w[--epochs 0] => "--epochs must be a whole number from 1 to 1000000000",
    %w[--hidden 8,,x] => "--hidden must be a whole number",
    %w[--rate -1] => "--rate must be above 0",
    %w[--rate 1e30] => "lower --rate",
    %w[--hidden 10000,1000000000] => "lower --hidden or --batch",
    %w[--colour] => "invalid option: --colour",
    %w[--device gpu] => "unknown device",
    %w[a.csv b.csv] => "unexpected argument: b.csv",
    %w[missing.csv] => "missing.csv: cannot be read: No such file",
    %w[--checkpoint missing/run.safetensors] => "cannot write missing/run.safetensors",
    %w[--checkpoint run.ckpt] => "cannot write run.ckpt"
  }.each do |arguments, message|
    it("refuses #{arguments.join(" ")}") { expect(train(*arguments)).to match([2, String, /^train: .*#{message}/]) }
  end
end
