//! Turns random bits into integers, by scaling rather than by rejection, so that each uses a fixed share of the stream.

use std::cell::Cell;
use std::ops::Range;

use belay_core::random::takes_whole_block;
use belay_core::{Element, with_element};

use crate::access::Output;
use crate::simd::vectorized;

/// Integers wrap alike whatever their sign, so dtypes of one width share their loops.
macro_rules! with_unsigned {
    ($dtype:expr, $type:ident => $body:expr) => {
        with_element!(
            $dtype.to_unsigned(), $type => $body; U8 u8, U16 u16, U32 u32, U64 u64; other => unreachable!("{other}")
        )
    };
}

#[derive(Clone, Copy)]
pub struct Integers {
    /// The low 64 bits of the least value.
    low: u64,
    span: u128,
}

impl Integers {
    pub fn new(low: i128, high: i128) -> Self {
        Self { low: low as u64, span: high.abs_diff(low) }
    }

    pub fn is_wide(self) -> bool {
        takes_whole_block(self.span)
    }

    pub fn write(self, words: &[u64], output: &Output, positions: Range<usize>) {
        with_unsigned!(output.dtype, T => scale::<T>(self, words, output.cells(output.flat(positions))))
    }
}

fn scale<T: Element>(integers: Integers, words: &[u64], output: &[Cell<T>]) {
    let Integers { low, span } = integers;
    if integers.is_wide() {
        for (element, &[lower, upper]) in output.iter().zip(words.as_chunks().0) {
            let step = (upper as u128 * span + ((lower as u128 * span) >> 64)) >> 64;
            element.set(T::from_u64(low.wrapping_add(step as u64)));
        }
    } else {
        vectorized!(for (element, &word) in output.iter().zip(words) {
            let span = span as u32 as u64;
            let step = ((word >> 32) * span + ((word as u32 as u64 * span) >> 32)) >> 32;
            element.set(T::from_u64(low.wrapping_add(step)));
        });
    }
}

/// Grows a shuffle of `0..first` by one number for each word (Fisher-Yates, inside out).
pub fn extend_shuffle(words: &[u64], output: &Output, first: usize) {
    with_unsigned!(output.dtype, T => insert::<T>(words, output.cells(output.flat(0..first + words.len())), first))
}

fn insert<T: Element>(words: &[u64], output: &[Cell<T>], first: usize) {
    for (number, &word) in (first..).zip(words) {
        let place = ((word as u128 * (number as u128 + 1)) >> 64) as usize;
        output[number].set(output[place].get());
        output[place].set(T::from_u64(number as u64));
    }
}
