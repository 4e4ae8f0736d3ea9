//! Reads lanes as keys, and writes sorted words as results. Elements are numbered with the lanes laid end to end.

use std::ops::Range;

use belay_core::order::Ranking;
use belay_core::{with_element, with_float};

use super::keys::Keyed;
use super::words::Word;
use crate::access::{Flat, Input, Output};
use crate::runs::Run;

pub struct Lanes {
    source: Flat<Input>,
    output: Flat<Output>,
    /// All ones to sort downwards, since the complement of a key reverses its order.
    flip: i64,
    pub gives_positions: bool,
    pub count: usize,
    pub length: usize,
    /// The length of a lane of the output.
    pub kept: usize,
}

impl Lanes {
    pub fn new(source: Input, Ranking { descending, gives_positions }: Ranking, output: Output) -> Self {
        let (&length, leading) = source.layout.shape.split_last().expect("a lane has an axis");
        let (count, kept) = (leading.iter().product(), output.layout.shape[leading.len()]);
        assert!(kept == length || (gives_positions && kept < length));
        let (source, output, flip) = (Flat::new(source), Flat::new(output), -(descending as i64));
        Self { source, output, flip, gives_positions, count, length, kept }
    }

    /// Fills `keys` from element `first` on, and returns whether one stands for -0.0.
    pub fn load<W: Word>(&self, first: usize, keys: &mut [W]) -> bool {
        let flip = self.flip;
        with_element!(self.source.array.dtype, T => if const { size_of::<T>() <= size_of::<W>() } {
            let load = move |key: &mut W, value: T| {
                *key = W::from_key(value.to_key() ^ flip);
                value.is_negative_zero()
            };
            self.source.zip(first, keys, load) > 0
        } else { unreachable!("a word holds a key") })
    }

    /// Writes the output from its element `first` on.
    pub fn store<W: Word>(&self, first: usize, words: &[W]) {
        let flip = self.flip;
        if self.gives_positions {
            return self.output.write(first, words, |word| word.halves().1);
        }
        with_element!(self.output.array.dtype, T => if const { size_of::<T>().next_multiple_of(4) == size_of::<W>() } {
            self.output.write(first, words, move |word| T::for_key(word.key() ^ flip))
        })
    }

    pub fn zero<W: Word>(&self) -> W {
        W::from_key(self.flip)
    }

    /// Where the zeros are among sorted keys.
    pub fn zeros_in<W: Word>(&self, sorted: &[W]) -> Range<usize> {
        let zero = self.zero();
        sorted.partition_point(|&key| key < zero)..sorted.partition_point(|&key| key <= zero)
    }

    /// Copies the zeros of a part of a lane to their ranks in the output, since their keys have lost their signs.
    pub fn restore_zeros(&self, lane: usize, part: Range<usize>, ranks: Range<usize>) {
        assert!(!self.gives_positions && lane < self.count && part.end.max(ranks.end) <= self.length);
        let (first, layout) = (lane * self.length, &self.output.array.layout);
        let whole =
            Run { start: layout.offset_of(first), stride: layout.strides[layout.ndim() - 1], length: self.length };
        let places = Run { start: whole.offset(ranks.start), length: ranks.len(), ..whole };
        with_float!(self.source.array.dtype, copy_zeros(self, first + part.start..first + part.end, places))
    }
}

fn copy_zeros<T: Keyed>(Lanes { source, output, .. }: &Lanes, positions: Range<usize>, places: Run) {
    let (places, mut next) = (output.array.lane::<T>(places), 0);
    source.read(positions, &mut |_, values: &[T]| {
        // Storing every value and keeping only the zeros avoids a branch that cannot be predicted.
        next = values.iter().fold(next, |step, &value| {
            places.get(step).inspect(|place| place.set(value));
            step + value.is_float_zero() as usize
        });
    });
}
