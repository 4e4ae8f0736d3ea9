//! The inverse trigonometric functions.

use std::f64::consts::{FRAC_PI_2, PI};

use super::coefficients::{ASIN, ATAN};
use super::float::{Real, constant, select};

/// Whether |x| is over ½; and if so acos |x| / 2, by the half-angle formula, or else asin |x|.
#[inline(always)]
fn folded_asin<T: Real>(x: T) -> (T::Mask, T) {
    let (size, half) = (x.abs(), constant::<T>(0.5));
    let steep = size.above(half);
    let folded_square = size.mul_add(-half, half);
    let (sine, square) = (select(steep, folded_square.sqrt(), size), select(steep, folded_square, size * size));
    (steep, ASIN.at(square).mul_add(square * sine, sine))
}

#[inline(always)]
pub fn asin<T: Real>(x: T) -> T {
    let (steep, angle) = folded_asin(x);
    select(steep, angle.mul_add(constant(-2.0), constant(FRAC_PI_2)), angle).copysign(x)
}

#[inline(always)]
pub fn acos<T: Real>(x: T) -> T {
    let (steep, angle) = folded_asin(x);
    let nearest_end = select(x.below(T::ZERO), constant(PI), T::ZERO);
    let angle = angle.copysign(x);
    select(steep, angle.mul_add(constant(2.0), nearest_end), constant::<T>(FRAC_PI_2) - angle)
}

/// The angle of a slope from 0 to 1, or if `steep` that of its reciprocal.
#[inline(always)]
fn first_quadrant_angle<T: Real>(slope: T, steep: T::Mask) -> T {
    // The floor changes no result, and keeps the powers of a tiny slope from being subnormal.
    let floored = slope.at_least(constant(0.25 / T::INTEGERS));
    let square = floored * floored;
    let angle = (ATAN.at(square) * square).mul_add(slope, slope);
    select(steep, constant::<T>(FRAC_PI_2) - angle, angle)
}

#[inline(always)]
pub fn atan<T: Real>(x: T) -> T {
    let size = x.abs();
    first_quadrant_angle(size.at_most(T::ONE) / size.at_least(T::ONE), size.above(T::ONE)).copysign(x)
}

#[inline(always)]
pub fn atan2<T: Real>(y: T, x: T) -> T {
    let (rise, run) = (y.abs(), x.abs());
    let steep = rise.above(run);
    let slope = select(steep, run, rise) / select(steep, rise, run);
    // Two zeros or two infinities have no quotient.
    let slope = select(rise.equals(run), select(run.equals(T::ZERO), T::ZERO, T::ONE), slope);
    let angle = first_quadrant_angle(slope, steep);
    select(T::same_bits(x.bits(), run.bits()), angle, constant::<T>(PI) - angle).copysign(y)
}
