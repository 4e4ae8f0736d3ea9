//! Seeded comparisons with naive models.

mod positions;
mod sort;

use std::cmp::Ordering;

use belay_core::{DType, Element, Layout, Scalar, with_element};

use crate::testing::{Array, Dice};

/// An element as the models see it.
#[derive(Clone, Copy)]
struct Value {
    float: f64,
    /// Tells apart the 64-bit integers that round to one float.
    integer: i128,
}

impl Value {
    fn compare(&self, other: &Self) -> Ordering {
        let by_float = self.float.partial_cmp(&other.float).unwrap_or(self.float.is_nan().cmp(&other.float.is_nan()));
        by_float.then(self.integer.cmp(&other.integer))
    }

    /// All that is specified of it: the sign of a zero, but no bits of a NaN.
    fn identity(&self) -> (u64, i128) {
        (if self.float.is_nan() { f64::NAN } else { self.float }.to_bits(), self.integer)
    }
}

fn values(array: &Array) -> Vec<Value> {
    let integer = |offset| match array.view.dtype {
        DType::I64 => array.at::<i64>(offset).into(),
        DType::U64 => array.at::<u64>(offset).into(),
        _ => 0,
    };
    array.view.layout.offsets().map(|offset| Value { float: array.at(offset), integer: integer(offset) }).collect()
}

/// Elements in one of the patterns that sorts are known to stumble on.
fn patterned(dice: &mut Dice, dtype: DType, layout: Layout) -> Array {
    const SPECIALS: [f64; 9] = [0.0, -0.0, 1.0, -1.0, 1e-40, f64::INFINITY, f64::NEG_INFINITY, f64::NAN, -f64::NAN];
    let (pattern, size) = (dice.below(10), layout.size());
    let mut word_at = |at: usize| {
        let value = match pattern {
            0 | 1 if dtype != DType::Bool => return dice.word() as Scalar,
            2 => at as f64,
            3 => -(at as f64),
            4 => at.min(size - at) as f64,
            5 => [f64::INFINITY, -0.0, 3.0][size % 3],
            6 => (at % 7) as f64,
            7 => dice.below(size) as f64 - 40.0,
            8 if at > size / 2 => dice.below(size) as f64,
            _ => dice.pick(&SPECIALS),
        };
        with_element!(dtype, T => T::from_f64(value).to_word())
    };
    with_element!(dtype, T => Array::new(dtype, layout, |at| T::from_word(word_at(at))))
}
