//! The ops of the table for complex numbers, as real arithmetic on the parts. They are never differentiated.
//! The inverse functions follow Kahan's "Branch Cuts for Complex Elementary Functions", so a zero's sign picks the side.

use std::f64::consts::{FRAC_PI_2, LN_2, LOG2_E, LOG10_E};

use belay_core::{DType, Op, Term};

/// The real and the imaginary part.
type Parts<'a> = [Term<'a>; 2];

/// `None` if the op has no meaning for complex numbers. A unary op ignores `w`.
pub fn apply<'a>(op: Op, z: Term<'a>, w: Term<'a>, whole_exponent: Option<i32>) -> Option<Term<'a>> {
    let (z @ [x, y], w @ [u, v]) = (z.parts(), w.parts());
    Some(Term::complex(match op {
        Op::Equal => return Some(x.eq(u).and(y.eq(v))),
        Op::NotEqual => return Some(x.ne(u).or(y.ne(v))),
        Op::IsNan | Op::IsInf => return Some(x.unary(op).or(y.unary(op))),
        Op::IsFinite => return Some(x.is_finite().and(y.is_finite())),
        Op::Add | Op::Subtract => [x.apply(op, u), y.apply(op, v)],
        Op::Negative | Op::Round => z.map(|part| part.unary(op)),
        Op::Multiply => multiply(z, w),
        Op::Square => multiply(z, z),
        Op::Divide => divide(z, w),
        Op::Reciprocal => reciprocal(z),
        Op::Pow => whole_exponent.map_or_else(|| power(z, w), |exponent| whole_power(z, exponent)),
        Op::Sqrt => sqrt(z),
        Op::Rsqrt => reciprocal(sqrt(z)),
        Op::Exp => exp(z),
        Op::Expm1 => [x.unary(Op::Expm1) * y.cos() - 2.0 * (y * 0.5).sin().square(), exp(z)[1]],
        Op::Log => log(z),
        Op::Log2 => log(z).map(|part| part * LOG2_E),
        Op::Log10 => log(z).map(|part| part * LOG10_E),
        Op::Log1p => log1p(z),
        Op::Sinh => sinh(z),
        Op::Cosh => cosh(z),
        Op::Tanh => tanh(z),
        Op::Sin => turned(sinh, z),
        Op::Cos => cosh([-y, x]),
        Op::Tan => turned(tanh, z),
        Op::Asin => asin(z),
        Op::Acos => acos(z),
        Op::Atan => turned(atanh, z),
        Op::Asinh => turned(asin, z),
        Op::Acosh => acosh(z),
        Op::Atanh => atanh(z),
        _ => return None,
    }))
}

pub fn choose<'a>(mask: Term<'a>, set: Parts<'a>, clear: Parts<'a>) -> Parts<'a> {
    [0, 1].map(|at| clear[at].unless(mask, set[at]))
}

/// `f(iz) / i`, which turns a hyperbolic function into a circular one, and back.
fn turned<'a>(function: fn(Parts<'a>) -> Parts<'a>, [x, y]: Parts<'a>) -> Parts<'a> {
    let [real, imag] = function([-y, x]);
    [imag, -real]
}

/// The greatest float of this term's dtype, and the least normal one.
fn limits(like: Term) -> (f64, f64) {
    if like.dtype() == DType::F32 { (f32::MAX.into(), f32::MIN_POSITIVE.into()) } else { (f64::MAX, f64::MIN_POSITIVE) }
}

/// What a tiny number is scaled by to leave the subnormals, whichever the dtype. It is a square.
const LIFT: f64 = (1_u64 << 54) as f64;

/// 1, or one of the two factors if `size` is near an end of the dtype's range.
fn scale_for(size: Term, [if_huge, if_tiny]: [f64; 2]) -> Term {
    let (greatest, least) = limits(size);
    size.constant(1.0).unless(size.gt(greatest / 4.0), if_huge).unless(size.lt(least * LIFT), if_tiny)
}

fn larger_part([x, y]: Parts) -> Term {
    x.abs().maximum(y.abs())
}

/// `magnitude` is not negative. The reciprocal tells -0 from 0.
/// `copysign` would also read a NaN's sign, which fusion changes.
fn with_sign<'a>(magnitude: Term<'a>, of: Term<'a>) -> Term<'a> {
    magnitude.unless((of + 1.0 / of).lt(0.0), -magnitude)
}

/// A product in which an exact zero outweighs an overflow.
fn times<'a>(large: Term<'a>, small: Term<'a>) -> Term<'a> {
    (large * small).unless(small.eq(0.0).and(large.unary(Op::IsInf)), large.sign() * small)
}

fn atan2<'a>(y: Term<'a>, x: Term<'a>) -> Term<'a> {
    y.apply(Op::Atan2, x)
}

fn multiply<'a>([a, b]: Parts<'a>, [c, d]: Parts<'a>) -> Parts<'a> {
    [a * c - b * d, a * d + b * c]
}

/// Smith's method, which squares nothing.
fn divide<'a>(top: Parts<'a>, bottom: Parts<'a>) -> Parts<'a> {
    let scale = scale_for(larger_part(top).maximum(larger_part(bottom)), [0.5, LIFT]);
    let [[a, b], [c, d]] = [top, bottom].map(|parts| parts.map(|part| part * scale));
    let is_steep = c.abs().lt(d.abs());
    let [large, small] = choose(is_steep, [d, c], [c, d]);
    let ratio = small / large;
    let sums = choose(is_steep, [a * ratio + b, b * ratio - a], [a + b * ratio, b - a * ratio]);
    let is_zero = large.eq(0.0);
    choose(is_zero, [a, b], sums).map(|sum| sum / (large + small * ratio).unless(is_zero, 0.0))
}

fn reciprocal(z: Parts) -> Parts {
    divide([z[0].constant(1.0), z[0].zero()], z)
}

fn whole_power(z: Parts, exponent: i32) -> Parts {
    match exponent {
        ..0 => {
            let power @ [x, y] = whole_power(z, -exponent);
            let is_valid = x.is_finite().and(y.is_finite()).or(larger_part(z).is_nan());
            reciprocal(power).map(|part| part.only_if(is_valid))
        }
        0 => [z[0].constant(1.0), z[0].zero()],
        1 => z,
        _ if exponent % 2 == 0 => whole_power(multiply(z, z), exponent / 2),
        _ => multiply(z, whole_power(z, exponent - 1)),
    }
}

fn power<'a>(z @ [x, y]: Parts<'a>, w @ [u, v]: Parts<'a>) -> Parts<'a> {
    let of_zero = x.constant(f64::NAN).unless(u.gt(0.0), 0.0);
    let power = choose(x.eq(0.0).and(y.eq(0.0)), [of_zero; 2], exp(multiply(w, log(z))));
    choose(u.eq(0.0).and(v.eq(0.0)), whole_power(z, 0), power)
}

fn sqrt(z @ [x, y]: Parts) -> Parts {
    let size = larger_part(z);
    let (scale, unscale) = (scale_for(size, [0.25, LIFT]), scale_for(size, [2.0, LIFT.sqrt().recip()]));
    let large = (((x * scale).abs() + (x * scale).hypot(y * scale)) * 0.5).sqrt() * unscale;
    let small = (y.abs() / (large + large)).unless(large.eq(0.0), 0.0);
    let parts = choose(x.lt(0.0), [small, large], [large, small]);
    let [real, imag] = choose(y.unary(Op::IsInf), [y.abs(); 2], parts);
    [real, with_sign(imag, y)]
}

fn exp([x, y]: Parts) -> Parts {
    // A result can be finite where `exp(x)` is not, so there it is applied as two halves.
    let is_large = x.gt(limits(x).0.ln() - 1.0);
    let first = x.unless(is_large, x * 0.5).exp();
    let second = x.constant(1.0).unless(is_large, first);
    // An angle that is not finite does not matter at a length of 0.
    let y = y.only_if(y.is_finite().or(x.ne(f64::NEG_INFINITY)));
    [first * y.cos() * second, (first * y.sin() * second).unless(y.eq(0.0), y)]
}

fn log(z @ [x, y]: Parts) -> Parts {
    let (large, small) = (larger_part(z), x.abs().minimum(y.abs()));
    // Near the unit circle, the logarithms of the two factors would cancel.
    let is_near = large.gt(0.5).and(large.lt(2.0));
    let ratio = (small / large).unless(small.eq(large), 1.0);
    let excess = ratio.square().unless(is_near, (large - 1.0) * (large + 1.0) + small.square());
    [large.log().unless(is_near, 0.0) + excess.unary(Op::Log1p) * 0.5, atan2(y, x)]
}

fn log1p(z @ [x, y]: Parts) -> Parts {
    let [real, imag] = log([x + 1.0, y]);
    [real.unless(larger_part(z).lt(0.25), (x * (x + 2.0) + y.square()).unary(Op::Log1p) * 0.5), imag]
}

fn sinh([x, y]: Parts) -> Parts {
    [x.sinh() * y.cos(), times(x.cosh(), y.sin())]
}

fn cosh([x, y]: Parts) -> Parts {
    [x.cosh() * y.cos(), times(x.sinh(), y.sin())]
}

fn tanh([x, y]: Parts) -> Parts {
    let y = y.unless(x.unary(Op::IsInf), 0.0);
    let (tangent, sinh) = (y.unary(Op::Tan), x.sinh());
    let secant_squared = 1.0 + tangent.square();
    let bottom = 1.0 + secant_squared * sinh.square();
    let far = [x.sign(), 4.0 * tangent / secant_squared * (x.abs() * -2.0).exp()];
    choose(x.abs().gt(20.0), far, [secant_squared * x.cosh() * sinh / bottom, tangent / bottom])
}

/// A quarter of a number whose roots' products would overflow, and what that takes off its logarithm.
fn tamed<'a>(z: Parts<'a>) -> (Parts<'a>, Term<'a>) {
    let scale = scale_for(larger_part(z), [0.25, 1.0]);
    (z.map(|part| part * scale), scale.constant(2.0 * LN_2).only_if(scale.lt(1.0)))
}

/// `asinh`, with `lost` added to its magnitude.
fn restored<'a>(value: Term<'a>, lost: Term<'a>) -> Term<'a> {
    with_sign(value.abs().unary(Op::Asinh) + lost, value)
}

fn asin(z: Parts) -> Parts {
    let ([x, y], lost) = tamed(z);
    let ([a, b], [c, d]) = (sqrt([1.0 - x, -y]), sqrt([1.0 + x, y]));
    [atan2(x, a * c - b * d), restored(a * d - b * c, lost)]
}

fn acos(z: Parts) -> Parts {
    let ([x, y], lost) = tamed(z);
    let ([a, b], [c, d]) = (sqrt([1.0 - x, -y]), sqrt([1.0 + x, y]));
    [2.0 * atan2(a, c), restored(c * b - d * a, lost)]
}

fn acosh(z: Parts) -> Parts {
    let ([x, y], lost) = tamed(z);
    let ([a, b], [c, d]) = (sqrt([x - 1.0, y]), sqrt([x + 1.0, y]));
    [restored(a * c + b * d, lost), 2.0 * atan2(b, c)]
}

fn atanh([x, y]: Parts) -> Parts {
    let across = x.abs();
    let to_pole = (1.0 - across).hypot(y);
    let real = (across / to_pole * 4.0 / to_pole).unary(Op::Log1p) * 0.25;
    // So near the pole that the quotient would overflow.
    let real = real.unless(to_pole.lt(1e-18), (LN_2 - to_pole.log()) * 0.5);
    let imag = atan2(y, ((1.0 - across) * (1.0 + across) - y.square()) * 0.5) * 0.5;
    // So far away that the squares would.
    let imag = imag.unless(to_pole.gt(1e18).and(y.eq(y)), with_sign(y.constant(FRAC_PI_2), y));
    [with_sign(real.unless(to_pole.unary(Op::IsInf), 0.0), x), imag]
}
