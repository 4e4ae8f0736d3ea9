# frozen_string_literal: true

# Fourier transforms, filters and spectra.
module GradientTable
  no_gradient :fftfreq, :rfftfreq, :butter, :firwin, :window

  parts = ->(values) { Belay.stack([values.real, values.imag]) }

  %i[full same valid].product([[[5], [3]], [[2], [6]]]) { |mode, shapes| row(:correlate, *shapes, mode:) }
  row :convolve, [40], [3]
  %i[convolve correlate].each do |name|
    row(name, [4], [4], [3], [3]) { |a, b, c, d| parts[Belay.invoke(name, a + (b * 1i), c + (d * 1i))] }
  end

  [{}, { n: 5, norm: :ortho }, { n: 2, axis: 0, norm: :forward }].each do |options|
    %i[fft ifft irfft].each do |name|
      row(name, [3, 4], [3, 4]) { |x, y| parts[Belay.invoke(name, x + (y * 1i), **options)].astype(x.dtype) }
    end
    %i[fft rfft].each { |name| row(name, [3, 4]) { |x| parts[Belay.invoke(name, x, **options)] } }
  end
  %i[fft2 ifft2 fftn ifftn rfftn irfftn].each { |name| row(name, [2, 3]) { |x| parts[Belay.invoke(name, x, [3, 4])] } }
  %i[fftshift ifftshift].each { |name| row name, [2, 3] }

  stable = ->(a) { (a * 0.1) + Belay.array([1.5, *[0] * (a.size - 1)], dtype: a.dtype, device: a.device) }
  [[3, 3], [4, 2], [1, 3], [3, 1], [1, 1]].each do |nb, na|
    row(:lfilter, [nb], [na], [2, 5]) { |b, a, x| Belay::Signal.lfilter(b, stable[a], x) }
    row(:lfilter, [nb], [na], [2, 3], [[nb, na].max - 1, 3]) do |b, a, x, zi|
      Belay::Signal.lfilter(b, stable[a], x, axis: 0, zi:)
    end
  end
  row(:lfilter, [4], [4]) { |x, y| parts[Belay::Signal.lfilter([1, 2], [1, 0.5], x + (y * 1i))] }
  row(:sosfilt, [3, 6], [2, 5], [3, 2, 2]) do |sos, x, zi|
    Belay::Signal.sosfilt((sos * [0.25, 0.25, 0.25, 0, 0.25, 0.25]) + [1, 0, 0, 1, 0, 0], x, zi:)
  end
  row(:stft, [2, 9]) { |x| parts[Belay::Signal.stft(x, nperseg: 4, boundary: :odd).last] }
  row(:welch, [11]) { |x| Belay::Signal.welch(x, nperseg: 4, detrend: :linear).last }
  row(:welch, [11], [3], range: 0.5..2.0) { |x, window| Belay::Signal.welch(x, window:, average: :median).last }
end
