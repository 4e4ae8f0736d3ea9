//! Vectors of floats in AVX2 and AVX-512.

use std::arch::x86_64::*;
use std::array::from_fn;
use std::mem::transmute;

use super::vector::Vector;

macro_rules! vector {
    (
        $name:ident($register:ty) of $element:ty, $Mask:ty:
        $zero:ident, $splat:ident, $add:ident, $multiply_add:ident,
        mask: |$lanes:ident| $mask:expr,
        load: |$from:ident, $load_mask:ident| $load:expr,
        store: $store:ident,
        sum: |$vector:ident| $sum:expr,
        interleave: |$a:ident, $b:ident| $interleave:expr,
    ) => {
        #[derive(Clone, Copy)]
        pub struct $name($register);

        impl Vector for $name {
            const LANES: usize = size_of::<$register>() / size_of::<$element>();
            const HAS_MASKS: bool = true;
            type Element = $element;
            type Mask = $Mask;

            #[inline(always)]
            unsafe fn mask($lanes: usize) -> $Mask {
                #[allow(unused_unsafe, reason = "only some masks are made by intrinsics")]
                // SAFETY: the caller guarantees it.
                unsafe {
                    $mask
                }
            }

            #[inline(always)]
            unsafe fn zero() -> Self {
                // SAFETY: the caller guarantees it.
                unsafe { Self($zero()) }
            }

            #[inline(always)]
            unsafe fn splat(from: *mut u8) -> Self {
                // SAFETY: the caller guarantees it.
                unsafe { Self($splat(from.cast::<$element>().read())) }
            }

            #[inline(always)]
            unsafe fn load_part($from: *mut u8, $load_mask: $Mask) -> Self {
                // SAFETY: the caller guarantees it.
                unsafe { Self($load) }
            }

            #[inline(always)]
            unsafe fn store_part(self, to: *mut u8, mask: $Mask) {
                // SAFETY: the caller guarantees it.
                unsafe { $store(to.cast(), mask, self.0) }
            }

            #[inline(always)]
            fn add(self, other: Self) -> Self {
                // SAFETY: a vector exists, so the CPU has the instructions.
                unsafe { Self($add(self.0, other.0)) }
            }

            #[inline(always)]
            fn add_product(self, a: Self, b: Self) -> Self {
                // SAFETY: a vector exists, so the CPU has the instructions.
                unsafe { Self($multiply_add(a.0, b.0, self.0)) }
            }

            #[inline(always)]
            unsafe fn store_sum(self, to: *mut u8, accumulate: bool) {
                // SAFETY: the caller guarantees it.
                unsafe {
                    let (to, $vector) = (to.cast::<$element>(), self.0);
                    let sum = $sum;
                    to.write(if accumulate { to.read() + sum } else { sum })
                }
            }

            #[inline(always)]
            fn rotate(self, lanes: usize) -> Self {
                // SAFETY: any bits are a register or its elements.
                unsafe {
                    type Elements = [$element; $name::LANES];
                    let before = transmute::<$register, Elements>(self.0);
                    Self(transmute::<Elements, $register>(from_fn(|lane| before[(lane + lanes) % Self::LANES])))
                }
            }

            #[inline(always)]
            fn interleave(self, other: Self) -> [Self; 2] {
                // SAFETY: a vector exists, so the CPU has the instructions.
                unsafe {
                    let ($a, $b) = (self.0, other.0);
                    let [low, high] = $interleave;
                    [Self(low), Self(high)]
                }
            }
        }
    };
}

/// The indices that interleave two vectors of `N` lanes, from lane `start` of each.
#[inline(always)]
fn alternating<T: From<u8>, const N: usize>(start: usize) -> [T; N] {
    from_fn(|lane| T::from((start + lane / 2 + lane % 2 * N) as u8))
}

vector! {
    F32x16(__m512) of f32, __mmask16:
    _mm512_setzero_ps, _mm512_set1_ps, _mm512_add_ps, _mm512_fmadd_ps,
    mask: |lanes| ((1u32 << lanes) - 1) as u16,
    load: |from, mask| _mm512_maskz_loadu_ps(mask, from.cast()),
    store: _mm512_mask_storeu_ps,
    sum: |vector| _mm512_reduce_add_ps(vector),
    interleave: |a, b| [
        _mm512_permutex2var_ps(a, transmute::<[i32; 16], __m512i>(alternating(0)), b),
        _mm512_permutex2var_ps(a, transmute::<[i32; 16], __m512i>(alternating(8)), b),
    ],
}

vector! {
    F64x8(__m512d) of f64, __mmask8:
    _mm512_setzero_pd, _mm512_set1_pd, _mm512_add_pd, _mm512_fmadd_pd,
    mask: |lanes| ((1u32 << lanes) - 1) as u8,
    load: |from, mask| _mm512_maskz_loadu_pd(mask, from.cast()),
    store: _mm512_mask_storeu_pd,
    sum: |vector| _mm512_reduce_add_pd(vector),
    interleave: |a, b| [
        _mm512_permutex2var_pd(a, transmute::<[i64; 8], __m512i>(alternating(0)), b),
        _mm512_permutex2var_pd(a, transmute::<[i64; 8], __m512i>(alternating(4)), b),
    ],
}

vector! {
    F32x8(__m256) of f32, __m256i:
    _mm256_setzero_ps, _mm256_set1_ps, _mm256_add_ps, _mm256_fmadd_ps,
    mask: |lanes| _mm256_cmpgt_epi32(_mm256_set1_epi32(lanes as i32), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7)),
    load: |from, mask| _mm256_maskload_ps(from.cast(), mask),
    store: _mm256_maskstore_ps,
    sum: |vector| {
        let four = _mm_add_ps(_mm256_castps256_ps128(vector), _mm256_extractf128_ps::<1>(vector));
        let two = _mm_add_ps(four, _mm_movehl_ps(four, four));
        _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)))
    },
    interleave: |a, b| {
        let (low, high) = (_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b));
        [_mm256_permute2f128_ps::<0x20>(low, high), _mm256_permute2f128_ps::<0x31>(low, high)]
    },
}

vector! {
    F64x4(__m256d) of f64, __m256i:
    _mm256_setzero_pd, _mm256_set1_pd, _mm256_add_pd, _mm256_fmadd_pd,
    mask: |lanes| _mm256_cmpgt_epi64(_mm256_set1_epi64x(lanes as i64), _mm256_setr_epi64x(0, 1, 2, 3)),
    load: |from, mask| _mm256_maskload_pd(from.cast(), mask),
    store: _mm256_maskstore_pd,
    sum: |vector| {
        let two = _mm_add_pd(_mm256_castpd256_pd128(vector), _mm256_extractf128_pd::<1>(vector));
        _mm_cvtsd_f64(_mm_add_sd(two, _mm_unpackhi_pd(two, two)))
    },
    interleave: |a, b| {
        let (low, high) = (_mm256_unpacklo_pd(a, b), _mm256_unpackhi_pd(a, b));
        [_mm256_permute2f128_pd::<0x20>(low, high), _mm256_permute2f128_pd::<0x31>(low, high)]
    },
}
