# frozen_string_literal: true

module Belay
  module Operations
    # Cuts a signal into overlapping segments, and transforms each through a window.
    class Segments
      include Arguments

      DEFAULT_LENGTH = 256
      NARROW = %i[bool int8 uint8 int16 uint16 float16 bfloat16 float32 complex64].freeze

      # The signal has time on its last axis, and is floating or complex.
      attr_reader :signal, :axis, :length, :step, :nfft

      def initialize(signal, axis:, window:, nperseg:, noverlap:, nfft:, return_onesided:)
        @axis = axis_in(signal.ndim, axis)
        @dtype = NARROW.include?(signal.dtype) ? :float32 : :float64
        is_complex = signal.dtype.start_with?("complex")
        @signal = cast(signal, is_complex ? signal.dtype : @dtype).moveaxis(@axis, -1)
        @onesided = flag(return_onesided, "return_onesided") && !is_complex
        @window = window_of(window, nperseg && positive(nperseg, "nperseg"))
        @length = @window.size
        space(noverlap, nfft)
      end

      def onesided? = @onesided

      def frequencies(rate)
        FFT.public_send(onesided? ? :rfftfreq : :fftfreq, nfft, 1 / rate, dtype: :float64, device: signal.device)
      end

      # Those of the segments' middles.
      def times(count, rate, extended:)
        ((Belay.arange(count, dtype: :float64, device: signal.device) * step) + (extended ? 0 : length / 2.0)) / rate
      end

      # The last two axes are of segments and of frequencies. With a sampling rate, the squares are densities.
      def spectra(samples, detrend:, rate:)
        segments = detrended(samples.sliding_window(length, axis: -1)[:rest, (0..).step(step), true], detrend)
        window = @window / (rate ? (@window.square.sum * rate).sqrt : @window.sum.abs)
        FFT.public_send(onesided? ? :rfft : :fft, segments * window.astype(@dtype), nfft)
      end

      # The signal, with half a segment more at each end.
      def extended(boundary)
        mode = { zeros: :constant, constant: :edge, even: :reflect, odd: :reflect }.fetch(boundary)
        padded = pad(signal, length / 2, length / 2, mode)
        boundary == :odd ? (pad(signal, length / 2, length / 2, :edge) * 2) - padded : padded
      end

      # The samples, with zeros to the end of the last segment.
      def completed(samples) = pad(samples, 0, (length - samples.shape.last) % step, :constant)

      private

      def pad(samples, before, after, mode) = samples.pad([*[[0, 0]] * (samples.ndim - 1), [before, after]], mode:)

      def space(noverlap, nfft)
        @step = @length - (nil.equal?(noverlap) ? @length / 2 : natural(noverlap, "noverlap"))
        @nfft = nil.equal?(nfft) ? @length : integer(nfft, "nfft")
        raise ArgumentError, "noverlap must be less than nperseg, #{@length}, not #{noverlap}" if @step < 1
        raise ArgumentError, "nfft must be at least nperseg, #{@length}, not #{nfft}" if @nfft < @length
      end

      def window_of(window, nperseg)
        available = signal.shape.last
        raise ShapeError, "the signal has no samples on axis #{axis}" if available == 0
        return given_window(window, nperseg, available) if window in NDArray | Array[Numeric, *]

        Signal.window(window, [nperseg || DEFAULT_LENGTH, available].min, dtype: :float64, device: signal.device)
      end

      def given_window(window, nperseg, available)
        window = Belay.array(window, dtype: :float64) if window in Array
        unless window.ndim == 1 && (1..available).cover?(window.size) && [nil, window.size].include?(nperseg)
          raise ShapeError, "a window must be a vector of #{nperseg || "1 to #{available}"} values that is no longer " \
                            "than the signal, not of shape #{window.shape}"
        end

        window.to(signal.device).astype(:float64)
      end

      def detrended(segments, kind)
        return segments if kind in nil | false

        centred = segments - segments.mean(axis: -1, keepdims: true)
        return centred if one_of(kind, "detrend", %i[constant linear]) == :constant || length == 1

        ramp = Belay.arange(length, dtype: @dtype, device: signal.device) - ((length - 1) / 2.0)
        centred - ((centred * ramp).sum(axis: -1, keepdims: true) / ramp.square.sum * ramp)
      end
    end
  end
end
