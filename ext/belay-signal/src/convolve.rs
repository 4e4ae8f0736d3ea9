//! Convolution by direct sums, so that each element is as accurate as its own terms allow.

use std::ops::Range;

use belay_core::{DType, Element};
use belay_cpu::{Chunk, dispatch};

/// How many sums are taken side by side.
const WIDTH: usize = 32;
/// How many terms are summed before they join the total, which keeps long sums accurate.
const TERMS: usize = 128;

/// Element `i` of the result is the sum over `j` of `a[start + i - j] * v[j]`, where `a` has such an element. The inputs
/// `a` and `v` are contiguous vectors of the result's dtype, which is `F32`, `F64` or `I64`. It is fastest if `v` is the
/// shorter. `length` is that of the whole result, and chunks begin at multiples of [`sums_together`].
pub fn convolve(chunk: Chunk, start: isize, length: usize) {
    match chunk.output_dtype() {
        DType::F32 => fill::<f32, f64>(chunk, start, length),
        DType::F64 => fill::<f64, f64>(chunk, start, length),
        _ => fill::<i64, i64>(chunk, start, length),
    }
}

/// How many neighbouring elements of a result of this length cost no more than one.
pub fn sums_together(length: usize) -> usize {
    if length < WIDTH { 1 } else { WIDTH }
}

trait Sum: Element {
    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
}

impl Sum for f64 {
    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self + other
    }

    #[inline(always)]
    fn times(self, other: Self) -> Self {
        self * other
    }
}

impl Sum for i64 {
    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self.wrapping_add(other)
    }

    #[inline(always)]
    fn times(self, other: Self) -> Self {
        self.wrapping_mul(other)
    }
}

fn fill<T: Element, S: Sum>(chunk: Chunk, start: isize, length: usize) {
    let [a, v] = [0, 1].map(|at| chunk.input_slice::<T>(at));
    let first = start + chunk.first as isize;
    let result = chunk.into_unset_output::<T>().into_slice().expect("the result is contiguous");
    dispatch(
        #[inline(always)]
        || {
            if sums_together(length) == 1 {
                return (first..).zip(result).for_each(|(at, sum)| *sum = lone_sum::<T, S>(a, v, at).cast());
            }
            for (at, group) in (first..).step_by(WIDTH).zip(result.chunks_mut(WIDTH)) {
                let (wide, mut sums) = (neighbouring_sums::<T, S>(a, v, at), [T::default(); WIDTH]);
                (0..WIDTH).for_each(|lane| sums[lane] = wide[lane].cast());
                match group.first_chunk_mut::<WIDTH>() {
                    Some(whole) => *whole = sums,
                    None => group.copy_from_slice(&sums[..group.len()]),
                }
            }
        },
    )
}

/// The part of `from..to` that lies in `within`.
#[inline(always)]
fn clamped(from: isize, to: isize, within: Range<usize>) -> Range<usize> {
    let clamp = |at: isize| (at.max(within.start as isize) as usize).min(within.end);
    clamp(from)..clamp(to.max(from))
}

#[inline(always)]
fn add_products<T: Element, S: Sum>(sums: &mut [S], values: &[T], factor: T) {
    for lane in 0..sums.len().min(values.len()) {
        sums[lane] = sums[lane].plus(values[lane].cast::<S>().times(factor.cast()));
    }
}

/// The sums from `at` on.
#[inline(always)]
fn neighbouring_sums<T: Element, S: Sum>(a: &[T], v: &[T], at: isize) -> [S; WIDTH] {
    let (length, end) = (a.len() as isize, at + WIDTH as isize);
    let terms = clamped(at + 1 - length, end, 0..v.len());
    let mut totals = [S::default(); WIDTH];
    for block in terms.start / TERMS..terms.end.div_ceil(TERMS) {
        let block = terms.start.max(block * TERMS)..terms.end.min((block + 1) * TERMS);
        let in_every_lane = clamped(end - length, at + 1, block.clone());
        let mut sums = [S::default(); WIDTH];
        if block.start < in_every_lane.start {
            sums = ragged_sums(a, v, at, block.start..in_every_lane.start);
        }
        for j in in_every_lane.clone() {
            add_products(&mut sums, &a[at as usize - j..][..WIDTH], v[j]);
        }
        if in_every_lane.end < block.end {
            let rest: [S; WIDTH] = ragged_sums(a, v, at, in_every_lane.end..block.end);
            (0..WIDTH).for_each(|lane| sums[lane] = sums[lane].plus(rest[lane]));
        }
        (0..WIDTH).for_each(|lane| totals[lane] = totals[lane].plus(sums[lane]));
    }
    totals
}

/// The sums of terms that only some lanes have. Zeros cannot stand in for the rest, since `v` may hold an infinity.
#[inline(never)]
fn ragged_sums<T: Element, S: Sum>(a: &[T], v: &[T], at: isize, terms: Range<usize>) -> [S; WIDTH] {
    let mut sums = [S::default(); WIDTH];
    for j in terms {
        let from = at - j as isize;
        add_products(&mut sums[(-from).max(0) as usize..], &a[from.max(0) as usize..], v[j]);
    }
    sums
}

/// For a result too short to fill the lanes, which take its terms instead.
#[inline(always)]
fn lone_sum<T: Element, S: Sum>(a: &[T], v: &[T], at: isize) -> S {
    const LANES: usize = 8;
    let terms = clamped(at + 1 - a.len() as isize, at + 1, 0..v.len());
    let a = &a[clamped(at + 1 - terms.end as isize, at + 1 - terms.start as isize, 0..a.len())];
    let product = |(a, v): (&T, &T)| a.cast::<S>().times(v.cast());
    let mut total = S::default();
    for (a, v) in a.rchunks(LANES * TERMS).zip(v[terms].chunks(LANES * TERMS)) {
        let ((a_rest, a), (v, v_rest)) = (a.as_rchunks::<LANES>(), v.as_chunks::<LANES>());
        let mut sums = [S::default(); LANES];
        for (a, v) in a.iter().rev().zip(v) {
            (0..LANES).for_each(|lane| sums[lane] = sums[lane].plus(product((&a[LANES - 1 - lane], &v[lane]))));
        }
        let rest = a_rest.iter().rev().zip(v_rest).map(product);
        total = total.plus(sums.into_iter().chain(rest).fold(S::default(), S::plus));
    }
    total
}
