//! The loops around the op table's bodies, and the one for `Select`.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::{BitAnd, BitOr, Not};

use belay_core::ops::{Body, BodyVisitor};
use belay_core::{DType, Element, Op, Result, Width, with_word};

use super::kernel::{Kernel, Loop, Operands};
use crate::simd::Isa;

/// Makes every NaN the same one. Which operand's NaN an instruction passes on is up to the compiler, which may decide
/// one way in a loop's vector part and the other in its tail.
#[inline(always)]
pub fn canonical<T: Element>(value: T) -> T {
    if const { matches!(T::DTYPE, DType::F32) } {
        if f32::from_word(value.to_word()).is_nan() { T::from_word(0x7fc0_0000) } else { value }
    } else if const { matches!(T::DTYPE, DType::F64) } {
        if f64::from_word(value.to_word()).is_nan() { T::from_word(0x7ff8 << 48) } else { value }
    } else {
        value
    }
}

struct Apply<T, B>(PhantomData<(T, B)>);

impl<T: Element, B: Body<T>> Apply<T, B> {
    /// # Safety
    /// The body's operands have an element at `index`.
    #[inline(always)]
    unsafe fn load([first, second, third]: Operands, index: usize) -> [T; 3] {
        // SAFETY: the caller guarantees it.
        unsafe {
            let first = *first.cast::<T>().add(index);
            let second = if B::ARITY > 1 { *second.cast::<T>().add(index) } else { first };
            [first, second, if B::ARITY > 2 { *third.cast::<T>().add(index) } else { first }]
        }
    }
}

impl<T: Element, B: Body<T>> Loop for Apply<T, B> {
    type Output = B::Output;
    const WIDEST: Isa = match T::DTYPE {
        DType::F32 | DType::F64 => Isa::Avx512,
        // Integer division has no vector form.
        _ if B::HAS_UNUSUAL => Isa::Baseline,
        // AVX2 has no 64-bit multiplication, minimum or unsigned comparison.
        DType::I64 | DType::U64 => Isa::Avx512,
        _ => Isa::Avx2,
    };

    #[inline(always)]
    unsafe fn run(output: &mut [MaybeUninit<B::Output>], operands: Operands) -> Result<()> {
        let (count, results) = (output.len(), output.as_mut_ptr().cast::<B::Output>());
        let (mut index, mut any_unusual) = (0, false);
        // SAFETY: the operands are as long as the output.
        unsafe {
            // Iterators would leave the compiler far more to inline, in each of a thousand loops.
            while index < count {
                let values = Self::load(operands, index);
                any_unusual |= B::HAS_UNUSUAL && B::is_unusual(values);
                *results.add(index) = canonical(B::apply(values));
                index += 1;
            }
            if B::HAS_UNUSUAL && any_unusual {
                for index in 0..count {
                    let values = Self::load(operands, index);
                    if B::is_unusual(values) {
                        *results.add(index) = canonical(B::apply_unusual(values)?);
                    }
                }
            }
        }
        Ok(())
    }
}

#[inline(always)]
pub fn body_kernel<T: Element, B: Body<T>>(isa: Isa) -> Kernel {
    Kernel::of::<Apply<T, B>>(isa)
}

struct Compile(Isa);

impl BodyVisitor for Compile {
    type Output = Kernel;

    #[inline(always)]
    fn visit<T: Element, B: Body<T>>(self) -> Kernel {
        Kernel::of::<Apply<T, B>>(self.0)
    }
}

#[inline(never)]
pub fn op_kernel(op: Op, dtype: DType, isa: Isa) -> Option<Kernel> {
    op.visit_body(dtype, Compile(isa))
}

struct Select<T>(PhantomData<T>);

impl<T: Copy + Default + Not<Output = T> + BitAnd<Output = T> + BitOr<Output = T>> Loop for Select<T> {
    type Output = T;

    #[inline(always)]
    unsafe fn run(output: &mut [MaybeUninit<T>], [mask, set, clear]: Operands) -> Result<()> {
        for (index, result) in output.iter_mut().enumerate() {
            // SAFETY: the operands are as long as the output.
            let (mask, set, clear) =
                unsafe { (*mask.add(index), *set.cast::<T>().add(index), *clear.cast::<T>().add(index)) };
            // An `if` on the values would become a choice between addresses, and then a gather.
            let keep = if mask != 0 { !T::default() } else { T::default() };
            result.write(set & keep | clear & !keep);
        }
        Ok(())
    }
}

pub fn select_kernel(width: Width, isa: Isa) -> Kernel {
    with_word!(width, T => Kernel::of::<Select<T>>(isa))
}
