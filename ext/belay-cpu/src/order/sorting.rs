//! Sorting and merging words, in vectors where that can be done.

use std::hint::select_unpredictable;

#[cfg(target_arch = "x86_64")]
use super::simd;
use super::words::Word;
use crate::access::Scratch;
use crate::simd::Isa;

thread_local! {
    pub static UNSORTED: Scratch = const { Scratch::new() };
    pub static SORTED: Scratch = const { Scratch::new() };
}

/// The most that one chunk sorts.
pub fn longest_run<W: Word>() -> usize {
    let is_vectorized = size_of::<W>() <= 8 && Isa::current() > Isa::Baseline;
    if is_vectorized { (1 << 20) / size_of::<W>() } else { 1 << 16 }
}

/// Sorts each run of `length` words into the same place in `sorted`, and leaves `words` spoilt.
pub fn sort_runs<W: Word>(words: &mut [W], sorted: &mut [W], length: usize) {
    #[cfg(target_arch = "x86_64")]
    if simd::sort_runs(words, sorted, length) {
        return;
    }
    sorted.copy_from_slice(words);
    sorted.chunks_exact_mut(length).for_each(<[W]>::sort_unstable);
}

/// For other crates' kernels. It leaves `words` spoilt.
pub fn sort_words(words: &mut [i64], sorted: &mut [i64]) {
    if !words.is_empty() {
        sort_runs(words, sorted, words.len());
    }
}

/// `merged` is as long as both together.
pub fn merge<W: Word>([mut first, mut second]: [&[W]; 2], merged: &mut [W]) {
    assert_eq!(first.len() + second.len(), merged.len());
    for (low, high) in [(first, second), (second, first)] {
        if low.last().zip(high.first()).is_none_or(|(last, next)| last <= next) {
            merged[..low.len()].copy_from_slice(low);
            return merged[low.len()..].copy_from_slice(high);
        }
    }
    #[cfg(target_arch = "x86_64")]
    if simd::merge([first, second], merged) {
        return;
    }
    let mut done = 0;
    while let ([a, ..], [b, ..]) = (first, second) {
        merged[done] = select_unpredictable(a <= b, *a, *b);
        (first, second, done) = (&first[(a <= b) as usize..], &second[(a > b) as usize..], done + 1);
    }
    merged[done..].copy_from_slice(if first.is_empty() { second } else { first });
}
