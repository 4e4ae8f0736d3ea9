# frozen_string_literal: true

module Libmxnet
  # Functions of one, two and three arrays.
  module Generators
    generator %w[
      abs ceil floor negative relu square trunc fix sign logical_not round rint identity stop_gradient BlockGrad
      zeros_like ones_like -@
    ] do
      call array(odd: true)
    end

    # An integer result of NaN or infinity is up to the processor, so integers stay inside the domain.
    {
      -3..3 => %w[cos cosh exp expm1 sigmoid sin sinh tanh arcsinh arctan softsign], -1.25..1.25 => %w[tan],
      1..2 => %w[log log10 log1p log2 reciprocal rsqrt sqrt], 2..4 => %w[arccosh],
      -0.75..0.75 => %w[arccos arcsin arctanh]
    }.each do |domain, names|
      generator names do
        type = dtype
        next call array(shape, type, odd: true) if Dice::FLOATS.include?(type) && !gradient?

        call array(shape, type, range: domain)
      end
    end

    # libmxnet's pi, which the gradient of erf uses too, is a float32 in every dtype.
    generator(%w[erf]) { call gradient? ? array(shape, "float32") : array(odd: true) }
    generator(%w[degrees radians]) { call array(shape, gradient? ? "float32" : dtype(%w[float32 float16 int32])) }
    generator(%w[clip]) { call array(odd: true), a_min: quarter(-2..1), a_max: quarter(0..2) }
    generator(%w[cast Cast]) { call array(range: 0..100), dtype: }

    pair = lambda do |left: (-3..3), right: (-3..3), alike: false|
      type = dtype
      both = shape
      sides = shuffled(alike ? [both, both] : [stretchable(both), stretchable(both).drop(int(both.size))])
      odd = left == right
      [array(sides[0], type, range: left, odd:), array(sides[1], int(20).zero? ? dtype : type, range: right, odd:)]
    end
    with_number = lambda do |**ranges|
      sides = instance_exec(**ranges, &pair)
      at = int(3)
      sides[at] = sides[at][:values].first + pick(0, 0, 0.25) if at < 2 && sides[at][:values].first.finite?
      call(*sides, variables: [0, 1].select { sides[_1].is_a?(Hash) })
    end

    generator %w[add plus sub minus mul maximum minimum equal not_equal greater greater_equal lesser lesser_equal
                 logical_and logical_or logical_xor].map { "broadcast_#{_1}" } do
      call(*instance_exec(&pair), variables: [0, 1])
    end
    generator(%w[+ - * == < <= > >= != maximum minimum]) do |name|
      drawn = instance_exec(&with_number)
      # Ruby makes true or false of `number == array`.
      drawn = instance_exec(&with_number) while name.end_with?("==", "!=") && drawn[:inputs].first.is_a?(Numeric)
      drawn
    end

    # libmxnet dies of an integer divided by zero.
    divisors = { left: -9..9, right: 1..4 }
    signed = lambda do |drawn|
      divisor = drawn[:inputs].last
      divisor[:values].map! { _1 * pick(1, -1) } if divisor.is_a?(Hash) && divisor[:dtype] != "uint8"
      drawn
    end
    generator(%w[/]) { instance_exec(instance_exec(**divisors, &with_number), &signed) }
    generator(%w[broadcast_div]) { instance_exec(call(*instance_exec(**divisors, &pair), variables: [0, 1]), &signed) }
    moduli = -> { { left: -9..9, right: gradient? ? 1..3 : -3..3 } }
    generator(%w[%]) { instance_exec(**instance_exec(&moduli), &with_number) }
    generator(%w[broadcast_mod]) { call(*instance_exec(**instance_exec(&moduli), &pair), variables: [0, 1]) }
    powers = -> { gradient? || int(2).zero? ? { left: 1..3, right: -2..3 } : { left: -3..3, right: 0..3 } }
    generator(%w[**]) { instance_exec(**instance_exec(&powers), &with_number) }
    generator(%w[broadcast_power]) { call(*instance_exec(**instance_exec(&powers), &pair), variables: [0, 1]) }
    generator(%w[broadcast_hypot]) { call(*instance_exec(left: 1..3, &pair), variables: [0, 1]) }

    generator %w[elemwise_add elemwise_sub elemwise_mul elemwise_div] do
      call(*instance_exec(alike: int(8).positive?, right: 1..3, &pair), variables: [0, 1])
    end

    generator %w[add_n ElementWiseSum] do
      first = array
      call first, *Array.new(int(4)) { array(first[:shape], first[:dtype]) }
    end

    generator %w[where] do
      x = array(odd: true)
      condition = array(pick(x[:shape], x[:shape], x[:shape].take(1), shape), range: 0..1)
      call condition, x, array(x[:shape], x[:dtype]), variables: [1, 2]
    end
  end
end
