# frozen_string_literal: true

# Launches every template of kernels/, in its widest and heaviest forms.
Belay.with_device(:cuda) do
  random = Belay::Random.new(1)
  a = random.normal([256, 512], dtype: :float32)
  doubles = random.normal(70_000, dtype: :float64)
  rows = random.integers(100, high: 256)
  integers = random.permutation(4096).reshape(64, 64)
  a[0, 0] = 1
  [doubles[...3000].sort.searchsorted(0), rows.one_hot(256, dtype: :float32)].each(&:wait)
  a[true, ...8].scatter_add!(rows, 1).wait
  a[rows] = a[rows].flip
  [integers.flatten.rolling(200).std, doubles[...5000].cumprod].each(&:wait)
  [
    (((a * a) + a).tanh * 0.5) + a, a.astype(:bfloat16).pow(a).gelu(approximate: true), doubles.sin.erf,
    integers.astype(:int8).div(3), a.sum, a.argmax(axis: 0), (doubles * doubles).sum, a.softmax, a.layer_norm(nil, nil),
    a[a.gt(0)], a.median(axis: 1), doubles.median, integers.matmul(integers), a[...100].cross_entropy(rows),
    (a * 1i).exp, 1i / doubles
  ].each(&:wait)
  weights = %i[float16 float64].map { |dtype| Belay.ones(5, dtype:).attach_grad }
  Belay::Optimizer.clip_grad_norm!(weights, 1)
  Belay::Optimizer::Adam.new(weights).step
  weights.each(&:wait)
end
