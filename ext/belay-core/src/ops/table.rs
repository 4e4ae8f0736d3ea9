//! One row for each elementwise op: variant, name, operands, dtype rule, weight, CUDA expression (whose helpers are in
//! kernels/arithmetic.cuh), a body for each class of types, and the gradient of each float operand. `T` is the element
//! type, `y` the result and `g` its gradient. The Ruby method, the kernels and the fused forms all follow from the row.
//! A float body is also traced into machine code, so it uses only the methods of `Real`.
//! The comment above a row is its description, which `rake reference` reads.

use std::f64::consts::{FRAC_2_SQRT_PI, LN_2, LN_10};

use super::scalar::{FloorDivision, has_long_quotient, negative_power, short_divmod, wrapping_power, zero_division};
use super::slopes::{self, share};
use super::{Body, BodyVisitor, Formula, Outcome, Rule};
use crate::math::{Real, select};
use crate::{Bool, DType, Element, Result, Term, math};

declare_ops! {
    g, y;

    //| # Arithmetic
    //| Adds elementwise, as `+` does. Integers wrap around on overflow.
    //|   Belay.array([[1, 2], [3, 4]]).add([10, 20]).to_a # => [[11, 22], [13, 24]]
    Add "add" (a, b) Same 1 "ring(a) + ring(b)" { bool: Bool(a.0 | b.0); int: a.wrapping_add(b); float: a + b; } [g, g]
    //| Subtracts `other` elementwise, as `-` does.
    //|   Belay.array([5, 7]).subtract(2).to_a # => [3, 5]
    Subtract "subtract" (a, b) Same 1 "ring(a) - ring(b)" { int: a.wrapping_sub(b); float: a - b; } [g, -g]
    //| Multiplies elementwise, as `*` does. For the product of matrices, see `matmul`.
    //|   Belay.array([1, 2]).multiply([3, 4]).to_a # => [3, 8]
    Multiply "multiply" (a, b) Same 1 "ring(a) * ring(b)" {
        bool: Bool(a.0 & b.0); int: a.wrapping_mul(b); float: a * b;
    } [g * b, g * a]
    //| Divides by `other` elementwise, as `/` does. This is true division, so integers give floats.
    //|   Belay.array([1, 7]).divide(2).to_a # => [0.5, 3.5]
    Divide "divide" (a, b) Quotient 4 "a / b" { float: a / b; } [g / b, -g * y / b]
    //| Divides by `other` and rounds down. An integer division by zero raises `ZeroDivisionError`.
    //|   Belay.array([7, -7]).div(2).to_a # => [3, -4]
    Div "div" (a, b) Numeric 20 "floor_divmod(a, b).quotient" {
        signed: a.floor_divmod(b).0, unless b == 0 => zero_division();
        unsigned: a / b.max(1), unless b == 0 => zero_division();
        float: short_divmod(a, b).0, unless has_long_quotient(a, b) => Ok(a.floor_divmod(b).0);
    } [g.zero(), g.zero()]
    //| The remainder of `div`, as `%` gives. It has the sign of the divisor.
    //|   Belay.array([7, -7]).mod(3).to_a # => [1, 2]
    Mod "mod" (a, b) Numeric 20 "floor_divmod(a, b).rest" {
        signed: a.floor_divmod(b).1, unless b == 0 => zero_division();
        unsigned: a % b.max(1), unless b == 0 => zero_division();
        float: short_divmod(a, b).1, unless has_long_quotient(a, b) => Ok(a.floor_divmod(b).1);
    } [g, -g * a.floor_div(b)]
    //| Raises each element to the power `other`, as `**` does. Integers cannot have a negative integer exponent.
    //|   Belay.array([2, 3]).pow(3).to_a # => [8, 27]
    Pow "pow" (a, b) Numeric 65 "power(a, b)" {
        signed: wrapping_power(a as u64, b as u64) as T, unless b < 0 => negative_power();
        unsigned: wrapping_power(a as u64, b as u64) as T;
        float: math::pow(a, b);
    } [(g * b * a.pow(b - 1.0)).unless(b.eq(0.0), 0.0), (g * y * a.log()).unless(a.eq(0.0).and(b.ge(0.0)), 0.0)]
    //| The larger of each pair of elements, or NaN if either is NaN.
    //|   Belay.array([1, 5]).maximum([4, 2]).to_a # => [4, 5]
    Maximum "maximum" (a, b) Same 1 "a > b || a != a ? a : b" {
        bool: Bool(a.0 | b.0); int: a.max(b); float: select(a.above(b) | a.is_nan(), a, b);
    } [share(g, a.lt(b), a.eq(b)), share(g, b.lt(a), a.eq(b))]
    //| The smaller of each pair of elements, or NaN if either is NaN.
    //|   Belay.array([1, 5]).minimum([4, 2]).to_a # => [1, 2]
    Minimum "minimum" (a, b) Same 1 "a < b || a != a ? a : b" {
        bool: Bool(a.0 & b.0); int: a.min(b); float: select(a.below(b) | a.is_nan(), a, b);
    } [share(g, a.gt(b), a.eq(b)), share(g, b.gt(a), a.eq(b))]
    //| # Mathematical functions
    //| The angle, from -π to π, of the point whose y is the element and whose x is `other`.
    //|   Belay.atan2([1, 0], [1, -1]).to_a # => [0.7854, 3.1416]
    Atan2 "atan2" (a, b) Float 20 "atan2(a, b)" { float: math::atan2(a, b); }
        [g * slopes::turn(b, a), -g * slopes::turn(a, b)]
    //| The square root of `array ** 2 + other ** 2`, computed so that the squares cannot overflow.
    //|   Belay.hypot([3, 5], [4, 12]).to_a # => [5.0, 13.0]
    Hypot "hypot" (a, b) Float 15 "hypot(a, b)" { float: math::hypot(a, b); }
        [(g * a / y).unless(y.eq(0.0), 0.0), (g * b / y).unless(y.eq(0.0), 0.0)]
    //| The magnitude of each element with the sign of `other`. The signs of zeros count.
    //|   Belay.copysign([1, -2], [-0.0, 5]).to_a # => [-1.0, 2.0]
    Copysign "copysign" (a, b) Float 2 "copysign(a, b)" { float: a.copysign(b); } [g * a.sign() * y.sign(), g.zero()]
    //| # Logic and bits
    //| True where both elements are nonzero.
    //|   Belay.array([2, 2, 0]).logical_and([1, 0, 0]).to_a # => [true, false, false]
    LogicalAnd "logical_and" (a, b) Logical 1 "a && b" { bool: Bool(a.0 & b.0); }
    //| True where either element is nonzero.
    //|   Belay.array([2, 2, 0]).logical_or([1, 0, 0]).to_a # => [true, true, false]
    LogicalOr "logical_or" (a, b) Logical 1 "a || b" { bool: Bool(a.0 | b.0); }
    //| True where exactly one of the two elements is nonzero.
    //|   Belay.array([2, 2, 0]).logical_xor([1, 0, 0]).to_a # => [false, true, false]
    LogicalXor "logical_xor" (a, b) Logical 1 "a != b" { bool: Bool(a.0 ^ b.0); }

    //| The bits that are set in both integers or bools, as `&` gives.
    //|   Belay.array([12, 10]).bitwise_and(6).to_a # => [4, 2]
    BitwiseAnd "bitwise_and" (a, b) Same 1 "a & b" { bool: Bool(a.0 & b.0); int: a & b; }
    //| The bits that are set in either integer or bool, as `|` gives.
    //|   Belay.array([12, 10]).bitwise_or(6).to_a # => [14, 14]
    BitwiseOr "bitwise_or" (a, b) Same 1 "a | b" { bool: Bool(a.0 | b.0); int: a | b; }
    //| The bits that are set in exactly one of the two integers or bools, as `^` gives.
    //|   Belay.array([12, 10]).bitwise_xor(6).to_a # => [10, 12]
    BitwiseXor "bitwise_xor" (a, b) Same 1 "a ^ b" { bool: Bool(a.0 ^ b.0); int: a ^ b; }
    //| Flips every bit of each integer, or negates each bool, as `~` does.
    //|   Belay.array([0, 5], dtype: :uint8).invert.to_a # => [255, 250]
    Invert "invert" (x) Same 1 "invert(x)" { bool: x.0 == 0; int: !x; }
    //| Shifts each integer left by `other` bits, as `<<` does. Bits that leave the dtype are lost.
    //|   Belay.array([1, 3]).left_shift(2).to_a # => [4, 12]
    LeftShift "left_shift" (a, b) Numeric 2 "shift_left(a, b)" { int: a.unbounded_shl((b as u64).min(64) as u32); }
    //| Shifts each integer right by `other` bits, as `>>` does. A negative number stays negative.
    //|   Belay.array([12, -7]).right_shift(2).to_a # => [3, -2]
    RightShift "right_shift" (a, b) Numeric 2 "shift_right(a, b)" { int: a.unbounded_shr((b as u64).min(64) as u32); }

    //| # Comparisons
    //| True where the elements are equal. NaN equals nothing. `==` compares whole arrays instead.
    //|   Belay.array([1, 2, 3]).eq(2).to_a # => [false, true, false]
    Equal "eq" (a, b) Test 1 "a == b" { bool: a == b; int: a == b; float: a.equals(b); }
    //| True where the elements differ, or either is NaN. `!=` compares whole arrays instead.
    //|   Belay.array([1, 2, 3]).ne(2).to_a # => [true, false, true]
    NotEqual "ne" (a, b) Test 1 "a != b" { bool: a != b; int: a != b; float: a.differs(b); }
    //| True where the element is less than `other`. Unlike `<`, it gives an array even if both sides are 0-d.
    //|   Belay.array([1, 2, 3]).lt(2).to_a # => [true, false, false]
    Less "lt" (a, b) Test 1 "a < b" { bool: a < b; int: a < b; float: a.below(b); }
    //| True where the element is at most `other`. Unlike `<=`, it gives an array even if both sides are 0-d.
    //|   Belay.array([1, 2, 3]).le(2).to_a # => [true, true, false]
    LessEqual "le" (a, b) Test 1 "a <= b" { bool: a <= b; int: a <= b; float: a.up_to(b); }
    //| True where the element is greater than `other`. Unlike `>`, it gives an array even if both sides are 0-d.
    //|   Belay.array([1, 2, 3]).gt(2).to_a # => [false, false, true]
    Greater "gt" (a, b) Test 1 "a > b" { bool: a > b; int: a > b; float: a.above(b); }
    //| True where the element is at least `other`. Unlike `>=`, it gives an array even if both sides are 0-d.
    //|   Belay.array([1, 2, 3]).ge(2).to_a # => [false, true, true]
    GreaterEqual "ge" (a, b) Test 1 "a >= b" { bool: a >= b; int: a >= b; float: b.up_to(a); }

    //| # Arithmetic
    //| Changes the sign of each element, as unary `-` does.
    //|   Belay.array([1, -2]).negative.to_a # => [-1, 2]
    Negative "negative" (x) Same 1 "-ring(x)" { int: x.wrapping_neg(); float: -x; } [-g]
    //| The absolute value of each element.
    //|   Belay.array([-3, 4]).abs.to_a # => [3, 4]
    Abs "abs" (x) Same 1 "magnitude(x)" { bool: x; signed: x.wrapping_abs(); unsigned: x; float: x.abs(); }
        [g * x.sign()]
    //| Gives -1 for a negative element, 0 for zero and 1 for a positive one. NaN stays NaN.
    //|   Belay.array([-5, 0, 7]).sign.to_a # => [-1, 0, 1]
    Sign "sign" (x) Same 1 "x != x ? x : T((x > 0) - (x < 0))" {
        signed: x.signum(); unsigned: x != 0;
        float: select(x.equals(T::ZERO), T::ZERO, select(x.is_nan(), x, T::ONE.copysign(x)));
    } [g.zero()]
    //| Multiplies each element by itself.
    //|   Belay.array([-3, 4]).square.to_a # => [9, 16]
    Square "square" (x) Numeric 1 "ring(x) * ring(x)" { int: x.wrapping_mul(x); float: x * x; } [g * (x + x)]
    //| The square root of each element, or NaN for a negative one.
    //|   Belay.array([4, 9]).sqrt.to_a # => [2.0, 3.0]
    Sqrt "sqrt" (x) Float 6 "sqrt(x)" { float: math::sqrt(x); } [g / (y + y)]
    //| One divided by the square root of each element.
    //|   Belay.array([4, 16]).rsqrt.to_a # => [0.5, 0.25]
    Rsqrt "rsqrt" (x) Float 10 "1 / sqrt(x)" { float: T::ONE / x.sqrt(); } [g * -0.5 * y * y.square()]
    //| One divided by each element. Integers stay integers, so all but 1 and -1 give 0, and 0 is an error.
    //|   Belay.array([2.0, -4.0]).reciprocal.to_a # => [0.5, -0.25]
    Reciprocal "reciprocal" (x) Numeric 4 "reciprocal(x)" {
        signed: if (x == 1) | (x == -1) { x } else { 0 }, unless x == 0 => zero_division();
        unsigned: x == 1, unless x == 0 => zero_division();
        float: T::ONE / x;
    } [-g * y.square()]
    //| # Mathematical functions
    //| Raises e to the power of each element.
    //|   Belay.array([0, 1]).exp.to_a # => [1.0, 2.7183]
    Exp "exp" (x) Float 10 "exp(x)" {
        float: math::modest_exp(x), unless math::is_huge_exponent(x) => Ok(math::exp(x));
    } [g * y]
    //| Computes `exp(x) - 1` without losing digits when `x` is near zero.
    //|   (Belay.array([1e-20]).expm1 * 1e20).to_a # => [1.0]
    Expm1 "expm1" (x) Float 12 "expm1(x)" { float: math::expm1(x); } [g * x.exp()]
    //| The natural logarithm of each element. Zero gives `-Infinity`, and a negative element NaN.
    //|   Belay.array([1, Math::E]).log.to_a # => [0.0, 1.0]
    Log "log" (x) Float 18 "log(x)" { float: math::log(x); } [g / x]
    //| Computes `log(1 + x)` without losing digits when `x` is near zero.
    //|   (Belay.array([1e-20]).log1p * 1e20).to_a # => [1.0]
    Log1p "log1p" (x) Float 22 "log1p(x)" { float: math::log1p(x); } [g / (x + 1.0)]
    //| The base-2 logarithm of each element.
    //|   Belay.array([1, 8]).log2.to_a # => [0.0, 3.0]
    Log2 "log2" (x) Float 18 "log2(x)" { float: math::log2(x); } [g / (x * LN_2)]
    //| The base-10 logarithm of each element.
    //|   Belay.array([1, 1000]).log10.to_a # => [0.0, 3.0]
    Log10 "log10" (x) Float 20 "log10(x)" { float: math::log10(x); } [g / (x * LN_10)]
    //| The sine of each angle, which is in radians.
    //|   Belay.array([0, Math::PI / 2]).sin.to_a # => [0.0, 1.0]
    Sin "sin" (x) Float 15 "sin(x)" {
        float: math::sin(x), unless math::is_huge_angle(x) => Ok(libm::sin(x as f64) as T);
    } [g * x.cos()]
    //| The cosine of each angle, which is in radians.
    //|   Belay.array([0, Math::PI]).cos.to_a # => [1.0, -1.0]
    Cos "cos" (x) Float 15 "cos(x)" {
        float: math::cos(x), unless math::is_huge_angle(x) => Ok(libm::cos(x as f64) as T);
    } [-g * x.sin()]
    //| The tangent of each angle, which is in radians.
    //|   Belay.array([0, Math::PI / 4]).tan.to_a # => [0.0, 1.0]
    Tan "tan" (x) Float 18 "tan(x)" {
        float: math::tan(x), unless math::is_huge_angle(x) => Ok(libm::tan(x as f64) as T);
    } [g * (1.0 + y.square())]
    //| The inverse sine, from -π/2 to π/2. An element outside -1..1 gives NaN.
    //|   Belay.array([0, 1]).asin.to_a # => [0.0, 1.5708]
    Asin "asin" (x) Float 15 "asin(x)" { float: math::asin(x); } [g * ((1.0 - x) * (1.0 + x)).rsqrt()]
    //| The inverse cosine, from 0 to π. An element outside -1..1 gives NaN.
    //|   Belay.array([1, -1]).acos.to_a # => [0.0, 3.1416]
    Acos "acos" (x) Float 15 "acos(x)" { float: math::acos(x); } [-g * ((1.0 - x) * (1.0 + x)).rsqrt()]
    //| The inverse tangent, from -π/2 to π/2.
    //|   Belay.array([0, 1]).atan.to_a # => [0.0, 0.7854]
    Atan "atan" (x) Float 15 "atan(x)" { float: math::atan(x); } [g / (1.0 + x.square())]
    //| The hyperbolic sine of each element.
    //|   Belay.array([0, 1]).sinh.to_a # => [0.0, 1.1752]
    Sinh "sinh" (x) Float 18 "sinh(x)" { float: math::sinh(x); } [g * x.cosh()]
    //| The hyperbolic cosine of each element.
    //|   Belay.array([0, 1]).cosh.to_a # => [1.0, 1.5431]
    Cosh "cosh" (x) Float 16 "cosh(x)" { float: math::cosh(x); } [g * x.sinh()]
    //| The hyperbolic tangent of each element, from -1 to 1.
    //|   Belay.array([0, 1]).tanh.to_a # => [0.0, 0.7616]
    Tanh "tanh" (x) Float 14 "tanh(x)" { float: math::tanh(x); } [g * (1.0 - y.square())]
    //| The inverse hyperbolic sine of each element.
    //|   Belay.array([0, 1]).asinh.to_a # => [0.0, 0.8814]
    Asinh "asinh" (x) Float 40 "asinh(x)" { float: math::asinh(x); } [g / x.hypot(1.0)]
    //| The inverse hyperbolic cosine. An element below 1 gives NaN.
    //|   Belay.array([1, 2]).acosh.to_a # => [0.0, 1.317]
    Acosh "acosh" (x) Float 35 "acosh(x)" { float: math::acosh(x); } [g * (x - 1.0).rsqrt() * (x + 1.0).rsqrt()]
    //| The inverse hyperbolic tangent. An element outside -1..1 gives NaN.
    //|   Belay.array([0, 0.5]).atanh.to_a # => [0.0, 0.5493]
    Atanh "atanh" (x) Float 28 "atanh(x)" { float: math::atanh(x); } [g / ((1.0 - x) * (1.0 + x))]
    //| The error function of each element, as `Math.erf` defines it.
    //|   Belay.array([0, 1]).erf.to_a # => [0.0, 0.8427]
    Erf "erf" (x) Float 20 "erf(x)" { float: math::erf(x); } [g * FRAC_2_SQRT_PI * (-x.square()).exp()]
    //| # Rounding
    //| Rounds each element down to a whole number, keeping the dtype.
    //|   Belay.array([-1.5, 1.5]).floor.to_a # => [-2.0, 1.0]
    Floor "floor" (x) Same 1 "round_down(x)" { bool: x; int: x; float: x.floor(); } [g.zero()]
    //| Rounds each element up to a whole number, keeping the dtype.
    //|   Belay.array([-1.5, 1.5]).ceil.to_a # => [-1.0, 2.0]
    Ceil "ceil" (x) Same 1 "round_up(x)" { bool: x; int: x; float: x.ceil(); } [g.zero()]
    // The binding defines and describes this one, since its method also takes digits.
    Round "round" (x) Same 1 "round_to_even(x)" { bool: x; int: x; float: x.round_ties_even(); } [g.zero()]
    //| Rounds each element towards zero, keeping the dtype.
    //|   Belay.array([-1.7, 1.7]).trunc.to_a # => [-1.0, 1.0]
    Trunc "trunc" (x) Same 1 "round_to_zero(x)" { bool: x; int: x; float: x.trunc(); } [g.zero()]
    //| # Comparisons
    //| True where the element is NaN.
    //|   Belay.array([1, Float::NAN, Float::INFINITY]).isnan.to_a # => [false, true, false]
    IsNan "isnan" (x) Test 1 "x != x" { bool: false; int: false; float: x.is_nan(); }
    //| True where the element is an infinity of either sign.
    //|   Belay.array([1, Float::NAN, Float::INFINITY]).isinf.to_a # => [false, false, true]
    IsInf "isinf" (x) Test 1 "is_infinite(x)" { bool: false; int: false; float: x.abs().equals(T::INFINITY); }
    //| True where the element is neither NaN nor an infinity.
    //|   Belay.array([1, Float::NAN, Float::INFINITY]).isfinite.to_a # => [true, false, false]
    IsFinite "isfinite" (x) Test 1 "x == x && !is_infinite(x)" {
        bool: true; int: true; float: x.abs().below(T::INFINITY);
    }
    //| # Logic and bits
    //| True where the element is zero or false.
    //|   Belay.array([0, 3]).logical_not.to_a # => [true, false]
    LogicalNot "logical_not" (x) Logical 1 "!x" { bool: x.0 == 0; }

    //| # Neural networks
    //| Replaces each negative element with zero, keeping the dtype.
    //|   Belay.array([-2, 3]).relu.to_a # => [0, 3]
    Relu "relu" (x) Same 1 "x < 0 ? T(0) : x" {
        bool: x; signed: x.max(0); unsigned: x; float: x.at_least(T::ZERO);
    } [g.unless(y.le(0.0), 0.0)]
    //| The logistic function `1 / (1 + exp(-x))`, from 0 to 1.
    //|   Belay.array([0, 2]).sigmoid.to_a # => [0.5, 0.8808]
    Sigmoid "sigmoid" (x) Float 16 "logistic(T(1), x)" { float: math::sigmoid(x); } [g * y * (1.0 - y)]
    //| Computes `x * sigmoid(x)`, which is also called swish.
    //|   Belay.array([0, 2]).silu.to_a # => [0.0, 1.7616]
    Silu "silu" (x) Float 16 "logistic(x, x)" { float: math::silu(x); } [g * x.sigmoid() * (1.0 + x * (-x).sigmoid())]
    // These two are one method, which the binding defines and describes.
    Gelu "gelu" (x) Float 26 "gelu(x)" { float: math::gelu(x); } [g * slopes::gelu(x)]
    GeluTanh "gelu_tanh" (x) Float 24 "gelu_tanh(x)" { float: math::gelu_tanh(x); } [g * slopes::gelu_tanh(x)]
}
