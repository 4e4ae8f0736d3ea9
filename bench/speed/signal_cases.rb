# frozen_string_literal: true

module Speed
  # The cases that transform or filter a signal.
  module SignalCases
    def self.targeted
      [fourier("`rfft`, 2,048 rows of 1,024", "rfft", [2048, 1024], target: 1.0),
       fourier("`fft` of prime length, 100,003", "fft", [100_003], target: 1.0),
       sosfilt("32 channels of 1e5", [32, 100_000], target: 1.0),
       convolve(31, target: 1.0)]
    end

    def self.general
      [fourier("`rfft`, 2,048 rows of 1,000, float32", "rfft", [2048, 1000], dtype: "float32"),
       fourier("`fft2`, 1024²", "fft2", [1024, 1024]),
       sosfilt("one channel of 1e6", [10**6]), sosfilt("a block of 64", [64]), convolve(3), convolve(1001)]
    end

    def self.fourier(name, function, shape, **rest)
      Case.of(name, { "a" => shape }, dtype: "float64", **rest, belay: "Belay::FFT.#{function}(a)",
                                      numpy: "np.fft.#{function}(a)", scipy: "scipy.fft.#{function}(a, workers=-1)")
    end

    def self.sosfilt(name, shape, **rest)
      setup = { belay: "sos = Belay::Signal.butter(8, 0.2, output: :sos)",
                scipy: "sos = scipy.signal.butter(8, 0.2, output='sos')" }
      Case.of("`sosfilt` of order 8, #{name}", { "a" => shape },
              dtype: "float64", locals: { sos: nil }, setup:, **rest,
              belay: "Belay::Signal.sosfilt(sos, a)", scipy: "scipy.signal.sosfilt(sos, a)")
    end

    # SciPy's own direct method is NumPy's, so it takes its best one by FFT.
    def self.convolve(taps, **rest)
      Case.of("`convolve`, 1e6 by #{taps} taps", { "a" => [10**6], "b" => [taps] },
              dtype: "float64", **rest,
              belay: "a.convolve(b)", numpy: "np.convolve(a, b)", scipy: "oaconvolve(a, b)")
    end
  end
end
