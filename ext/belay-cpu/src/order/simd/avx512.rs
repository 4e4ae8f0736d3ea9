use std::arch::x86_64::*;
use std::marker::PhantomData;

use super::vector::{PARTITIONS, Vector};
use crate::order::words::Word;

#[derive(Clone, Copy)]
pub struct Avx512<W>(__m512i, PhantomData<W>);

impl<W: Word> Avx512<W> {
    #[inline(always)]
    fn new(bits: __m512i) -> Self {
        Self(bits, PhantomData)
    }

    /// The 32-bit units of the first `count` words.
    #[inline(always)]
    fn first(count: usize) -> __mmask16 {
        ((1u32 << (count.min(Self::WIDTH) * Self::UNITS)) - 1) as u16
    }

    /// Each 32-bit unit's number.
    #[inline(always)]
    fn units(self) -> __m512i {
        // SAFETY: a vector exists, so the CPU has the instructions.
        unsafe { _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15) }
    }
}

impl<W: Word> Vector for Avx512<W> {
    type Word = W;

    #[inline(always)]
    unsafe fn splat(word: W) -> Self {
        // SAFETY: the caller guarantees it.
        Self::new(unsafe {
            if Self::UNITS == 1 { _mm512_set1_epi32(word.key() as i32) } else { _mm512_set1_epi64(word.key()) }
        })
    }

    #[inline(always)]
    unsafe fn load(from: *const W, count: usize) -> Self {
        // SAFETY: the caller guarantees it; masked lanes are not touched.
        Self::new(unsafe { _mm512_mask_loadu_epi32(Self::splat(W::MAX).0, Self::first(count), from.cast()) })
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut W, count: usize) {
        // SAFETY: the caller guarantees it; masked lanes are not touched.
        unsafe { _mm512_mask_storeu_epi32(to.cast(), Self::first(count), self.0) }
    }

    #[inline(always)]
    unsafe fn split(self, pivot: Self, start: *mut W, end: *mut W) -> usize {
        // SAFETY: the caller guarantees space for a vector at each end.
        unsafe {
            if Self::UNITS == 1 {
                // Compressing straight to memory takes a hundred cycles on Zen 4.
                let below = _mm512_cmplt_epi32_mask(self.0, pivot.0);
                let count = below.count_ones() as usize;
                Self::new(_mm512_mask_compress_epi32(self.0, below, self.0)).store(start, 16);
                Self::new(_mm512_mask_compress_epi32(self.0, !below, self.0)).store(end.sub(16 - count), 16 - count);
                return count;
            }
            let below = _mm512_cmplt_epi64_mask(self.0, pivot.0);
            let lanes = _mm512_cvtepu8_epi64(_mm_loadl_epi64(PARTITIONS[below as usize].as_ptr().cast()));
            let parted = Self::new(_mm512_permutexvar_epi64(lanes, self.0));
            parted.store(start, 8);
            parted.store(end.sub(8), 8);
            below.count_ones() as usize
        }
    }

    #[inline(always)]
    fn ordered(self, Self(other, _): Self) -> [Self; 2] {
        // SAFETY: a vector exists, so the CPU has the instructions.
        unsafe {
            match Self::UNITS {
                1 => [Self::new(_mm512_min_epi32(self.0, other)), Self::new(_mm512_max_epi32(self.0, other))],
                _ => [Self::new(_mm512_min_epi64(self.0, other)), Self::new(_mm512_max_epi64(self.0, other))],
            }
        }
    }

    #[inline(always)]
    fn exchanged(self, pattern: usize) -> Self {
        // SAFETY: as above.
        unsafe {
            let sources = _mm512_xor_si512(self.units(), _mm512_set1_epi32((pattern * Self::UNITS) as i32));
            Self::new(_mm512_permutexvar_epi32(sources, self.0))
        }
    }

    #[inline(always)]
    fn blend(self, other: Self, bit: usize) -> Self {
        let mask: u16 = [0xaaaa, 0xcccc, 0xf0f0, 0xff00][bit.ilog2() as usize];
        // SAFETY: as above.
        Self::new(unsafe {
            match Self::UNITS {
                1 => _mm512_mask_blend_epi32(mask, self.0, other.0),
                _ => _mm512_mask_blend_epi64(mask as u8, self.0, other.0),
            }
        })
    }

    #[inline(always)]
    fn zip(self, other: Self) -> [Self; 2] {
        // SAFETY: as above.
        unsafe {
            let low = match Self::UNITS {
                1 => _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23),
                _ => _mm512_setr_epi32(0, 1, 16, 17, 2, 3, 18, 19, 4, 5, 20, 21, 6, 7, 22, 23),
            };
            let high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
            [
                Self::new(_mm512_permutex2var_epi32(self.0, low, other.0)),
                Self::new(_mm512_permutex2var_epi32(self.0, high, other.0)),
            ]
        }
    }
}
