//! Loops that convert between dtypes exactly as [`Element::cast`] does.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use belay_core::{BF16, Bool, DType, Element, F16, Result, with_word};

use super::kernel::{Kernel, Loop, Operands};
use crate::simd::Isa;

/// The dtype that a cast passes through, if it has no loop of its own. It holds every value of `from`.
pub fn intermediate_cast(from: DType, to: DType) -> Option<DType> {
    let is_half = |dtype: DType| dtype.widened() != dtype;
    match from {
        _ if from == to => None,
        _ if is_half(from) && to != DType::F32 || is_half(to) && from.size() <= 2 => Some(DType::F32),
        DType::I32 | DType::U32 if is_half(to) => Some(DType::F64),
        _ => None,
    }
}

/// The loop for a cast that needs no [`intermediate_cast`]. Casts that move the same bits share one.
pub fn cast_kernel(from: DType, to: DType, isa: Isa) -> Kernel {
    macro_rules! table {
        ($($source:pat, $from:ty => { $($target:pat => $loop:ident<$to:ty>),+ })+) => {
            match (from, to) {
                $($(($source, $target) => Kernel::of::<$loop<$from, $to>>(isa),)+)+
                _ => unreachable!("a cast from {from} to {to} has an intermediate dtype"),
            }
        };
    }
    if from == to || !from.is_float() && to.is_integer() && from.size() == to.size() {
        return with_word!(to.width(), T => Kernel::of::<Move<T>>(isa));
    }
    #[cfg(target_arch = "x86_64")]
    match (from, to) {
        _ if isa == Isa::Baseline => {}
        (DType::F16, DType::F32) => return Kernel::of::<f16c::Widen>(isa),
        (DType::F32, DType::F16) => return Kernel::of::<f16c::Narrow>(isa),
        _ => {}
    }
    use DType::{BF16 as Brain, Bool as Truth, F16 as Half, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};
    table! {
        I8 | U8, u8 => { Truth => Cast<Bool> }
        I16 | U16, u16 => { Truth => Cast<Bool>, I8 | U8 => Cast<u8> }
        I32 | U32, u32 => { Truth => Cast<Bool>, I8 | U8 => Cast<u8>, I16 | U16 => Cast<u16> }
        I64 | U64, u64 => { Truth => Cast<Bool>, I8 | U8 => Cast<u8>, I16 | U16 => Cast<u16>, I32 | U32 => Cast<u32> }
        Truth | U8, u8 => {
            I16 | U16 => Cast<u16>, I32 | U32 => Cast<u32>, I64 | U64 => Cast<u64>, F32 => Cast<f32>, F64 => Cast<f64>
        }
        I8, i8 => {
            I16 | U16 => Cast<u16>, I32 | U32 => Cast<u32>, I64 | U64 => Cast<u64>, F32 => Cast<f32>, F64 => Cast<f64>
        }
        U16, u16 => { I32 | U32 => Cast<u32>, I64 | U64 => Cast<u64>, F32 => Cast<f32>, F64 => Cast<f64> }
        I16, i16 => { I32 | U32 => Cast<u32>, I64 | U64 => Cast<u64>, F32 => Cast<f32>, F64 => Cast<f64> }
        U32, u32 => { I64 | U64 => Cast<u64>, F32 => Cast<f32>, F64 => Cast<f64> }
        I32, i32 => { I64 | U64 => Cast<u64>, F32 => Cast<f32>, F64 => Cast<f64> }
        U64, u64 => { Half => Cast<F16>, Brain => Cast<BF16>, F32 => Cast<f32>, F64 => Cast<f64> }
        I64, i64 => { Half => Cast<F16>, Brain => Cast<BF16>, F32 => Cast<f32>, F64 => Cast<f64> }
        Half, F16 => { F32 => Cast<f32> }
        Brain, BF16 => { F32 => Cast<f32> }
        F32, f32 => {
            Truth => Cast<Bool>, Half => Cast<F16>, Brain => Cast<BF16>, F64 => Cast<f64>,
            I8 => Saturate<i8>, I16 => Saturate<i16>, I32 => Saturate<i32>, I64 => Saturate<i64>,
            U8 => Saturate<u8>, U16 => Saturate<u16>, U32 => Saturate<u32>, U64 => Saturate<u64>
        }
        F64, f64 => {
            Truth => Cast<Bool>, Half => Cast<F16>, Brain => Cast<BF16>, F32 => Cast<f32>,
            I8 => Saturate<i8>, I16 => Saturate<i16>, I32 => Saturate<i32>, I64 => Saturate<i64>,
            U8 => Saturate<u8>, U16 => Saturate<u16>, U32 => Saturate<u32>, U64 => Saturate<u64>
        }
    }
}

/// # Safety
/// `values` is a run of `From` as long as `output`.
#[inline(always)]
unsafe fn convert<From: Copy, To>(output: &mut [MaybeUninit<To>], values: *const u8, cast: impl Fn(From) -> To) {
    for (index, result) in output.iter_mut().enumerate() {
        // SAFETY: the caller guarantees it.
        result.write(cast(unsafe { *values.cast::<From>().add(index) }));
    }
}

struct Move<T>(PhantomData<T>);

impl<T> Loop for Move<T> {
    type Output = T;
    const WIDEST: Isa = Isa::Baseline;

    #[inline(always)]
    unsafe fn run(output: &mut [MaybeUninit<T>], [values, ..]: Operands) -> Result<()> {
        // SAFETY: the operand is as long as the output, and apart from it.
        unsafe { output.as_mut_ptr().copy_from_nonoverlapping(values.cast(), output.len()) };
        Ok(())
    }
}

struct Cast<From, To>(PhantomData<(From, To)>);

impl<From: Element, To: Element> Loop for Cast<From, To> {
    type Output = To;

    #[inline(always)]
    unsafe fn run(output: &mut [MaybeUninit<To>], [values, ..]: Operands) -> Result<()> {
        // SAFETY: the caller guarantees it.
        unsafe { convert(output, values, From::cast) };
        Ok(())
    }
}

/// A float to an integer. The compiler does not vectorise `as`, so this clamps first and converts unchecked.
struct Saturate<From, To>(PhantomData<(From, To)>);

macro_rules! saturating {
    ($float:ty => $($integer:ty),+) => {$(
        impl Loop for Saturate<$float, $integer> {
            type Output = $integer;

            #[inline(always)]
            unsafe fn run(output: &mut [MaybeUninit<$integer>], [values, ..]: Operands) -> Result<()> {
                const LEAST: $float = <$integer>::MIN as $float;
                const BEYOND: $float = (<$integer>::MAX as u128 + 1) as $float;
                const GREATEST: $float = BEYOND.next_down();
                let saturate = |value: $float| {
                    let clamped = if value.is_nan() { 0.0 } else { value };
                    let clamped = if clamped > LEAST { clamped } else { LEAST };
                    let clamped = if clamped < GREATEST { clamped } else { GREATEST };
                    // SAFETY: the value is now in range.
                    let whole = unsafe { clamped.to_int_unchecked::<$integer>() };
                    if GREATEST as $integer != <$integer>::MAX && value >= BEYOND { <$integer>::MAX } else { whole }
                };
                // SAFETY: the caller guarantees it.
                unsafe { convert(output, values, saturate) };
                Ok(())
            }
        }
    )+};
}

saturating!(f32 => i8, i16, i32, i64, u8, u16, u32, u64);
saturating!(f64 => i8, i16, i32, i64, u8, u16, u32, u64);

/// Loops that must only be chosen for AVX2 and above, which bring the instructions for float16.
#[cfg(target_arch = "x86_64")]
mod f16c {
    use std::arch::x86_64::*;

    use super::*;

    macro_rules! by_eights {
        ($name:ident, $from:ty => $to:ty, |$source:ident, $target:ident| $eight:expr) => {
            pub struct $name;

            impl Loop for $name {
                type Output = $to;
                const WIDEST: Isa = Isa::Avx2;

                #[inline(always)]
                unsafe fn run(output: &mut [MaybeUninit<$to>], [values, ..]: Operands) -> Result<()> {
                    let (eights, rest) = output.as_chunks_mut::<8>();
                    let mut $source = values.cast::<$from>();
                    // SAFETY: the operand is as long as the output, and the CPU has F16C.
                    unsafe {
                        for eight in eights {
                            let $target = eight.as_mut_ptr();
                            $eight;
                            $source = $source.add(8);
                        }
                        convert(rest, $source.cast(), <$from>::cast);
                    }
                    Ok(())
                }
            }
        };
    }

    by_eights!(Widen, F16 => f32, |source, target| {
        _mm256_storeu_ps(target.cast(), _mm256_cvtph_ps(_mm_loadu_si128(source.cast())))
    });
    by_eights!(Narrow, f32 => F16, |source, target| {
        _mm_storeu_si128(target.cast(), _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(_mm256_loadu_ps(source)))
    });
}
