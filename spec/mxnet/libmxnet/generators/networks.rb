# frozen_string_literal: true

module Libmxnet
  # Products, layers and updates.
  module Generators
    wide = Dice::WIDE_FLOATS

    generator %w[dot] do
      inner = int(1..4)
      type = dtype(wide)
      sides = [shape(0..2), shape(0..2)]
      flags = sides.map { flag unless _1.empty? }
      lhs = set?(flags[0]) ? [inner, *sides[0]] : [*sides[0], inner]
      rhs = if set?(flags[1])
              [*sides[1], inner]
            else
              [int(12).zero? ? 5 : inner, *sides[1]]
            end
      call array(lhs, type), array(rhs, type), transpose_a: flags[0], transpose_b: flags[1], variables: [0, 1]
    end

    generator %w[batch_dot] do
      batch = shape(1..2)
      rows, inner, columns = shape(3)
      type = dtype(wide)
      flags = [flag, flag]
      sides = [[rows, inner], [inner, columns]].zip(flags).map do |pair, it|
        array(batch + (set?(it) ? pair.reverse : pair), type)
      end
      call(*sides, transpose_a: flags[0], transpose_b: flags[1], variables: [0, 1])
    end

    generator %w[softmax log_softmax softmin] do |name|
      data = array(shape, dtype([*Dice::FLOATS, "int32"]))
      along = maybe(axis(data[:shape]))
      keywords = { axis: along, temperature: pick(nil, 1, 2, 0.5),
                   dtype: (maybe("float64") if wide.include?(data[:dtype])) }
      next call data, **keywords unless name == "softmax" && data[:shape].size > 1 && int(3).zero?

      lengths = data[:shape].dup
      length = lengths.delete_at(along || -1)
      call data, array(lengths, "int32", range: 1..length), **keywords, axis: along && (along % data[:shape].size),
                                                                        use_length: true
    end

    generator %w[softmax_cross_entropy] do
      data = array(shape(2), dtype(wide))
      call data, array(data[:shape].take(1), data[:dtype]) { int(data[:shape].last) }
    end

    generator %w[Activation] do
      type = dtype(Dice::FLOATS)
      # Above 20 libmxnet's softrelu is the identity, which is true only to float32's precision.
      range = pick(-3..3, -30..(type == "float64" ? 20 : 100))
      call array(shape, type, range:), act_type: pick(*%w[relu sigmoid softrelu softsign tanh])
    end
    generator(%w[LeakyReLU]) do
      call array(shape, "float32"), act_type: pick(nil, "leaky", "elu", "gelu"), slope: maybe(0.5)
    end
    generator(%w[Dropout]) { call array(shape, dtype(wide)), p: maybe(0.25) }

    generator %w[FullyConnected] do
      data = array(shape(2..3), dtype(wide))
      hidden = int(1..4)
      flatten = flag
      no_bias = flag
      width = flatten.nil? || set?(flatten) ? data[:shape].drop(1).reduce(:*) : data[:shape].last
      inputs = [data, array([hidden, width], data[:dtype]),
                (array([hidden], data[:dtype]) unless set?(no_bias))].compact
      call(*inputs, num_hidden: hidden, flatten:, no_bias:, variables: [*0...inputs.size])
    end

    generator %w[Embedding] do
      weight = array(shape(2), dtype(wide))
      rows, columns = weight[:shape]
      call positions(shape(1..2), rows), weight, input_dim: rows, output_dim: columns, dtype: weight[:dtype],
                                                 variables: [1]
    end

    generator %w[sgd_update sgd_mom_update mp_sgd_update mp_sgd_mom_update], :values do |name|
      mixed = name.start_with?("mp_")
      weight = array(shape(1..2), mixed ? "float16" : dtype(wide))
      states = Array.new(name.scan(/mp_|mom/).size) { array(weight[:shape], mixed ? "float32" : weight[:dtype]) }
      drawn = call weight, array(weight[:shape], weight[:dtype]), *states,
                   lr: pick(0.125, 0.5), wd: maybe(0.25), rescale_grad: maybe(0.5),
                   clip_gradient: pick(nil, -1, 0, 0.75),
                   momentum: (maybe(0.75) if name.include?("mom")), lazy_update: flag
      { **drawn, states: [*2...(2 + states.size)] }
    end
  end
end
