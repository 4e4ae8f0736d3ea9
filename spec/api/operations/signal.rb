# frozen_string_literal: true

# Fourier transforms, filters and spectra.
module OperationTable
  complex = ->(*pairs) { pairs.map { |real, imag| Complex(real.to_f, imag.to_f) } }

  computes(:correlate, [1, 1, 2], :int64) { [array([1, 2, 3, 5]), array([-1, 1])] }
  computes(:correlate, [0.5, 2.0, 3.5, 3.0, 0.0], :float32, mode: :full) { [array([1.0, 2, 3]), [0, 1, 0.5]] }
  computes(:correlate, [11, 8, 5, 2], mode: :same) { [array([1, 2]), array([1, 2, 3, 4])] }
  computes(:correlate, complex[[2, -1]], :complex128) { [array([1, 2i], :complex128), array([1i, 1i], :complex128)] }
  computes(:convolve, complex[[0, 1], [-2, 1], [-2, 0]], :complex64) { [array([1, 2i]), array([1i, 1i])] }

  computes(:fft, complex[[10, 1], [-2, 3], [-2, 1], [-2, -1]], :complex64) { array([1 + 1i, 2, 3, 4]) }
  computes(:fft, [complex[[4], [6]], complex[[-2], [-2]]], :complex128, axis: 0) { array([[1, 2], [3, 4]]) }
  computes(:fft, complex[[1.5], [-0.5]], :complex64, n: 2, norm: :forward) { array([1, 2, 9], :float16) }
  computes(:ifft, complex[[1, 1], [2, 1]], :complex64) { array([3 + 2i, -1]) }
  computes(:rfft, complex[[6], [-2, -2], [2]], :complex64, n: 4) { array([1.0, 2, 3]) }
  computes(:irfft, [1.0, 2.0, 3.0, 4.0], :float32) { array([10 + 5i, -2 + 2i, -2 - 7i]) }
  computes(:irfft, about([2, 2, 2]), :float64, n: 3) { array([6]) }
  %i[fft2 fftn rfftn].each do |name|
    computes(name, [complex[[10], [-2]], complex[[-4], [0]]], :complex64) { array([[1.0, 2], [3, 4]]) }
  end
  %i[ifft2 ifftn].each do |name|
    computes(name, [complex[[1], [2]], complex[[3], [4]]], :complex64) { array([[10.0, -2], [-4, 0]]) }
  end
  computes(:irfftn, [[1.0, 2.0], [3.0, 4.0]], :float32) { array([[10.0, -2], [-4, 0]]) }
  computes(:fftfreq, [0.0, 1.0, -2.0, -1.0], :float64, d: 0.25) { [4] }
  computes(:rfftfreq, [0.0, 0.25, 0.5], :float32, dtype: :float32) { [4] }
  computes(:fftshift, [[5, 3, 4], [2, 0, 1]], :int64) { grid }
  computes(:ifftshift, [[1, 2, 0], [4, 5, 3]], axes: 1) { grid }

  computes(:lfilter, [8.0, 4.0, 2.0, 5.0], :float32) { [[2], [2, -1], array([8.0, 0, 0, 4])] }
  computes(:lfilter, [[0.0, 1.0, 2.0], [3.0, 3.0, 3.0]], :float64, axis: 0) { [array([1, -1]), [1], grid] }
  lists(:lfilter, [[6.0, 4.0], [4.0]], :float64, zi: [5]) { [[1, 2], [1], doubles(1, 2)] }
  computes(:sosfilt, [1.0, 2.5, 2.25], :float32) { [[[1, 1, 0, 1, -0.5, 0], [1, 1, 0, 1, 0, 0]], array([1.0, 0, 0])] }
  lists(:sosfilt, [[10.0, 3.0], [[2.0, 0.0]]], zi: [[9, 0]]) { [[[1, 1, 0, 1, 0, 0]], doubles(1, 2)] }
  lists(:butter, [about([0.25, 0.25]), about([1, -0.5])], :float64) { [1, Math.atan(1 / 3.0) * 2 / Math::PI] }
  computes(:butter, about([[0.75, -0.75, 0, 1, -0.5, 0]]), :float64, btype: :highpass, fs: Math::PI, output: :sos) do
    [1, Math.atan(1 / 3.0)]
  end
  computes(:firwin, about([1 / Math::PI, 0.5, 1 / Math::PI]), :float64, window: :boxcar, scale: false) { [3, 0.5] }
  computes(:window, [0.0, 0.5, 1.0, 0.5], :float64) { [:bartlett, 4] }
  computes(:window, about([0.08, 1, 0.08]), :float32, fftbins: false, dtype: :float32) { [:hamming, 3] }
  lists(:stft, [[0.0, 1.0], [0.5, 1.5], [complex[[2], [3]], complex[[-1], [-2]]]],
        fs: 2, window: :boxcar, nperseg: 2, noverlap: 0, boundary: nil) { array([1.0, 3, 1, 5]) }
  lists(:welch, [[0.0, 1.0, 2.0], [0.0, 0.0, 1.0]], fs: 4, window: :boxcar, nperseg: 4) { array([1.0, -1] * 4) }
end
