# frozen_string_literal: true

# Calls of every operation that has a gradient. Each Array among a row's shapes becomes a float64 input.
module GradientTable
  Row = Struct.new(:name, :shapes, :range, :call, :label)

  FACTORISATIONS = %i[cholesky det eig eigh eigvals eigvalsh inv lstsq pinv qr slogdet solve solve_triangular
                      svd].freeze

  class << self
    def rows = @rows ||= []

    # Lists the operations that have no float result, or that make it from no array.
    def no_gradient(*names) = (@no_gradient ||= []).concat(names)

    # With no block, the operation is given the inputs, `with` and the keywords.
    def row(name, *shapes, with: [], range: -2.0..2.0, **options, &call)
      label = [*shapes, *with, *(options unless options.empty?), *("line #{call.source_location.last}" if call)]
      call ||= ->(*inputs) { Belay.invoke(name, *inputs, *with, **options) }
      rows << Row.new(name, shapes, range, call, label.map(&:inspect).join(", "))
    end

    def with_nans(values)
      Belay.where([[true, false, false, false], [false] * 4, [false, true, true, false]], NAN,
                  values)
    end
  end

  NAN = Float::NAN
  MASK = [[true, false, true], [false, false, true]].freeze

  no_gradient(*%i[
                all any argmax argmin argsort bitwise_and bitwise_or bitwise_xor count_nonzero eq ge gt invert isfinite
                isinf isnan le left_shift logical_and logical_not logical_or logical_xor lt ne nonzero one_hot
                right_shift searchsorted
              ])

  %i[negative abs sign square reciprocal exp expm1 sin cos tan atan sinh cosh tanh asinh erf floor ceil round trunc
     relu sigmoid silu gelu nan_to_num].each { |name| row name, [2, 3] }
  %i[sqrt rsqrt log log1p log2 log10].each { |name| row name, [2, 3], range: 0.2..3.0 }
  %i[asin acos atanh].each { |name| row name, [2, 3], range: -0.9..0.9 }
  row :acosh, [2, 3], range: 1.1..3.0
  row :gelu, [2, 3], approximate: true
  row(:nan_to_num, [3, 4]) { |x| with_nans(x).nan_to_num(nan: 2) }

  %i[add subtract multiply divide div mod maximum minimum atan2 hypot].each { |name| row name, [2, 1, 3], [4, 1] }
  row :pow, [2, 1, 3], [4, 1], range: 0.2..2.0
  [3, 2, -1, 0].each { |power| row :pow, [5], with: [power] }
  row :pow, [5], with: [0.5], range: 0.2..2.0
  row(:pow, [5]) { |x| 2**x }
  row(:multiply, [2, 3]) { |x| x * x }
  row(:multiply, [2, 3]) { |x| x * [1, 2, 3] }
  row(:add, [], [2, 0]) { |x, y| x + y }
  row(:where, [2, 3], [3]) { |a, b| Belay.where(MASK, a, b) }
  row :clip, [4, 3], [3], [4, 1]
  row :clip, [4, 3], with: [-1, nil]

  %i[add! subtract! multiply! divide! fill! clip!].each do |name|
    row(name, [2, 3], [3]) { |a, b| Belay.invoke(name, a.dup, b) }
    row(name, [2, 3], [2]) { |a, b| a.exp.tap { |it| Belay.invoke(name, it[true, 1], b) } }
  end

  totals = %i[sum prod mean var std min max ptp logsumexp median]
  skipping = %i[nansum nanmean nanvar nanstd nanmin nanmax nanmedian]
  (totals + skipping).each do |name|
    [{}, { axis: 1 }, { axis: [0, -1], keepdims: true }].each { |options| row name, [2, 4, 3], **options }
  end
  skipping.each { |name| row(name, [3, 4]) { |x| Belay.invoke(name, with_nans(x), axis: 1) } }
  row :var, [3, 4], axis: 0, ddof: 1
  row :sum, []
  row :sum, [3, 0], axis: 1
  row(:prod, [3, 3]) { |x| (x * [[1, 1, 1], [1, 0, 1], [0, 1, 0]]).prod(axis: 1) }
  row :quantile, [2, 5], with: [0.3], axis: 1
  row :quantile, [3, 2, 2], with: [[0, 0.45, 1]], axis: [0, 2]
  [{}, { axis: 1 }, { ord: 3, axis: 0 }, { ord: 1 }].each { |options| row :norm, [3, 4], **options }

  %i[cumsum cumprod cummax cummin].each { |name| [nil, 0, -1].each { |axis| row name, [4, 3], axis: } }
  [1, 2, 4].each { |order| row :diff, [2, 6], with: [order] }
  %i[sum mean var std min max].map { |statistic| :"rolling_#{statistic}" }.each do |name|
    [[2, 0], [5, 1], [7, -1], [9, 1]].each { |width, axis| row name, [3, 7], with: [width], axis: }
  end
  row :rolling_std, [6], with: [3], ddof: 1
  [[0.3, 0], [1, 1]].each { |alpha, axis| row :ewm_mean, [4, 2], alpha:, axis: }
  row :ewm_mean, [1], alpha: 0.5
  [2, 5].each { |width| row :sliding_window, [6, 2], with: [width] }
  row(:sliding_window, [4, 5]) { |x| x.sliding_window(2).sliding_window(3, axis: 1) }
  %i[cov corrcoef].each do |name|
    row name, [3, 5]
    row name, [4, 2], [4], rowvar: false
  end

  %i[T transpose flatten flip squeeze diagonal tril triu].each { |name| row name, [3, 1, 4] }
  row :transpose, [2, 3, 4], with: [[1, 2, 0]]
  row :swapaxes, [2, 3, 2], with: [0, 1]
  row :moveaxis, [2, 3, 2], with: [0, -1]
  row :expand_dims, [2, 3], with: [1]
  row :broadcast_to, [2, 1], with: [[3, 2, 4]]
  row :diagonal, [3, 4], with: [1]
  row :triu, [3], with: [1]
  row :reshape, [2, 6], with: [[3, -1]]
  row(:reshape, [2, 6]) { |x| x.T.reshape(3, 4) }
  row :roll, [3, 4], with: [[1, -2]], axis: [0, 1]
  row :tile, [2, 3], with: [[2, 1, 2]]
  row :repeat, [2, 3], with: [2]
  row :repeat, [2, 3], with: [[2, 0, 3]], axis: 1
  %i[constant edge reflect wrap].each { |mode| row :pad, [2, 3], with: [[[1, 0], [4, 2]]], mode: }
  row :split, [2, 5], with: [[1, 1, 4]], axis: 1
  row(:concatenate, [2, 1], [2, 3]) { |a, b| Belay.concatenate([a, Belay.ones(2, 2), b, a], axis: 1) }
  row(:stack, [2, 3], [2, 3]) { |a, b| Belay.stack([a, b], axis: -1) }

  row :take, [3, 4], with: [[[1, 1], [-1, 0]]], axis: 1
  row(:take, [3, 4]) { |x| x.T.take([5, 5, 0]) }
  row :take_along_axis, [2, 3], with: [[[2, 2, 0, 2], [1, 0, 1, 1]]], axis: 1
  row(:scatter_add!, [3, 2], [4, 2]) { |a, b| a.dup.scatter_add!([2, 0, 2, 2], b) }
  row(:scatter_add!, [3, 2], [3, 1]) { |a, b| a.dup.scatter_add!([1, 1], b, axis: 1) }
  [{}, { axis: 0, descending: true }, { axis: nil }].each { |options| row :sort, [3, 4], **options }
  row :topk, [3, 4], with: [2]

  [[[2, 3], [3, 4]], [[3], [3, 2]], [[2, 3], [3]], [[3], [3]], [[2, 2, 3], [3, 2]], [[2, 3], [2, 3, 2]],
   [[2, 1, 2, 3], [2, 3, 1]], [[3], [2, 3, 2]], [[2, 2, 3], [3]], [[2, 0], [0, 3]]].each { |it| row :matmul, *it }
  row(:matmul, [3, 2], [4, 3]) { |a, b| a.T.matmul(b.T) }
  row(:matmul, [2, 3, 2], [2, 2, 3]) { |a, b| a.swapaxes(1, 2).matmul(b.swapaxes(1, 2)) }
  row(:matmul, [3, 3]) { |a| a.matmul(a) }
  row :dot, [2, 2, 3], [2, 3, 2]
  row :dot, [], [3]
  row :outer, [2, 2], [3]
  %i[full same valid].product([[[5], [3]], [[2], [6]], [[4], [4]]]) { |mode, shapes| row(:convolve, *shapes, mode:) }
  row(:convolve, [4]) { |a| a.convolve(a.flip) }

  %i[softmax log_softmax].each { |name| [[[3, 4], -1], [[3, 4], 0], [[], 0]].each { |it, axis| row name, it, axis: } }
  row :layer_norm, [2, 2, 4], [4], [4]
  row :layer_norm, [2, 4], eps: 0.1
  row :layer_norm, [2, 4], [4]
  row(:layer_norm, [4], [4]) { |x, bias| x.layer_norm(nil, bias) }
  row :linear, [2, 2, 3], [4, 3], [4]
  row :linear, [3], [2, 3]
  row(:dropout, [4, 5]) { |x| Belay::Random.seed(3).then { x.dropout(0.4) } }
  row :cross_entropy, [2, 2, 3], with: [[[0, 2], [1, 1]]]
  row :cross_entropy, [4], with: [1]
end

Dir[File.join(__dir__, "table/*.rb")].each { |file| require file }
