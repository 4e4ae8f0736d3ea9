# frozen_string_literal: true

# Belay::FFT and Belay::Signal.
module Differential
  # Signals, and the arguments that describe filters and segments.
  class Dice
    def samples(shape) = array(shape, chance(0.2) ? pick(:complex64, :complex128) : any_dtype, kind: :finite)
    def fft_norm = some(norm: mistake? ? :none : pick(:backward, :ortho, :forward))
    def fft_length = mistake? ? 0 : pick(int(1..9), int(1..70))
    def cutoffs(count, nyquist) = Array.new(count) { real(0.03..(mistake? ? 1.5 : 0.97)) * nyquist }.sort

    def window_name
      pick(*%i[boxcar hann hamming blackman blackmanharris nuttall flattop bartlett], [:kaiser, real(0.0..40.0)],
           [:tukey, pick(0, 1, real(0.0..1.0))], [:gaussian, real(0.5..9.0)])
    end

    # The roots of a denominator with these coefficients are within the unit circle.
    def denominator(count) = [pick(1.0, 1.0, -2.0), *Array.new(count - 1) { real(-0.9..0.9) / count }]

    def coefficients(rows)
      return rows if chance(0.4)

      shape = rows.first.is_a?(Array) ? [rows.size, rows.first.size] : [rows.size]
      Input.new(dtype: pick(:float64, :float64, :float32), shape:, order: [*0...shape.size], steps: shape.map { 1 },
                skipped: 0, values: rows.flatten)
    end

    # A signal and the keywords of a filter.
    def filtering(order, sections = nil)
      shape = Array.new(pick(1, 1, 2, 2, 3)) { pick(1, 2, 3, 9) }
      axis = int(-shape.size...shape.size)
      state = [*sections, *shape.dup.tap { _1[axis] = mistake? ? order + 2 : order }]
      shape[axis] = pick(int(1..9), int(1..40), shape.size < 3 ? int(200..600) : 5)
      [samples(shape), { axis:, **some(zi: array(state, :float64, kind: :finite)) }]
    end

    def segmenting(shape, axis)
      nperseg = int(4..shape[axis])
      window = pick(window_name, window_name, array([nperseg], :float64) { real(0.5..2.0) })
      { axis:, nperseg:, **some(fs: real(0.5..100.0), window:, noverlap: int(0..(mistake? ? 200 : nperseg - 1)),
                                nfft: nperseg + int(0..5), detrend: pick(:constant, :linear, false),
                                return_onesided: chance(0.5)) }
    end
  end

  GENERATORS["correlate"] = GENERATORS.fetch("convolve")

  generator(%w[fft ifft rfft irfft]) do
    x = samples(solid_shape(most: 5000).map { [_1, 1].max })
    call(x, **some(n: fft_length, axis: axis_of(x)), **fft_norm)
  end

  generator(%w[fft2 ifft2 fftn ifftn rfftn irfftn]) do |name|
    x = samples(Array.new(int(2..3)) { pick(1, 2, 3, 4, 7, 12) })
    axes = axis_list(x.ndim, int(1..x.ndim))
    s = axes.map { chance(0.2) ? -1 : int(1..9) }
    call(x, **pick({}, { axes: }, { s:, axes: }, name.end_with?("n") ? { s: } : {}), **fft_norm)
  end

  generator(%w[fftfreq rfftfreq]) { call(fft_length, **some(d: pick(2, real(0.001..3.0)))) }

  generator(%w[fftshift ifftshift]) do
    x = array(any_shape(int(1..3), most: 2000))
    call(x, **some(axes: pick(axis_of(x), axis_list(x.ndim, int(1..x.ndim)))))
  end

  generator("lfilter") do
    b = Array.new(pick(1, 2, 3, 4, 5, 9, 40)) { real(-1.0..1.0) }
    a = denominator(pick(1, 1, 2, 3, 4, 5, 8))
    x, options = filtering([a.size, b.size].max - 1)
    call(coefficients(b), coefficients(a), x, **options)
  end

  generator("sosfilt") do
    sos = Array.new(int(1..7)) { [1.0, real(-0.5..0.5), real(-0.5..0.5), 1.0, *denominator(3).drop(1)] }
    x, options = filtering(2, sos.size)
    call(coefficients(sos), x, **options)
  end

  generator("butter") do
    btype = pick(:lowpass, :highpass, :bandpass, :bandstop, :low, :high)
    rate = some(fs: real(1.0..500.0))
    edges = cutoffs(btype.start_with?("band") == mistake? ? 1 : 2, rate.fetch(:fs, 2) / 2.0)
    call(int(1..9), edges.one? ? edges.first : edges, btype:, **rate, **some(output: :sos))
  end

  generator("firwin") do
    rate = some(fs: real(1.0..500.0))
    edges = cutoffs(pick(1, 1, 2, 2, 3, 4), rate.fetch(:fs, 2) / 2.0)
    pass_zero = pick(true, false, false, pick(:lowpass, :highpass, :bandpass, :bandstop))
    call(pick(int(9..80), (2 * int(4..40)) + 1), edges.one? ? edges.first : edges, **rate,
         **some(window: window_name, pass_zero:, scale: chance(0.5)))
  end

  generator("window") { call(mistake? ? :kaiser : window_name, fft_length, **some(fftbins: chance(0.5))) }

  generator(%w[stft welch]) do |name|
    shape = Array.new(pick(1, 1, 2, 3)) { int(1..3) }
    axis = int(-shape.size...shape.size)
    shape[axis] = int(4..90)
    own = { scaling: pick(:density, :spectrum), average: pick(:mean, :median) }
    if name == "stft"
      own = { scaling: pick(:psd, :spectrum), boundary: pick(nil, :zeros, :constant, :even, :odd), padded: false }
    end
    call(samples(shape), **segmenting(shape, axis), **some(**own))
  end
end
