# frozen_string_literal: true

require_relative "gradients_helper"

RSpec.describe "Gradients of complex arrays", :unchecked do
  include ApiHelper
  include FiniteDifferences

  # One in each quadrant, and one on each axis but off the branch cuts.
  points = [[0.3 + 0.8i, -1.2 + 0.4i, 0.6i], [-0.7 - 1.5i, 1.4 - 0.2i, 0.5]]
  mask = [[true, false, true], [false, true, true]]

  def loss_of(result) = (result * weights(result) * (0.8 - 0.6i)).real.sum

  def slopes(z, &function)
    Array.new(z.size) do |at|
      [1, 1i].sum do |direction|
        above, below = [1e-6, -1e-6].map { loss_of(function.call(*nudged([z], 0, at, _1 * direction))).item }
        direction * (above - below) / 2e-6
      end
    end
  end

  unary = %i[
    negative abs sign square reciprocal sqrt rsqrt exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh cosh
    tanh asinh atanh real imag conj angle nan_to_num sum nansum mean nanmean prod var std nanvar cumsum cumprod diff T
    flip tril
  ]
  functions = unary.to_h { |name| [name, ->(z) { z.public_send(name) }] }.merge(
    acosh: ->(z) { (z + 0.1i).acosh },
    arithmetic: ->(z) { ((z * z[0]) - (2i / z) + (z[1] / z.conj)) * z.abs },
    powers: ->(z) { (z**3) + (z**-2) + (z**(0.3 + 1i)) + (2**z) + (z**z[1]) },
    where: ->(z) { Belay.where(mask, z, z.imag) },
    "prod along an axis": ->(z) { z.prod(axis: 0, keepdims: true) },
    "cumprod over a zero": ->(z) { (z - points[0][1]).cumprod(axis: 1) },
    matmul: ->(z) { z.matmul(z.T.conj) },
    "matmul of batches and vectors": ->(z) { Belay.stack([z, z * z]).matmul(z[0]) },
    "matmul with real factors": ->(z) { z.real.matmul(z.T) + z.matmul(z.imag.T) },
    "dot and outer": ->(z) { z[0].outer(z[1]) * z[0].dot(z[1]) },
    joins: ->(z) { Belay.concatenate([z, z.abs, z[0..0]]).pad(1, value: 1i) },
    gathers: ->(z) { z.take([2, 0, 2], axis: 1) + z[[1, 1], [0, 0]].sum + z[mask].sum },
    writes: ->(z) { z.dup.tap { _1[0] = z[1].exp }.tap { _1[mask] = z[0, 1..1] }.multiply!(z) },
    scatter_add!: ->(z) { z.dup.scatter_add!([1, 1], z * z, axis: 0) }
  )

  functions.each do |name, function|
    it "is dL/dre + i dL/dim through #{name}" do
      z = array(points, :complex128)
      expected = Belay.with_device(:cpu) { Belay.array(slopes(z.to(:cpu), &function)).reshape(z.shape) }
      expect_close(gradients_of(z) { loss_of(function.call(_1)) }.to(:cpu), expected)
    end
  end

  gives([Complex(6.0, 8.0)], :complex64) { gradients_of(array([3 + 4i], :complex64)) { _1.astype(:complex128).abs**2 } }
  gives([-2.0], :float16) { gradients_of(array([3], :float16)) { (_1 * (1 - 2i)).imag } }
  gives([Complex(0.0, 0.0)] * 2) { gradients_of(array([0i, 0i])) { _1[0..0].abs + _1[1..].angle } }
  gives([Complex(0.0, -1.0)]) { leaf([1], :complex128).tap { |z| Belay.record { z * 1i }.backward(1) }.grad }
  refuses(Belay::GradientError, /real loss or a seed/) { gradients_of(array([1i])) { _1 * 2 } }

  it "replays in a compiled block" do
    z = leaf(points, :complex128)
    step = Belay.compile { |x| Belay.record { (z.matmul(x).exp * 1i).abs.sum }.backward.then { z.grad.dup } }
    [[1, 2i, 3], [0.5i, 1, -1]].map { array(_1) }.each do |x|
      expect_close(step.call(x), gradients_of(array(points)) { (_1.matmul(x).exp * 1i).abs.sum })
    end
  end
end
