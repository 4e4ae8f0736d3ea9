# frozen_string_literal: true

require_relative "signal/butterworth"
require_relative "spectra"

module Belay
  module Operations
    # Designing filters, and running them.
    module Filters
      extend Operations

      BANDS = %i[lowpass highpass bandpass bandstop].freeze
      SHORT_NAMES = %i[low high band stop].zip(BANDS).to_h.freeze

      # | # Signals
      # | Filters `x` along an axis, by the filter whose numerator is `b` and whose denominator is `a`. With `zi:` it
      # | starts from that state, and gives the final state too. The state has the shape of `x`, except that its length
      # | on `axis` is the filter's order. The arithmetic and the state are `:float64`.
      # | @param x: operand; axis: Integer; zi: operand?
      # | @return [NDArray, NDArray] if zi: operand
      # |   Belay::Signal.lfilter([1], [1, -0.5], [8, 0, 0, 4]).to_a # => [8.0, 4.0, 2.0, 5.0]
      in_signal def lfilter(b, a, x, axis: -1, zi: nil) = Native.lfilter(b, a, x, axis, zi)

      # | As `lfilter`, by a cascade of second-order sections, which stays accurate at high orders. A row of `sos` is
      # | `[b0, b1, b2, 1, a1, a2]`. The state has an axis of sections, and then the shape of `x` with length 2 on
      # | `axis`.
      # | @param sos: operand; x: operand; axis: Integer; zi: operand?
      # | @return [NDArray, NDArray] if zi: operand
      # |   y, state = Belay::Signal.sosfilt([[1, 1, 0, 1, 0, 0]], [1, 2], zi: [[9, 0]])
      # |   [y.to_a, state.to_a] # => [[10.0, 3.0], [[2.0, 0.0]]]
      in_signal def sosfilt(sos, x, axis: -1, zi: nil) = Native.sosfilt(sos, x, axis, zi)

      # | Designs a digital Butterworth filter of order 1 to 100, in `:float64`. `cutoff` is one frequency, or the two
      # | edges of a band. It is in the units of the sampling rate `fs`, so by default 1 is the Nyquist frequency. The
      # | result is `[b, a]` for `lfilter`, or with `output: :sos` the sections for `sosfilt`.
      # | @param order: Integer; cutoff: Numeric | Array[Numeric]; btype: :lowpass | :highpass | :bandpass | :bandstop
      # | @param output: :ba | :sos; fs: Numeric
      # | @return [NDArray, NDArray]
      # | @return NDArray if output: :sos
      # |   Belay::Signal.butter(4, [5, 40], btype: :bandpass, fs: 250, output: :sos).shape # => [4, 6]
      in_signal def butter(order, cutoff, btype = :lowpass, output: :ba, fs: 2, device: nil)
        order = integer(order, "order")
        raise ArgumentError, "order must be from 1 to 100, not #{order}" unless (1..100).cover?(order)

        band = one_of(SHORT_NAMES.fetch(symbol(btype, "btype"), btype), "btype", BANDS)
        edges = edges(cutoff, fs).tap { check_count(_1, band, 2..2) }
        design = Butterworth.new(order, band, edges)
        return Belay.array(design.sections, dtype: :float64, device:) if one_of(output, "output", %i[ba sos]) == :sos

        design.polynomials.map { Belay.array(_1, dtype: :float64, device:) }
      end

      # | Designs a filter of `numtaps` coefficients and no feedback, by the window method, in `:float64`. The
      # | frequencies in `cutoff` are as for `butter`, and part the bands that pass from those that do not. `pass_zero`
      # | says whether the first band passes, or names the kind of filter. With `scale`, the first band that passes has
      # | a gain of 1.
      # | @param numtaps: Integer; cutoff: Numeric | Array[Numeric]; window: window; scale: bool; fs: Numeric
      # | @param pass_zero: bool | :lowpass | :highpass | :bandpass | :bandstop
      # |   Belay::Signal.firwin(2, 0.5).to_a # => [0.5, 0.5]
      in_signal def firwin(numtaps, cutoff, window: :hamming, pass_zero: true, scale: true, fs: 2, device: nil)
        bands = passbands(edges(cutoff, fs), pass_zero)
        if (numtaps = positive(numtaps, "numtaps")).even? && bands.last.last == 1
          raise ArgumentError, "a filter that passes the Nyquist frequency needs an odd numtaps, not #{numtaps}"
        end

        phases = (Belay.arange(numtaps, dtype: :float64, device:) - ((numtaps - 1) / 2.0)) * Math::PI
        ideal = bands.sum { |from, to| ideal_lowpass(phases, to) - ideal_lowpass(phases, from) }
        taps = ideal * Signal.window(window, numtaps, fftbins: false, dtype: :float64, device:)
        flag(scale, "scale") ? taps / (taps * (phases * centre(*bands.first)).cos).sum : taps
      end

      private

      # As fractions of the Nyquist frequency.
      def edges(cutoff, rate)
        nyquist = Spectra.sampling_rate(rate) / 2
        edges = ((cutoff in Array) ? cutoff : [cutoff]).map { float(_1, "cutoff") }
        return edges.map { _1 / nyquist } if edges.any? && [0, *edges, nyquist].each_cons(2).all? { |a, b| a < b }

        raise ArgumentError, "cutoff must rise, and lie between 0 and fs / 2 = #{nyquist}, unlike #{edges}"
      end

      def check_count(edges, band, for_band)
        counts = band.start_with?("band") ? for_band : 1..1
        return if counts.cover?(edges.size)

        wanted = counts.begin == 1 ? "one cutoff" : "two cutoffs"
        raise ArgumentError, "a #{band} filter needs #{wanted}, not #{edges.size}"
      end

      def passbands(edges, pass_zero)
        unless pass_zero in true | false
          band = one_of(pass_zero, "pass_zero", BANDS).tap { check_count(edges, _1, 2..) }
          pass_zero = %i[lowpass bandstop].include?(band)
        end
        [*(0 if pass_zero), *edges].each_slice(2).map { |from, to| [from, to || 1] }
      end

      def ideal_lowpass(phases, edge) = Belay.where(phases.eq(0), edge, (phases * edge).sin / phases)

      def centre(from, to)
        return 0 if from == 0

        to == 1 ? 1 : (from + to) / 2
      end
    end
  end
end
