# frozen_string_literal: true

require_relative "fourier"
require_relative "signal/segments"
require_relative "signal/windows"

module Belay
  module Operations
    # Windows, and the spectra of a signal's segments.
    module Spectra
      extend Operations

      # | # Signals
      # | A window of `n` points: `:boxcar`, `:hann`, `:hamming`, `:blackman`, `:blackmanharris`, `:nuttall`,
      # | `:flattop`, `:bartlett`, `[:kaiser, beta]`, `[:tukey, alpha]` or `[:gaussian, std]`. It is periodic, as
      # | spectra need. `fftbins: false` makes it symmetric, as filters need.
      # | @param name: window; fftbins: bool
      # |   Belay::Signal.window(:bartlett, 4).to_a # => [0.0, 0.5, 1.0, 0.5]
      in_signal def window(name, n, fftbins: true, dtype: nil, device: nil)
        n = positive(n, "n")
        span = n - (flag(fftbins, "fftbins") ? 0 : 1)
        Windows.values(name, n, span, device).astype(Fourier.new_float(dtype))
      end

      # | The short-time Fourier transform, as `[frequencies, times, spectra]`. The spectra have the frequencies on
      # | `axis`, and the times on a new last axis. Segments have `nperseg` samples, 256 by default but no more than `x`
      # | has. They overlap by `noverlap`, half by default, and are padded to `nfft`. `window` is as for `window`, or
      # | the values themselves. `boundary` extends each end by half a segment, unless it is `nil`. `padded` completes
      # | the last segment.
      # | @param x: operand; fs: Numeric; window: window | operand; nperseg: Integer?
      # | @param noverlap: Integer?; nfft: Integer?
      # | @param detrend: :constant | :linear | false | nil; return_onesided: bool; padded: bool; axis: Integer
      # | @param boundary: :zeros | :constant | :even | :odd | nil; scaling: :spectrum | :psd
      # | @return [NDArray, NDArray, NDArray]
      # |   Belay::Signal.stft(Belay.ones(1000), fs: 100, nperseg: 50).map(&:shape) # => [[26], [41], [26, 41]]
      in_signal def stft(x, fs = 1, window: :hann, nperseg: nil, noverlap: nil, nfft: nil, detrend: false,
                         return_onesided: true, boundary: :zeros, padded: true, axis: -1, scaling: :spectrum)
        rate = sampling_rate(fs)
        cut = Segments.new(ndarray(x), axis:, window:, nperseg:, noverlap:, nfft:, return_onesided:)
        boundary = one_of(boundary, "boundary", %i[zeros constant even odd]) unless nil.equal?(boundary)
        samples = boundary ? cut.extended(boundary) : cut.signal
        samples = cut.completed(samples) if flag(padded, "padded")
        spectra = cut.spectra(samples, detrend:, rate: (rate if one_of(scaling, "scaling", %i[spectrum psd]) == :psd))
        times = cut.times(spectra.shape[-2], rate, extended: !boundary.nil?)
        [cut.frequencies(rate), times, spectra.moveaxis(-1, cut.axis)]
      end

      # | The power spectral density by Welch's method, as `[frequencies, power]`. It is the average over segments,
      # | which are as for `stft`. `scaling: :spectrum` gives each frequency's power in place of its density.
      # | @param x: operand; fs: Numeric; window: window | operand; nperseg: Integer?
      # | @param noverlap: Integer?; nfft: Integer?
      # | @param detrend: :constant | :linear | false | nil; return_onesided: bool; scaling: :density | :spectrum
      # | @param axis: Integer; average: :mean | :median
      # | @return [NDArray, NDArray]
      # |   Belay::Signal.welch([1, -1] * 8, fs: 4, window: :boxcar, nperseg: 4).last.to_a # => [0.0, 0.0, 1.0]
      in_signal def welch(x, fs = 1, window: :hann, nperseg: nil, noverlap: nil, nfft: nil, detrend: :constant,
                          return_onesided: true, scaling: :density, axis: -1, average: :mean)
        rate = sampling_rate(fs)
        cut = Segments.new(ndarray(x), axis:, window:, nperseg:, noverlap:, nfft:, return_onesided:)
        is_density = one_of(scaling, "scaling", %i[density spectrum]) == :density
        spectra = cut.spectra(cut.signal, detrend:, rate: (rate if is_density))
        power = averaged(spectra.real.square + spectra.imag.square, one_of(average, "average", %i[mean median]))
        [cut.frequencies(rate), (cut.onesided? ? with_mirror_images(power, cut.nfft) : power).moveaxis(-1, cut.axis)]
      end

      def sampling_rate(value)
        rate = float(value, "fs")
        rate.positive? && rate.finite? ? rate : raise(ArgumentError, "fs must be positive and finite, not #{value}")
      end

      private

      def averaged(power, average)
        return power.mean(axis: -2) if average == :mean

        # The median of such powers is below their mean by this factor.
        evens = Belay.arange(2, power.shape[-2], 2, dtype: :float64, device: power.device)
        power.median(axis: -2) / (1 - (evens * (evens + 1)).reciprocal.sum).astype(power.dtype)
      end

      def with_mirror_images(power, nfft)
        bins = Belay.arange(power.shape.last, device: power.device)
        Belay.where((bins * 2 % nfft).eq(0), power, power * 2)
      end
    end
  end
end
