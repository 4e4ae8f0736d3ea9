# frozen_string_literal: true

module Libmxnet
  # Reductions, sorting and gathering.
  module Generators
    over = lambda do |lengths|
      { axis: pick(nil, [], axis(lengths), axes(lengths), axes(lengths), int(-5..4)), keepdims: flag, exclude: flag }
    end

    generator %w[sum sum_axis nansum max max_axis min min_axis] do |name|
      data = array(odd: int(2).zero?)
      data[:values][0] = Float::NAN if gradient? && name == "nansum"
      # An infinity spoils the compensation of libmxnet's nansum.
      data[:values].map! { _1.infinite? ? Float::NAN : _1 } if name == "nansum"
      call data, **instance_exec(data[:shape], &over)
    end

    generator %w[mean] do
      data = array(shape(1..3), range: -1..1, odd: int(2).zero?)
      call data, **instance_exec(data[:shape], &over)
    end

    generator %w[prod nanprod] do
      data = array(shape(1..2), dtype(%w[float32 float64 int64]), range: gradient? ? 0.5..2 : -2..2, odd: true)
      call data, **instance_exec(data[:shape], &over)
    end

    generator %w[norm] do
      data = array(shape, dtype(Dice::WIDE_FLOATS), range: gradient? ? 0.25..3 : -3..3)
      call data, ord: pick(nil, 1, 2, 2, int(0..3)), axis: maybe(axes(data[:shape])), keepdims: flag,
                 out_dtype: maybe(data[:dtype])
    end

    generator %w[argmax argmin] do
      data = array(shape(1..3), odd: true)
      call data, axis: maybe(axis(data[:shape])), keepdims: flag
    end
    generator(%w[argmax_channel], :values) { call array }

    generator %w[cumsum] do
      data = array(shape(1..3))
      call data, axis: maybe(int(data[:shape].size)), dtype: (maybe(data[:dtype]) if data[:dtype] != "uint8")
    end

    sorting = lambda do
      data = array(shape(1..3), dtype(%w[float32 float64 int32 int64 uint8 int8]))
      [data, { axis: pick(nil, "None", axis(data[:shape]), axis(data[:shape])), is_ascend: flag }]
    end
    index_dtype = -> { pick(nil, nil, "float32", "float64", "int32", "int64", "uint8", "float16") }
    generator(%w[sort], :values) { instance_exec(&sorting).then { |data, keywords| call data, **keywords } }
    generator %w[argsort] do
      data, keywords = instance_exec(&sorting)
      # libmxnet keeps ties in order only in lanes of up to 16.
      data[:values] = shuffled([*0...data[:values].size]) if keywords[:axis] == "None"
      call data, **keywords, dtype: (instance_exec(&index_dtype) unless gradient?)
    end
    generator %w[topk] do
      data, keywords = instance_exec(&sorting)
      # libmxnet leaves the order of ties to its heap.
      data[:values] = shuffled([*0...data[:values].size])
      ret_typ = gradient? ? pick("value", "value", "indices", "mask") : pick(nil, "value", "indices", "both", "mask")
      call data, **keywords, k: pick(nil, 0, 1, 2, 2, 3), ret_typ:,
                             dtype: (instance_exec(&index_dtype) unless gradient?)
    end

    generator %w[take] do
      data = array(shape(1..3))
      along = maybe(axis(data[:shape]))
      mode = pick(nil, "clip", "wrap", ("raise" unless gradient?))
      length = data[:shape][along || 0]
      indices = mode == "raise" ? array([2], "int32", range: -1..length) : positions(shape(1..2), length)
      call data, indices, axis: along, mode:
    end

    generator %w[pick] do
      data = array
      along = maybe(axis(data[:shape]))
      lengths = data[:shape].dup
      length = lengths.delete_at(along || -1)
      call data, positions(lengths.empty? ? [1] : lengths, length), axis: along, keepdims: flag,
                                                                    mode: pick(nil, "clip", "wrap")
    end

    generator %w[one_hot], :values do
      depth = int(1..5)
      call positions(shape(1..2), depth), depth:, on_value: maybe(quarter(0..9)), off_value: maybe(quarter(0..1)),
                                          dtype: maybe(dtype)
    end
  end
end
