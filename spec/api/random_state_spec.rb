# frozen_string_literal: true

require "yaml"

RSpec.describe "a generator's state" do
  def draws(random) = [random.uniform(3).to_a, random.integers(3, high: 1000).to_a]

  let(:random) { Belay::Random.new((2**64) - 1).tap { draws(_1) } }

  it "is a small array on the CPU, which later draws leave alone" do
    state = random.state
    draws(random)
    expect([state.to_a, state.dtype, state.device.to_s]).to eq([[1, (2**64) - 1, 2, 1], :uint64, "cpu"])
  end

  it "puts any generator where this one was" do
    state = random.state
    expected = draws(random)
    expect([random, Belay::Random.new, Belay::Random].map { |other| draws(other.tap { _1.state = state }) })
      .to all eq(expected)
  end

  it "resumes dropout with the same masks, from a file that holds an optimizer too" do
    optimizer = Belay::Optimizer::Adam.new([Belay.ones(2).attach_grad])
    masks = -> { Array.new(3) { Belay.ones(64).dropout(0.5).to_a } }
    masks.call
    checkpoint = optimizer.state.merge("random" => Belay::Random.state)
    expected = masks.call
    Dir.mktmpdir do |dir|
      files = %w[safetensors npz params].map { Belay.load(Belay.save("#{dir}/a.#{_1}", checkpoint)) }
      [*files, Marshal.load(Marshal.dump(checkpoint))].each do |loaded|
        optimizer.load_state(loaded)
        Belay::Random.state = loaded["random"]
        expect(masks.call).to eq(expected)
      end
    end
  end

  it "is refused whole if it is damaged", :unchecked do
    before = random.state
    odd = [[2, 1, 1, 1], [1, 1, 2**62, 1], [1, 1, 1, 2], [1, 1, 1]].map { Belay.array(_1, dtype: :uint64) }
    [*odd, before.astype(:float64)].each { |state| expect { random.state = state }.to raise_error(Belay::FormatError) }
    expect { random.state = before.to_a }.to raise_error(TypeError)
    expect { random.freeze.state = before }.to raise_error(FrozenError)
    expect(random.state).to eq(before)
  end

  it "is named by an attempt to dump the class" do
    [Marshal, YAML].each { |format| expect { format.dump([Belay::Random]) }.to raise_error(TypeError, /Random\.state/) }
  end

  it "loads from Marshal's format 1 and from YAML" do
    stored = [Marshal.load("\x04\bU:\x12Belay::Random[\bi\x06i\fi\a"), # rubocop:disable Security/MarshalLoad
              YAML.unsafe_load("--- !ruby/object:Belay::Random\nseed: 7\ndraws: 2\nseeded: true\n")]
    expect(stored.map { _1.state.to_a }).to all eq([1, 7, 2, 1])
    expect(YAML.safe_load(random.to_yaml, permitted_classes: [Belay::Random]).state).to eq(random.state)
    expect { YAML.unsafe_load(random.to_yaml.sub("draws: 2", "draws: x")) }.to raise_error(Belay::FormatError)
  end

  it "keeps what a fork would have done: go on if it was seeded, and otherwise start afresh" do
    result = run_ruby(<<~RUBY)
      [7, nil].each do |seed|
        state = Belay::Random.seed(seed).state
        Belay::Random.seed(seed ? nil : 1)
        Belay::Random.state = state
        Process.wait(fork { p Belay::Random.state == state })
      end
    RUBY
    expect(result.stdout.split).to eq(%w[true false]), result.stderr
  end
end
