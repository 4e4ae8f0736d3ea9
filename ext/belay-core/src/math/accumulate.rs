//! One step of a reduction of floats.

use super::float::{Real, select};

/// Adds `value` to a total, and what that rounds off to the total's error.
#[inline(always)]
pub fn add_compensated<T: Real>((total, error): (T, T), value: T, subtract: impl Fn(T, T) -> T) -> (T, T) {
    let sum = total + value;
    let added = subtract(sum, total);
    (sum, error + (subtract(total, subtract(sum, added)) + subtract(value, added)))
}

/// A NaN if either is one, and `best` if they are equal.
#[inline(always)]
pub fn greater_of<T: Real>(best: T, value: T) -> T {
    select(value.is_nan(), value, best.at_least(value))
}
