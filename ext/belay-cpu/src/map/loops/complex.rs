//! Loops that split complex elements into their parts, and put them together.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use belay_core::{DType, Result};

use super::kernel::{Kernel, Loop, Operands};
use crate::simd::Isa;

/// `dtype` is that of the part.
pub fn part_kernel(dtype: DType, which: u8, isa: Isa) -> Kernel {
    match (dtype, which) {
        (DType::F32, 0) => Kernel::of::<Part<f32, 0>>(isa),
        (DType::F32, _) => Kernel::of::<Part<f32, 1>>(isa),
        (_, 0) => Kernel::of::<Part<f64, 0>>(isa),
        _ => Kernel::of::<Part<f64, 1>>(isa),
    }
}

pub fn complex_kernel(dtype: DType, isa: Isa) -> Kernel {
    if dtype == DType::C64 { Kernel::of::<Complex<f32>>(isa) } else { Kernel::of::<Complex<f64>>(isa) }
}

struct Part<T, const WHICH: usize>(PhantomData<T>);

impl<T: Copy, const WHICH: usize> Loop for Part<T, WHICH> {
    type Output = T;
    const WIDEST: Isa = Isa::Avx2;

    #[inline(always)]
    unsafe fn run(output: &mut [MaybeUninit<T>], [values, ..]: Operands) -> Result<()> {
        for (index, result) in output.iter_mut().enumerate() {
            // SAFETY: the operand has a pair for each element of the output.
            result.write(unsafe { *values.cast::<[T; 2]>().add(index) }[WHICH]);
        }
        Ok(())
    }
}

struct Complex<T>(PhantomData<T>);

impl<T: Copy> Loop for Complex<T> {
    type Output = [T; 2];
    const WIDEST: Isa = Isa::Avx2;

    #[inline(always)]
    unsafe fn run(output: &mut [MaybeUninit<[T; 2]>], [real, imag, _]: Operands) -> Result<()> {
        for (index, result) in output.iter_mut().enumerate() {
            // SAFETY: the operands are as long as the output.
            result.write(unsafe { [*real.cast::<T>().add(index), *imag.cast::<T>().add(index)] });
        }
        Ok(())
    }
}
