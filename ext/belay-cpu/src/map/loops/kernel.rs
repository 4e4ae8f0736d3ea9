use std::mem::{MaybeUninit, transmute};

use belay_core::Result;

use crate::simd::Isa;

/// The addresses of up to three runs of elements. Those that a loop does not need may be anything.
pub type Operands = [*const u8; 3];

/// A loop over adjacent elements, written for the compiler to vectorise.
pub trait Loop {
    type Output;
    /// The last instruction set that is worth the time it takes to compile.
    const WIDEST: Isa = Isa::Avx512;

    /// # Safety
    /// Each operand in use has as many elements as `output`, of the type that the loop expects.
    unsafe fn run(output: &mut [MaybeUninit<Self::Output>], operands: Operands) -> Result<()>;
}

/// The output is a reference so that the compiler knows that no operand overlaps it.
type Typed<T> = unsafe fn(&mut [MaybeUninit<T>], *const u8, *const u8, *const u8) -> Result<()>;
type Erased = unsafe fn(*mut [u8], *const u8, *const u8, *const u8) -> Result<()>;

/// A [`Loop`] compiled for this CPU, with its types forgotten.
#[derive(Clone, Copy)]
pub struct Kernel(Erased);

macro_rules! compile_as {
    ($(#[$features:meta])? $name:ident) => {
        /// # Safety
        /// As for [`Loop::run`], on a CPU with the features enabled here.
        $(#[$features])?
        unsafe fn $name<L: Loop>(
            output: &mut [MaybeUninit<L::Output>],
            first: *const u8,
            second: *const u8,
            third: *const u8,
        ) -> Result<()> {
            // SAFETY: the caller guarantees it.
            unsafe { L::run(output, [first, second, third]) }
        }
    };
}

compile_as!(baseline);
#[cfg(target_arch = "x86_64")]
compile_as!(
    #[target_feature(enable = "avx2,fma,f16c")]
    avx2
);
#[cfg(target_arch = "x86_64")]
compile_as!(
    #[target_feature(enable = "avx2,fma,f16c,avx512f,avx512bw,avx512dq,avx512vl")]
    avx512
);

impl Kernel {
    #[inline(always)]
    pub fn of<L: Loop>(isa: Isa) -> Self {
        // A constant condition on its own keeps the loops that it rules out from being compiled.
        #[cfg(target_arch = "x86_64")]
        #[allow(clippy::collapsible_if)]
        {
            if const { matches!(L::WIDEST, Isa::Avx512) } {
                if let Isa::Avx512 = isa {
                    return Self::erasing(avx512::<L>);
                }
            }
            if const { !matches!(L::WIDEST, Isa::Baseline) } {
                if let Isa::Avx2 | Isa::Avx512 = isa {
                    return Self::erasing(avx2::<L>);
                }
            }
        }
        let _ = (isa, L::WIDEST);
        Self::erasing(baseline::<L>)
    }

    #[inline(always)]
    fn erasing<T>(function: Typed<T>) -> Self {
        // SAFETY: references and pointers to slices of any type are passed alike.
        Self(unsafe { transmute::<Typed<T>, Erased>(function) })
    }

    /// # Safety
    /// `output` and the operands in use are aligned runs of `count` elements of the kernel's types, and no operand
    /// overlaps `output`.
    #[inline(always)]
    pub unsafe fn run(self, output: *mut u8, [first, second, third]: Operands, count: usize) -> Result<()> {
        // SAFETY: the caller guarantees it.
        unsafe { (self.0)(std::ptr::slice_from_raw_parts_mut(output, count), first, second, third) }
    }
}
