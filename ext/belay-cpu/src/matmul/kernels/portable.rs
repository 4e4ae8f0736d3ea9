//! Vectors as plain arrays, which the compiler maps to whatever every CPU of the target has.

use std::array::from_fn;

use belay_core::{Bool, Element};

use super::vector::Vector;

pub trait Ring: Element {
    fn plus(self, other: Self) -> Self;
    fn plus_product(self, a: Self, b: Self) -> Self;
}

macro_rules! rings {
    ($($($type:ty),+: |$sum:ident, $a:ident, $b:ident| $plus:expr, $plus_product:expr;)*) => {$($(
        impl Ring for $type {
            #[inline(always)]
            fn plus(self, $a: Self) -> Self {
                let $sum = self;
                $plus
            }

            #[inline(always)]
            fn plus_product(self, $a: Self, $b: Self) -> Self {
                let $sum = self;
                $plus_product
            }
        }
    )+)*};
}

rings! {
    f32, f64: |sum, a, b| sum + a, if cfg!(target_arch = "aarch64") { a.mul_add(b, sum) } else { sum + a * b };
    u8, u16, u32, u64: |sum, a, b| sum.wrapping_add(a), sum.wrapping_add(a.wrapping_mul(b));
    Bool: |sum, a, b| Bool(sum.0 | a.0), Bool(sum.0 | a.0 & b.0);
}

#[derive(Clone, Copy)]
pub struct Lanes<T, const N: usize>([T; N]);

impl<T: Ring, const N: usize> Vector for Lanes<T, N> {
    const LANES: usize = N;
    const HAS_MASKS: bool = false;
    type Element = T;
    type Mask = usize;

    #[inline(always)]
    unsafe fn mask(lanes: usize) -> usize {
        lanes
    }

    #[inline(always)]
    unsafe fn zero() -> Self {
        Self([T::default(); N])
    }

    #[inline(always)]
    unsafe fn splat(from: *mut u8) -> Self {
        // SAFETY: the caller guarantees it.
        Self([unsafe { from.cast::<T>().read() }; N])
    }

    #[inline(always)]
    unsafe fn load_part(from: *mut u8, lanes: usize) -> Self {
        // SAFETY: the caller guarantees it.
        unsafe {
            if lanes == N {
                return Self::load(from);
            }
            let mut part = Self::zero();
            from.cast::<T>().copy_to_nonoverlapping(part.0.as_mut_ptr(), lanes);
            part
        }
    }

    #[inline(always)]
    unsafe fn store_part(self, to: *mut u8, lanes: usize) {
        // SAFETY: the caller guarantees it.
        unsafe { if lanes == N { self.store(to) } else { self.0.as_ptr().copy_to_nonoverlapping(to.cast(), lanes) } }
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(from_fn(|lane| self.0[lane].plus(other.0[lane])))
    }

    #[inline(always)]
    fn add_product(self, a: Self, b: Self) -> Self {
        Self(from_fn(|lane| self.0[lane].plus_product(a.0[lane], b.0[lane])))
    }

    #[inline(always)]
    unsafe fn store_sum(self, to: *mut u8, accumulate: bool) {
        let (to, sum) = (to.cast::<T>(), self.0.into_iter().fold(T::default(), T::plus));
        // SAFETY: the caller guarantees it.
        unsafe { to.write(if accumulate { to.read().plus(sum) } else { sum }) }
    }

    #[inline(always)]
    fn rotate(self, lanes: usize) -> Self {
        Self(from_fn(|lane| self.0[(lane + lanes) % N]))
    }

    #[inline(always)]
    fn interleave(self, other: Self) -> [Self; 2] {
        [0, N].map(|start| Self(from_fn(|lane| [self, other][(start + lane) % 2].0[(start + lane) / 2])))
    }
}
