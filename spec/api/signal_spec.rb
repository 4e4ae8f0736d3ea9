# frozen_string_literal: true

require_relative "api_helper"

RSpec.describe "Signals" do
  include ApiHelper

  fft = Belay::FFT
  signal = Belay::Signal

  def noise(*shape, dtype: :float64) = Belay::Random.new(3).normal(shape, dtype:)

  def at_each_thread_count
    [1, 2, 5].map do |threads|
      Belay.configure { |config| config.threads = threads }
      yield.map(&:to_binary)
    end
  end

  describe "a filter that is run in pieces" do
    cuts = [0, 1, 2, 2, 6, 70, 326, 900, 1000]
    filters = {
      "sections" => [:sosfilt, -> { [signal.butter(7, [0.1, 0.3], :bandpass, output: :sos)] }, [7], 2],
      "first order" => [:lfilter, -> { signal.butter(1, 0.1) }, [], 1],
      "fourth order" => [:lfilter, -> { signal.butter(4, 0.1) }, [], 4],
      "ninth order" => [:lfilter, -> { signal.butter(9, 0.4) }, [], 9],
      "no feedback" => [:lfilter, -> { [signal.firwin(301, 0.1), [1]] }, [], 300],
      "coefficients in an Array" => [:lfilter, -> { [[0.1, 0.2], [1.1, -0.3]] }, [], 1]
    }

    filters.to_a.product([[1, :float64], [9, :float32]]) do |(kind, (name, design, sections, order)), (channels, dtype)|
      it "equals one run whole, to the bit, with #{kind} on #{channels} channels of #{dtype}" do
        run = ->(x, zi) { signal.public_send(name, *design.call, x, axis: 0, zi:) }
        x = noise(1000, channels, dtype:)
        state = rest = Belay.zeros(*sections, order, channels)
        pieces = cuts.each_cons(2).map { |from, to| run.call(x[from...to], state).tap { state = _1.last }.first }
        expect([Belay.concatenate(pieces), state].map(&:to_binary)).to eq(run.call(x, rest).map(&:to_binary))
      end
    end
  end

  describe "filters" do
    it "give a channel the same bits alone as beside others" do
      sos = signal.butter(9, 0.2, output: :sos)
      x = noise(11, 700)
      expect(signal.sosfilt(sos, x).to_binary).to eq(Belay.stack(x.map { signal.sosfilt(sos, _1) }).to_binary)
    end

    it "keep the precision of coefficients in an Array, for a float32 signal" do
      step = signal.lfilter([1e-8], [1, -(1 - 1e-8)], Belay.ones(1000, dtype: :float32), zi: [0.5]).first
      expect(step[-1]).to be_within(1e-7).of(0.500005)
    end

    it "give a section's a0 no gradient, so that training leaves it at 1" do
      sos = signal.butter(2, 0.2, output: :sos).tap(&:attach_grad)
      Belay.record { signal.sosfilt(sos, noise(8)).sum }.backward
      expect(sos.grad.ne(0).to_a).to eq([[true, true, true, false, true, true]])
    end

    it "carry a state through a compiled block" do
      sos = signal.butter(4, 0.2, output: :sos)
      step = Belay.compile { |block, zi| signal.sosfilt(sos, block, zi:) }
      x = noise(4, 16)
      state = Belay.zeros(2, 2)
      pieces = x.map { |block| step.call(block, state).tap { state = _1.last }.first }
      expect(Belay.concatenate(pieces)).to eq(signal.sosfilt(sos, x.flatten))
    end

    gives([1.0, Float::NAN, Float::NAN, 7.0]) { signal.lfilter([1, 1], [1], [1, Float::NAN, 3, 4]) }
    gives([], shape: [0, 5]) { signal.sosfilt([1, 0, 0, 1, 0, 0], Belay.zeros(0, 5)) }
    refuses(ArgumentError, /denominator cannot be 0/) { signal.lfilter([1], [0, 1], [1, 2]).wait }
    refuses(Belay::ShapeError, /zi must have shape \[1, 3, 2\]/) { signal.sosfilt([1] * 6, noise(3, 4), zi: [[0, 0]]) }
    refuses(Belay::ShapeError, /row of 6/) { signal.sosfilt([[1, 2, 3]], [1]) }
    refuses(ArgumentError, /all 1.* to lfilter/) { signal.sosfilt(signal.butter(5, 0.3), [1, 2]).wait }
    refuses(Belay::ShapeError, /lfilter takes b, a/) { signal.sosfilt(signal.butter(4, 0.3), [1, 2]) }
    refuses(Belay::ShapeError, /for sosfilt/) { signal.lfilter(signal.butter(4, 0.3, output: :sos), 1, [1, 2]) }
    refuses(Belay::ShapeError, /a must be a vector/) { signal.lfilter([1], [], [1]) }
    refuses(Belay::DTypeError, /real coefficients/) { signal.lfilter([1i], [1], [1]) }
    refuses(ArgumentError, %r{fs / 2 = 50.0}) { signal.butter(2, 50, fs: 100) }
    refuses(ArgumentError, /two cutoffs/) { signal.butter(2, 0.5, btype: :bandpass) }
    refuses(ArgumentError, /cannot hold the gain/) { signal.butter(100, 1e-5) }
    refuses(ArgumentError, /odd numtaps/) { signal.firwin(4, 0.5, pass_zero: false) }
    refuses(ArgumentError, /\[:kaiser, beta\]/) { signal.window(:kaiser, 4) }
  end

  describe "convolve" do
    def by_definition(a, v)
      Array.new(a.size + v.size - 1) { |i| ([i - a.size + 1, 0].max..[i, v.size - 1].min).sum { a[i - _1] * v[_1] } }
    end

    [[31, 1], [33, 33], [70, 3], [300, 140], [129, 260]].each do |sizes|
      it "takes every term, and no other, at lengths #{sizes}", :unchecked do
        a, v = sizes.map { |size| Array.new(size) { ((_1 * size) % 7) + 1.0 } }
        v[v.size / 2] = Float::INFINITY
        expect(Belay.convolve(a, v).to_a).to eq(by_definition(a, v))
      end
    end

    it "keeps a small element accurate beside a huge one" do
      expect(Belay.concatenate([[1e200], Belay.full(5000, 1e-200)]).convolve(Belay.ones(1024))[-1]).to eq(1e-200)
    end
  end

  describe "transforms" do
    [2**15, 10_007, 2 * 3 * 5 * 7 * 11 * 13].each do |length|
      it "find a tone in #{length} samples, and give them back" do
        x = (Belay.arange(length) * 100 % length * (2 * Math::PI / length)).cos
        spectrum = fft.rfft(x, norm: :forward)
        expect((spectrum - (Belay.arange(spectrum.size).eq(100) * 0.5)).abs.max.item).to be < 1e-14
        expect((fft.irfft(spectrum, n: length, norm: :forward) - x).abs.max.item).to be < 1e-13
      end
    end

    gives([], :complex128, shape: [0, 3]) { fft.rfft(Belay.zeros(0, 4)) }
    answers([3, 3]) { signal.stft(noise(4)).last.shape }
    refuses(ArgumentError, /at least 1/) { fft.fft([]) }
    refuses(Belay::DTypeError, /rfft needs a real array/) { fft.rfft([1i]) }
    refuses(Belay::ShapeError, /no samples/) { signal.welch([]) }

    it "take a spacing in a 0-d array as its number, which cannot wrap", :unchecked do
      expect(fft.rfftfreq(100, Belay.array(2, dtype: :int8))[1]).to eq(0.005)
    end

    it "count their plan against memory_limit", device: :cpu do
      x = Belay.zeros(1_000_003)
      Belay.configure { |config| config.memory_limit = 128 << 20 }
      expect { fft.fft(x) }.to raise_error(Belay::OutOfMemoryError)
    end

    it "fail, and leave the process alive, when the system refuses a plan", :unchecked, device: :cpu do
      result = run_ruby(<<~RUBY)
        x = Belay.zeros(2_000_003, dtype: :complex128).wait
        Belay::FFT.fft(Belay.ones(4096, 64)).wait
        Process.setrlimit(:AS, (File.read("/proc/self/statm").to_i * 4096) + (100 << 20))
        begin
          Belay::FFT.fft(x).wait
        rescue Belay::OutOfMemoryError => e
          puts e.message[/plan a transform/]
        end
        p Belay::FFT.fft([1, 1]).real.to_a
      RUBY
      expect(result.stdout).to eq("plan a transform\n[2.0, 0.0]\n"), result.stderr
    end

    it "go on in a child that is forked while they are planned", :unchecked, device: :cpu do
      result = run_ruby(<<~RUBY)
        x = Belay.ones(200_003).wait
        planning = Thread.new { loop { Belay::FFT.fft(x, n: rand(200_000..200_100)).wait } }
        sleep 0.02
        Process.wait(fork { p Belay::FFT.fft(x).real[0].round })
        planning.kill.join
      RUBY
      expect(result.stdout).to eq("200003\n"), result.stderr
    end
  end

  it "give the same bits at any thread count" do
    x = noise(19, 20_000)
    sos = signal.butter(6, 0.2, output: :sos)
    results = at_each_thread_count { [fft.rfft(x), signal.sosfilt(sos, x), x[0].convolve(x[1, ...700])] }
    expect(results.uniq.size).to eq(1)
  end
end
