//! Transposes a plane by squares that are one vector wide.

use belay_core::Width;

use crate::map::axis::Axis;
use crate::simd::{Isa, prefetch_run};

/// Bytes in the vectors that every CPU has.
pub(super) const VECTOR: usize = 16;
/// The CPU's own prefetching does not follow runs of `SHORT_RUN` bytes that are a `PAGE` apart.
const SHORT_RUN: usize = 256;
const PAGE: usize = 4096;
const COLUMNS_AHEAD: usize = 16;

/// Copies a plane whose source is adjacent along `across` and whose target is adjacent along `along`.
///
/// # Safety
/// Both planes are aligned and allocated, they do not overlap, and their sides are whole numbers of vectors.
pub(super) unsafe fn transpose<T: Copy>(target: *mut u8, source: *const u8, across: Axis, along: Axis) {
    let side = VECTOR / size_of::<T>();
    let (height, width) = (across.length, along.length);
    let at = |row: usize, column: usize| {
        let (row, column) = (row as isize, column as isize);
        (
            target.wrapping_offset(row * across.to + column * along.to),
            source.wrapping_offset(row * across.from + column * along.from),
        )
    };
    let (has_avx2, mut column) = (Isa::current() >= Isa::Avx2, 0);
    // SAFETY: the squares lie within the planes.
    unsafe {
        while column < width {
            let columns = if has_avx2 && column + 2 * side <= width { 2 * side } else { side };
            if along.from.unsigned_abs() >= PAGE && height * size_of::<T>() <= SHORT_RUN {
                (0..columns)
                    .for_each(|ahead| prefetch_run(at(0, column + COLUMNS_AHEAD + ahead).1, height * size_of::<T>()));
            }
            if columns == side {
                for (target, source) in (0..height).step_by(side).map(|row| at(row, column)) {
                    transpose_square::<T>(target, across.to, source, along.from);
                }
            } else {
                #[cfg(target_arch = "x86_64")]
                transpose_pairs::<T>(at(0, column), across, along.from);
            }
            column += columns;
        }
    }
}

/// # Safety
/// Both squares, whose rows are `to` and `from` bytes apart, are allocated.
#[inline(always)]
unsafe fn transpose_square<T>(target: *mut u8, to: isize, source: *const u8, from: isize) {
    let side = VECTOR / size_of::<T>();
    let mut rows = [[0; VECTOR]; VECTOR];
    for (index, row) in rows[..side].iter_mut().enumerate() {
        // SAFETY: the caller guarantees it.
        *row = unsafe { *source.offset(index as isize * from).cast() };
    }
    // Each perfect shuffle rotates the bits of an element's row and column by one.
    for _ in 0..side.ilog2() {
        let before = rows;
        for index in 0..side / 2 {
            [rows[2 * index], rows[2 * index + 1]] = interleave::<T>(before[index], before[index + side / 2]);
        }
    }
    for (index, row) in rows[..side].iter().enumerate() {
        // SAFETY: the caller guarantees it.
        unsafe { *target.offset(index as isize * to).cast() = *row };
    }
}

/// As [`transpose_square`], for each pair of neighbouring squares along `across`. It takes half as many stores.
///
/// # Safety
/// The CPU has AVX2, and all those squares are allocated.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
unsafe fn transpose_pairs<T>((target, source): (*mut u8, *const u8), across: Axis, from: isize) {
    use std::arch::x86_64::*;
    let side = VECTOR / size_of::<T>();
    for first in (0..across.length).step_by(side) {
        let mut rows = [_mm256_setzero_si256(); VECTOR];
        for (index, row) in rows[..side].iter_mut().enumerate() {
            let half = |index: usize| source.wrapping_offset(index as isize * from + first as isize * across.from);
            // SAFETY: the caller guarantees it.
            *row = unsafe { _mm256_loadu2_m128i(half(index + side).cast(), half(index).cast()) };
        }
        for _ in 0..side.ilog2() {
            let before = rows;
            for index in 0..side / 2 {
                let (a, b) = (before[index], before[index + side / 2]);
                [rows[2 * index], rows[2 * index + 1]] = match const { Width::of::<T>() } {
                    Width::One => [_mm256_unpacklo_epi8(a, b), _mm256_unpackhi_epi8(a, b)],
                    Width::Two => [_mm256_unpacklo_epi16(a, b), _mm256_unpackhi_epi16(a, b)],
                    Width::Four => [_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b)],
                    Width::Eight => [_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b)],
                    Width::Sixteen => [a, b],
                };
            }
        }
        for (index, row) in rows[..side].iter().enumerate() {
            // SAFETY: the caller guarantees it.
            unsafe { _mm256_storeu_si256(target.offset((first + index) as isize * across.to).cast(), *row) };
        }
    }
}

type Vector = [u8; VECTOR];

/// Takes elements from each vector in turn.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn interleave<T>(first: Vector, second: Vector) -> [Vector; 2] {
    use std::arch::x86_64::*;
    use std::mem::transmute;
    // SAFETY: every x86-64 has SSE2, and any bits are a vector.
    unsafe {
        let [a, b] = transmute::<[Vector; 2], [__m128i; 2]>([first, second]);
        transmute::<[__m128i; 2], [Vector; 2]>(match const { Width::of::<T>() } {
            Width::One => [_mm_unpacklo_epi8(a, b), _mm_unpackhi_epi8(a, b)],
            Width::Two => [_mm_unpacklo_epi16(a, b), _mm_unpackhi_epi16(a, b)],
            Width::Four => [_mm_unpacklo_epi32(a, b), _mm_unpackhi_epi32(a, b)],
            Width::Eight => [_mm_unpacklo_epi64(a, b), _mm_unpackhi_epi64(a, b)],
            Width::Sixteen => [a, b],
        })
    }
}

/// Takes elements from each vector in turn.
#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
fn interleave<T>(first: Vector, second: Vector) -> [Vector; 2] {
    let size = size_of::<T>();
    let byte = |at: usize| [first, second][at / size % 2][at / size / 2 * size + at % size];
    [std::array::from_fn(byte), std::array::from_fn(|at| byte(VECTOR + at))]
}
