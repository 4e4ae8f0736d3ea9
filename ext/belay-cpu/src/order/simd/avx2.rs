use std::arch::x86_64::*;
use std::marker::PhantomData;

use super::vector::{PARTITIONS, Vector};
use crate::order::words::Word;

#[derive(Clone, Copy)]
pub struct Avx2<W>(__m256i, PhantomData<W>);

impl<W: Word> Avx2<W> {
    #[inline(always)]
    fn new(bits: __m256i) -> Self {
        Self(bits, PhantomData)
    }

    /// Each 32-bit unit's number.
    #[inline(always)]
    fn units(self) -> __m256i {
        // SAFETY: a vector exists, so the CPU has the instructions.
        unsafe { _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7) }
    }

    /// Ones in the first `count` words.
    #[inline(always)]
    fn first(self, count: usize) -> __m256i {
        // SAFETY: as above.
        unsafe { _mm256_cmpgt_epi32(_mm256_set1_epi32((count.min(Self::WIDTH) * Self::UNITS) as i32), self.units()) }
    }

    #[inline(always)]
    fn is_below(self, Self(other, _): Self) -> __m256i {
        // SAFETY: as above.
        unsafe { if Self::UNITS == 1 { _mm256_cmpgt_epi32(other, self.0) } else { _mm256_cmpgt_epi64(other, self.0) } }
    }

    #[inline(always)]
    fn or_where(self, mask: __m256i, other: Self) -> Self {
        // SAFETY: as above.
        Self::new(unsafe { _mm256_blendv_epi8(self.0, other.0, mask) })
    }
}

impl<W: Word> Vector for Avx2<W> {
    type Word = W;

    #[inline(always)]
    unsafe fn splat(word: W) -> Self {
        // SAFETY: the caller guarantees it.
        Self::new(unsafe {
            if Self::UNITS == 1 { _mm256_set1_epi32(word.key() as i32) } else { _mm256_set1_epi64x(word.key()) }
        })
    }

    #[inline(always)]
    unsafe fn load(from: *const W, count: usize) -> Self {
        // SAFETY: the caller guarantees it; masked lanes are not touched.
        unsafe {
            let padding = Self::splat(W::MAX);
            let mask = padding.first(count);
            padding.or_where(mask, Self::new(_mm256_maskload_epi32(from.cast(), mask)))
        }
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut W, count: usize) {
        // SAFETY: the caller guarantees it; masked lanes are not touched.
        unsafe {
            // A masked store is slower on AMD's CPUs than a mispredicted branch.
            if count >= Self::WIDTH {
                _mm256_storeu_si256(to.cast(), self.0);
            } else if count > 0 {
                _mm256_maskstore_epi32(to.cast(), self.first(count), self.0);
            }
        }
    }

    #[inline(always)]
    unsafe fn split(self, pivot: Self, start: *mut W, end: *mut W) -> usize {
        // SAFETY: the caller guarantees space for a vector at each end.
        unsafe {
            let below = _mm256_movemask_ps(_mm256_castsi256_ps(self.is_below(pivot))) as u8;
            let units = _mm256_cvtepu8_epi32(_mm_loadl_epi64(PARTITIONS[below as usize].as_ptr().cast()));
            let parted = Self::new(_mm256_permutevar8x32_epi32(self.0, units));
            parted.store(start, Self::WIDTH);
            parted.store(end.sub(Self::WIDTH), Self::WIDTH);
            below.count_ones() as usize / Self::UNITS
        }
    }

    #[inline(always)]
    fn ordered(self, other: Self) -> [Self; 2] {
        if Self::UNITS == 1 {
            // SAFETY: a vector exists, so the CPU has the instructions.
            return unsafe {
                [Self::new(_mm256_min_epi32(self.0, other.0)), Self::new(_mm256_max_epi32(self.0, other.0))]
            };
        }
        let swaps = other.is_below(self);
        [self.or_where(swaps, other), other.or_where(swaps, self)]
    }

    #[inline(always)]
    fn exchanged(self, pattern: usize) -> Self {
        // SAFETY: as above.
        unsafe {
            let sources = _mm256_xor_si256(self.units(), _mm256_set1_epi32((pattern * Self::UNITS) as i32));
            Self::new(_mm256_permutevar8x32_epi32(self.0, sources))
        }
    }

    #[inline(always)]
    fn blend(self, other: Self, bit: usize) -> Self {
        // SAFETY: as above.
        Self::new(unsafe {
            match bit * Self::UNITS {
                1 => _mm256_blend_epi32::<0xaa>(self.0, other.0),
                2 => _mm256_blend_epi32::<0xcc>(self.0, other.0),
                _ => _mm256_blend_epi32::<0xf0>(self.0, other.0),
            }
        })
    }

    #[inline(always)]
    fn zip(self, Self(other, _): Self) -> [Self; 2] {
        // SAFETY: as above.
        unsafe {
            let (low, high) = match Self::UNITS {
                1 => (_mm256_unpacklo_epi32(self.0, other), _mm256_unpackhi_epi32(self.0, other)),
                _ => (_mm256_unpacklo_epi64(self.0, other), _mm256_unpackhi_epi64(self.0, other)),
            };
            [
                Self::new(_mm256_permute2x128_si256::<0x20>(low, high)),
                Self::new(_mm256_permute2x128_si256::<0x31>(low, high)),
            ]
        }
    }
}
