# frozen_string_literal: true

module Belay
  module Operations
    # Belay::FFT. The extension transforms one axis at a time.
    module Fourier
      extend Operations

      # | # Fourier transforms
      # | The discrete Fourier transform along an axis, which is first cut or padded with zeros to length `n`. `norm`
      # | says which direction is divided by `n`; `:ortho` divides each by its root. The result is `:complex64` for
      # | `:complex64` and for floats of up to 32 bits, and otherwise `:complex128`.
      # | @param n: Integer?; axis: Integer; norm: fft_norm
      # |   Belay::FFT.fft([1, 2, 3, 4]).real.to_a # => [10.0, -2.0, -2.0, -2.0]
      in_fft def fft(array, n = nil, axis: -1, norm: :backward) = Native.fft(array, n, axis, norm)

      # | The inverse of `fft`.
      # | @param n: Integer?; axis: Integer; norm: fft_norm
      # |   Belay::FFT.ifft([10, -2 + 2i, -2, -2 - 2i]).real.to_a # => [1.0, 2.0, 3.0, 4.0]
      in_fft def ifft(array, n = nil, axis: -1, norm: :backward) = Native.ifft(array, n, axis, norm)

      # | `fft` of a real array, at the `n / 2 + 1` frequencies that are not negative. The others mirror them.
      # | @param n: Integer?; axis: Integer; norm: fft_norm
      # |   Belay::FFT.rfft([0, 1, 0, -1]).abs.to_a # => [0.0, 2.0, 0.0]
      in_fft def rfft(array, n = nil, axis: -1, norm: :backward) = Native.rfft(array, n, axis, norm)

      # | The inverse of `rfft`, which is `n` real samples. By default `n` is even, so give it to get an odd length
      # | back.
      # | @param n: Integer?; axis: Integer; norm: fft_norm
      # |   Belay::FFT.irfft([10, -2 + 2i, -2]).to_a # => [1.0, 2.0, 3.0, 4.0]
      in_fft def irfft(array, n = nil, axis: -1, norm: :backward) = Native.irfft(array, n, axis, norm)

      # | `fft` along each of `axes`, to the lengths in `s`, where -1 keeps a length. Without `axes` it takes the last
      # | `s.size` axes, or all of them.
      # | @param s: Array[Integer]?; axes: Array[Integer]?; norm: fft_norm
      # |   Belay::FFT.fftn(Belay.ones(2, 2, 2))[0, 0].real.to_a # => [8.0, 0.0]
      in_fft def fftn(array, s = nil, axes: nil, norm: :backward) = along_each(:fft, array, s, axes, norm)

      # | The inverse of `fftn`.
      # | @param s: Array[Integer]?; axes: Array[Integer]?; norm: fft_norm
      # |   Belay::FFT.ifftn(Belay.ones(2, 2, 2))[0, 0].real.to_a # => [1.0, 0.0]
      in_fft def ifftn(array, s = nil, axes: nil, norm: :backward) = along_each(:ifft, array, s, axes, norm)

      # | `fftn`, by default along the last two axes.
      # | @param s: Array[Integer]?; axes: Array[Integer]; norm: fft_norm
      # |   Belay::FFT.fft2([[1, 2], [3, 4]]).real.to_a # => [[10.0, -2.0], [-4.0, 0.0]]
      in_fft def fft2(array, s = nil, axes: [-2, -1], norm: :backward) = fftn(array, s, axes:, norm:)

      # | The inverse of `fft2`.
      # | @param s: Array[Integer]?; axes: Array[Integer]; norm: fft_norm
      # |   Belay::FFT.ifft2([[10, -2], [-4, 0]]).real.to_a # => [[1.0, 2.0], [3.0, 4.0]]
      in_fft def ifft2(array, s = nil, axes: [-2, -1], norm: :backward) = ifftn(array, s, axes:, norm:)

      # | `fftn` of a real array, with `rfft` along the last of `axes`.
      # | @param s: Array[Integer]?; axes: Array[Integer]?; norm: fft_norm
      # |   Belay::FFT.rfftn(Belay.ones(3, 8)).shape # => [3, 5]
      in_fft def rfftn(array, s = nil, axes: nil, norm: :backward)
        *others, last = steps(array = ndarray(array), s, axes, least: 1)
        transform(:fft, Native.rfft(array, *last, norm), others.reverse, norm)
      end

      # | The inverse of `rfftn`. `s` gives the lengths of the result, and is needed if the last is odd.
      # | @param s: Array[Integer]?; axes: Array[Integer]?; norm: fft_norm
      # |   Belay::FFT.irfftn([[10, -2], [-4, 0]]).to_a # => [[1.0, 2.0], [3.0, 4.0]]
      in_fft def irfftn(array, s = nil, axes: nil, norm: :backward)
        *others, (length, axis) = steps(array = ndarray(array), s, axes, least: 1)
        Native.irfft(transform(:ifft, array, others, norm), (length unless nil.equal?(s)), axis, norm)
      end

      # | The frequency of each element of `fft`'s result, for `n` samples that are `d` apart.
      # | @param d: Numeric
      # |   Belay::FFT.fftfreq(4, d: 0.25).to_a # => [0.0, 1.0, -2.0, -1.0]
      in_fft def fftfreq(n, d = 1, dtype: nil, device: nil)
        n = positive(n, "n")
        bins = Belay.arange(n, device:)
        frequencies(Belay.where(bins.lt(n - (n / 2)), bins, bins - n), n, d, dtype)
      end

      # | The frequency of each element of `rfft`'s result, for `n` samples that are `d` apart.
      # | @param d: Numeric
      # |   Belay::FFT.rfftfreq(4, d: 0.25).to_a # => [0.0, 1.0, 2.0]
      in_fft def rfftfreq(n, d = 1, dtype: nil, device: nil)
        n = positive(n, "n")
        frequencies(Belay.arange((n / 2) + 1, device:), n, d, dtype)
      end

      # | Rolls a spectrum so that frequency 0 is in the middle of each of `axes`, which by default are all.
      # | @param axes: axes?
      # |   Belay::FFT.fftshift([0, 1, 2, -2, -1]).to_a # => [-2, -1, 0, 1, 2]
      in_fft def fftshift(array, axes = nil) = rolled(ndarray(array), axes, 1)

      # | The inverse of `fftshift`.
      # | @param axes: axes?
      # |   Belay::FFT.ifftshift([-2, -1, 0, 1, 2]).to_a # => [0, 1, 2, -2, -1]
      in_fft def ifftshift(array, axes = nil) = rolled(ndarray(array), axes, -1)

      # The dtype of new floats.
      def new_float(dtype)
        dtype = Belay.zeros(0, dtype:, device: :cpu).dtype
        dtype.match?(/float/) ? dtype : raise(DTypeError, "dtype must be a float, not #{dtype}")
      end

      private

      def along_each(name, array, lengths, axes, norm)
        steps = steps(array = ndarray(array), lengths, axes, least: 0)
        steps.empty? ? array.dup : transform(name, array, steps.reverse, norm)
      end

      def transform(name, array, steps, norm)
        steps.reduce(array) { |result, step| Native.public_send(name, result, *step, norm) }
      end

      # The length and the axis of each transform.
      def steps(array, lengths, axes, least:)
        axes = [*-(nil.equal?(lengths) ? array.ndim : integers(lengths, "s").size)..-1] if nil.equal?(axes)
        raise ArgumentError, "a real transform needs at least one axis" if integers(axes, "axes").size < least

        axes.zip(lengths_for(axes, lengths)).map do |axis, length|
          whole = array.shape[axis_in(array.ndim, axis)]
          [length == -1 ? whole : length, axis]
        end
      end

      def lengths_for(axes, lengths)
        return [-1] * axes.size if nil.equal?(lengths)
        return lengths if integers(lengths, "s").size == axes.size

        raise ArgumentError, "s has #{lengths.size} lengths for #{axes.size} axes"
      end

      def integers(values, what)
        (values in Array) ? values.map { integer(_1, "each of #{what}") } : wrong_type(what, "an Array", values)
      end

      def frequencies(bins, count, spacing, dtype)
        raise ArgumentError, "d cannot be 0" if (spacing = float(spacing, "d")) == 0

        (bins * (1.0 / (count * spacing))).astype(new_float(dtype))
      end

      def rolled(array, axes, direction)
        axes = [axes] if axes in Integer
        axes = nil.equal?(axes) ? [*0...array.ndim] : integers(axes, "axes")
        array.roll(axes.map { direction * (array.shape[axis_in(array.ndim, _1)] / 2) }, axis: axes)
      end
    end
  end
end
