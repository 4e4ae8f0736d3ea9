//! The activation functions of neural networks. Each works from its tail, so nothing cancels for negative operands.

use super::coefficients::NORMAL_TAIL;
use super::exponential::{UNLIFT, lifted_decay};
use super::float::{Pair, Real, by_width, constant, select};

/// `weight / (1 + e^-t)`, where `t` has the magnitude `size`. `weight` must be small if `t` is negative.
#[inline(always)]
fn logistic<T: Real>(weight: T, size: Pair<T>, is_negative: T::Mask) -> T {
    let (decay, unlift) = (lifted_decay(size), constant(UNLIFT));
    select(is_negative, weight * decay, weight) / decay.mul_add(unlift, T::ONE) * select(is_negative, unlift, T::ONE)
}

/// Stands in for an operand so negative that the result is -0, since infinity times 0 is NaN.
#[inline(always)]
fn bounded_below<T: Real>(x: T) -> T {
    x.at_least(constant(-1000.0))
}

#[inline(always)]
pub fn sigmoid<T: Real>(x: T) -> T {
    logistic(T::ONE, Pair { high: x.abs(), low: T::ZERO }, x.below(T::ZERO))
}

#[inline(always)]
pub fn silu<T: Real>(x: T) -> T {
    logistic(bounded_below(x), Pair { high: x.abs(), low: T::ZERO }, x.below(T::ZERO))
}

/// x Φ(x), which is max(x, 0) - |x| Φ(-|x|).
#[inline(always)]
pub fn gelu<T: Real>(x: T) -> T {
    let (size, half) = (x.abs().at_most(by_width(17.0, 40.0)), constant::<T>(0.5));
    let inverse = T::ONE / (size + constant(4.0));
    let ratio = NORMAL_TAIL.at(size.mul_add(inverse, -half)) * (size * inverse);
    let tail = ratio * lifted_decay(Pair::product(size, size * half));
    let result = tail.mul_add(constant(-UNLIFT), x.at_least(T::ZERO)).copysign(x);
    select(size.below(constant(0.25 / T::INTEGERS)), x * half, result)
}

/// x (1 + tanh(u)) / 2, which is x sigmoid(2u), where u is √(2/π) (x + 0.044715 x³).
#[inline(always)]
pub fn gelu_tanh<T: Real>(x: T) -> T {
    let linear = Pair::<T>::constant(1.5957691216057308, -9.96930880911092e-17);
    let cubic = Pair::<T>::constant(0.07135481627260025, -6.175149918155315e-19);
    // The exponential magnifies the error of 2u by its size, so that is found in twice the precision.
    let size = x.abs().at_most(by_width(12.0, 23.0));
    let bend = cubic.times(size).times(size);
    let slope = Pair::sum(bend.high.at_least(linear.high), bend.high.at_most(linear.high));
    let slope = Pair { low: slope.low + (bend.low + linear.low), ..slope };
    logistic(bounded_below(x), slope.times(size), x.below(T::ZERO))
}
