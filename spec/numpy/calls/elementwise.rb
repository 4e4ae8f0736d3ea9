# frozen_string_literal: true

# Operations on each element, and those that make arrays.
module Differential
  # The generators' shared steps.
  class Dice
    # Two operands that broadcast together, in either order. At least one is an array.
    def pair(dtype = any_dtype)
      shape = any_shape
      first = array(chance(0.7) ? shape : within(shape), dtype)
      shuffle([first, operand(within(shape), dtype_beside(first))])
    end

    # Operators refuse one Ruby boolean, which is what == gives.
    def unless_boolean(operand) = (operand in true | false) ? [operand] : operand
    def create(*arguments, **options) = call(*arguments, **options, &Belay.method(@name))
    def bits_dtype = chance(0.9) ? pick(:bool, *INTEGERS) : any_dtype
    def bounds(a) = Array.new(2) { bound(a) if chance(0.8) }

    def bound(a)
      return operand(within(a.shape), dtype_beside(a)) if chance(0.9) || a.shape.sum > 20

      nested(within(a.shape)) { pick(int(0..9), int(0..9), -200, 300) }
    end
  end

  generator(%w[negative abs sign square sqrt rsqrt reciprocal exp expm1 log log1p log2 log10 sin cos tan asin acos atan
               sinh cosh tanh asinh acosh atanh erf floor ceil trunc isnan isinf isfinite logical_not relu
               sigmoid silu]) { call(array) }
  generator("round") { call(array, *([pick(int(-3..6), int(-3..6), int(-22..22))] if chance(0.7))) }
  generator("invert") { call(array(any_shape, bits_dtype)) }
  generator("gelu") { call(array, **some(approximate: chance(0.8))) }

  generator(%w[add subtract multiply divide div mod pow maximum minimum atan2 hypot logical_and logical_or
               logical_xor]) { call(*pair) }
  generator(%w[bitwise_and bitwise_or bitwise_xor left_shift right_shift]) do
    first = array(any_shape, bits_dtype)
    call(*shuffle([first, operand(within(first.shape), pick(first.dtype, bits_dtype))]))
  end

  generator(%w[eq ne lt le gt ge]) do
    next call(*pair) if chance(0.9)

    first = array([3], integer_dtype)
    call(*shuffle([first, nested([3]) { wide_integer }]))
  end

  # Ruby itself answers when the left side is an Array or a bool, and does not coerce for a shift.
  generator(%w[+ - * / % ** & | ^ << >> < <= > >=]) do |operator|
    bitwise = %w[& | ^ << >>].include?(operator)
    first = array(any_shape(int(1..3)), bitwise ? bits_dtype : any_dtype)
    second = unless_boolean(operand(within(first.shape), bitwise ? first.dtype : any_dtype))
    coerces = second.is_a?(bitwise ? Integer : Numeric) && !%w[<< >>].include?(operator)
    call(*(coerces ? shuffle([first, second]) : [first, second])) { |a, b| a.public_send(operator, b) }
  end

  generator(%w[add! subtract! multiply! divide! fill!]) do |name|
    target = array(any_shape, name == "divide!" && chance(0.8) ? float_dtype : any_dtype, writable: true)
    value = operand(within(target.shape), dtype_beside(target))
    call(target, name == "fill!" || target.shape.empty? ? value : unless_boolean(value))
  end

  generator("where") do
    shape = any_shape
    call(array(within(shape), chance(0.8) ? :bool : any_dtype), *Array.new(2) { operand(within(shape)) })
  end

  generator("clip") { array.then { call(_1, *bounds(_1)) } }
  generator("clip!") { array(writable: true).then { call(_1, *bounds(_1)) } }
  generator("nan_to_num") { call(array, **some(nan: real(-3.0..3.0), posinf: int(0..99), neginf: -0.1)) }
  generator("astype") { call(array, any_dtype) { |a, dtype| a.astype(dtype) } }

  generator("array") { create(literal(any_shape(most: 300)), **some(dtype: pick(float_dtype, :int16, :bool))) }
  generator("full") { create(any_shape, pick(true, int(0..99), real(0.0..9.0)), **some(dtype: any_dtype)) }
  generator("eye") { create(length, *([length] if chance(0.5)), **some(k: int(-4..4), dtype: any_dtype)) }

  generator("linspace") do
    create(real(-9.0..9.0), pick(int(-9..9), real(-9.0..9.0)), pick(length, int(0..300)),
           **some(endpoint: chance(0.5), dtype: float_dtype))
  end

  generator("arange") do
    unit = pick(1, 0.25)
    create(*[int(-20..20), int(-20..200), pick(1, 2, 7, -1, -3)].first(int(1..3)).map { _1 * unit },
           **some(dtype: pick(:float32, :float64, unit == 1 ? :int32 : :float16)))
  end
end
