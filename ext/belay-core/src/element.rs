//! The Rust type behind each dtype, and the casts between them. All of it is branch-free, so loops vectorise.

use crate::{DType, Scalar};

/// A byte that is 0 or 1. Unlike `bool`, any other byte in it is not undefined behaviour.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
#[repr(transparent)]
pub struct Bool(pub u8);

/// The bits of an IEEE binary16.
#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub struct F16(pub u16);

/// The upper half of an `f32`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub struct BF16(pub u16);

/// A plain value for which every bit pattern is valid.
pub trait Element: Copy + Default + Send + Sync + 'static {
    const DTYPE: DType;

    fn from_i64(value: i64) -> Self;
    fn from_u64(value: u64) -> Self;
    fn from_f32(value: f32) -> Self;
    fn from_f64(value: f64) -> Self;

    /// Integers wrap; floats truncate and saturate, NaN giving 0; a float result is rounded once.
    fn cast<To: Element>(self) -> To;

    /// The element's bits in the low bytes, with zeros above them.
    fn to_word(self) -> Scalar;
    fn from_word(word: Scalar) -> Self;
}

macro_rules! primitive_elements {
    ($($type:ty, $dtype:ident, $from:ident, $wide:ty, |$value:ident| $to_word:expr, |$word:ident| $from_word:expr;)*) => {$(
        #[allow(clippy::unnecessary_cast)]
        impl Element for $type {
            const DTYPE: DType = DType::$dtype;
            #[inline(always)] fn from_i64(value: i64) -> Self { value as Self }
            #[inline(always)] fn from_u64(value: u64) -> Self { value as Self }
            #[inline(always)] fn from_f32(value: f32) -> Self { value as Self }
            #[inline(always)] fn from_f64(value: f64) -> Self { value as Self }
            #[inline(always)] fn cast<To: Element>(self) -> To { To::$from(self as $wide) }
            #[inline(always)] fn to_word(self) -> Scalar { let $value = self; $to_word as Scalar }
            #[inline(always)] fn from_word($word: Scalar) -> Self { $from_word as Self }
        }
    )*};
}

primitive_elements! {
    i8, I8, from_i64, i64, |x| x as u8, |word| word;
    i16, I16, from_i64, i64, |x| x as u16, |word| word;
    i32, I32, from_i64, i64, |x| x as u32, |word| word;
    i64, I64, from_i64, i64, |x| x as u64, |word| word;
    u8, U8, from_u64, u64, |x| x, |word| word;
    u16, U16, from_u64, u64, |x| x, |word| word;
    u32, U32, from_u64, u64, |x| x, |word| word;
    u64, U64, from_u64, u64, |x| x, |word| word;
    f32, F32, from_f32, f32, |x| x.to_bits(), |word| f32::from_bits(word as u32);
    f64, F64, from_f64, f64, |x| x.to_bits(), |word| f64::from_bits(word as u64);
}

impl From<bool> for Bool {
    #[inline(always)]
    fn from(value: bool) -> Self {
        Self(value as u8)
    }
}

#[rustfmt::skip]
impl Element for Bool {
    const DTYPE: DType = DType::Bool;
    #[inline(always)] fn from_i64(value: i64) -> Self { (value != 0).into() }
    #[inline(always)] fn from_u64(value: u64) -> Self { (value != 0).into() }
    #[inline(always)] fn from_f32(value: f32) -> Self { (value != 0.0).into() }
    #[inline(always)] fn from_f64(value: f64) -> Self { (value != 0.0).into() }
    #[inline(always)] fn cast<To: Element>(self) -> To { To::from_u64(self.0 as u64) }
    #[inline(always)] fn to_word(self) -> Scalar { self.0.into() }
    #[inline(always)] fn from_word(word: Scalar) -> Self { Self(word as u8) }
}

macro_rules! half_elements {
    ($($type:ident),*) => {$(
        impl Element for $type {
            const DTYPE: DType = DType::$type;
            #[inline(always)] fn from_i64(value: i64) -> Self {
                Self(Self::from_u64(value.unsigned_abs()).0 | ((value < 0) as u16) << 15)
            }
            #[inline(always)] fn from_u64(value: u64) -> Self { Self::from_f64(widen_sticky(value)) }
            #[inline(always)] fn from_f32(value: f32) -> Self { Self::narrow(value) }
            #[inline(always)] fn from_f64(value: f64) -> Self { Self::narrow(narrow_to_odd(value)) }
            #[inline(always)] fn cast<To: Element>(self) -> To { To::from_f32(self.widen()) }
            #[inline(always)] fn to_word(self) -> Scalar { self.0.into() }
            #[inline(always)] fn from_word(word: Scalar) -> Self { Self(word as u16) }
        }
    )*};
}

half_elements!(F16, BF16);

/// An exact `f64` that rounds to 16 bits as `value` does: bits that do not fit are folded into one.
#[inline(always)]
fn widen_sticky(value: u64) -> f64 {
    let folded = (value & !0xfff) | ((value & 0xfff != 0) as u64) << 12;
    (if value >> 53 == 0 { value } else { folded }) as f64
}

/// Rounds to the neighbour with an odd last bit, so that a second rounding gives what a single one would.
#[inline(always)]
fn narrow_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    let (above, below) = ((nearest as f64).abs() > value.abs(), (nearest as f64).abs() < value.abs());
    f32::from_bits((nearest.to_bits() - above as u32) | (above | below) as u32)
}

impl F16 {
    const REBIAS: u32 = (127 - 15) << 23;

    #[inline(always)]
    pub fn widen(self) -> f32 {
        let magnitude = (self.0 & 0x7fff) as u32;
        let bits = match magnitude {
            ..0x400 => (magnitude as f32 / (1 << 24) as f32).to_bits(),
            0x400..0x7c00 => (magnitude << 13) + Self::REBIAS,
            _ => magnitude << 13 | 0x7f80_0000 | ((magnitude > 0x7c00) as u32) << 22,
        };
        f32::from_bits(bits | ((self.0 & 0x8000) as u32) << 16)
    }

    #[inline(always)]
    fn narrow(value: f32) -> Self {
        let magnitude = value.abs().to_bits();
        let bits = match magnitude {
            // Floats near a half are 2^-24 apart, as subnormals are here, so the addition does the rounding.
            ..0x3880_0000 => (value.abs() + 0.5).to_bits() - 0.5f32.to_bits(),
            0x3880_0000..0x4780_0000 => (magnitude - Self::REBIAS + 0xfff + (magnitude >> 13 & 1)) >> 13,
            0x4780_0000..=0x7f80_0000 => 0x7c00,
            _ => 0x7e00 | magnitude >> 13 & 0x3ff,
        };
        Self((bits | value.to_bits() >> 16 & 0x8000) as u16)
    }
}

impl BF16 {
    #[inline(always)]
    pub fn widen(self) -> f32 {
        f32::from_bits((self.0 as u32) << 16)
    }

    #[inline(always)]
    fn narrow(value: f32) -> Self {
        let bits = value.to_bits();
        let rounded = bits.wrapping_add(0x7fff + (bits >> 16 & 1)) >> 16;
        Self(if value.is_nan() { bits >> 16 | 0x40 } else { rounded } as u16)
    }
}

/// Evaluates `$body` with `$type` naming the element type of `$dtype`, which is real.
#[macro_export]
macro_rules! with_element {
    ($dtype:expr, $type:ident => $body:expr) => {
        $crate::with_element!(
            $dtype, $type => $body;
            Bool $crate::Bool, I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64,
            F16 $crate::F16, BF16 $crate::BF16, F32 f32, F64 f64;
            complex => unreachable!("no kernel computes in {complex}")
        )
    };
    ($dtype:expr, $type:ident => $body:expr; $($name:ident $element:ty),+ $(; $other:ident => $otherwise:expr)?) => {
        match $dtype {
            $($crate::DType::$name => {
                type $type = $element;
                $body
            })+
            $($other => $otherwise,)?
        }
    };
}

/// As [`with_element`], for a dtype that is known to be an integer.
#[macro_export]
macro_rules! with_integer {
    ($dtype:expr, $type:ident => $body:expr) => {
        $crate::with_element!(
            $dtype, $type => $body; I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64;
            other => unreachable!("{other} is not an integer dtype")
        )
    };
}

/// Calls a function with the element type of a float dtype.
#[macro_export]
macro_rules! with_float {
    ($dtype:expr, $function:ident $arguments:tt) => {
        match $dtype {
            $crate::DType::F16 => $function::<$crate::F16> $arguments,
            $crate::DType::BF16 => $function::<$crate::BF16> $arguments,
            $crate::DType::F32 => $function::<f32> $arguments,
            _ => $function::<f64> $arguments,
        }
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_half_widens_as_the_half_crate_says() {
        for bits in 0..=u16::MAX {
            assert_eq!(F16(bits).widen().to_bits(), half::f16::from_bits(bits).to_f32().to_bits(), "{bits:#x}");
        }
    }

    #[test]
    fn narrowing_agrees_with_the_half_crate() {
        for high in 0..1u32 << 20 {
            for value in [0, 1, 0xfff].map(|low| f32::from_bits(high << 12 | low)) {
                assert_eq!(F16::from_f32(value).0, half::f16::from_f32(value).to_bits(), "{value:e}");
                assert_eq!(BF16::from_f32(value).0, half::bf16::from_f32(value).to_bits(), "{value:e}");
            }
        }
    }

    #[test]
    fn wide_values_are_rounded_once() {
        assert_eq!(F16::from_f64(2049.0 + 1e-9).widen(), 2050.0);
        assert_eq!(F16::from_f64(1e300).widen(), f32::INFINITY);
        assert_eq!(BF16::from_i64(-(1 << 62) - (1 << 54) - 1).widen(), -(2f32.powi(62) + 2f32.powi(55)));
    }
}
