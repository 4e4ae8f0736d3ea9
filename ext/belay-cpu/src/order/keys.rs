//! Integers that are ordered as the elements they stand for.

use belay_core::{BF16, Bool, Element, F16, Scalar};

/// The key of a type of up to 32 bits fits in an `i32`. Both zeros have the key 0, and every NaN has one key, the
/// greatest.
pub trait Keyed: Element {
    const SIGN: Scalar = 1 << (8 * size_of::<Self>() - 1);

    fn to_key(self) -> i64;
    fn for_key(key: i64) -> Self;

    /// Whether every bit but the sign is clear.
    #[inline(always)]
    fn is_float_zero(self) -> bool {
        self.to_word() & (Self::SIGN - 1) == 0
    }

    #[inline(always)]
    fn is_negative_zero(self) -> bool {
        Self::DTYPE.is_float() && self.to_word() == Self::SIGN
    }
}

macro_rules! integer_keys {
    ($($type:ty, $key:ty, $bias:expr;)*) => {$(
        #[allow(clippy::unnecessary_cast)]
        impl Keyed for $type {
            #[inline(always)]
            fn to_key(self) -> i64 {
                (self.cast::<$key>() ^ $bias) as i64
            }

            #[inline(always)]
            fn for_key(key: i64) -> Self {
                Self::from_word((key as $key ^ $bias) as Scalar)
            }
        }
    )*};
}

integer_keys! {
    Bool, i32, 0;
    i8, i32, 0;
    i16, i32, 0;
    i32, i32, 0;
    i64, i64, 0;
    u8, i32, 0;
    u16, i32, 0;
    u32, i32, i32::MIN;
    u64, i64, i64::MIN;
}

macro_rules! float_keys {
    ($($type:ty, $bits:ty, $infinity:expr, $nan:expr;)*) => {$(
        #[allow(clippy::unnecessary_cast)]
        impl Keyed for $type {
            #[inline(always)]
            fn to_key(self) -> i64 {
                let bits = self.to_word() as $bits;
                let magnitude = bits & <$bits>::MAX;
                let signed = if bits < 0 { -magnitude } else { magnitude };
                (if magnitude > $infinity { $nan } else { signed }) as i64
            }

            #[inline(always)]
            fn for_key(key: i64) -> Self {
                let key = key as $bits;
                Self::from_word((key.wrapping_abs() | key & <$bits>::MIN) as Scalar)
            }
        }
    )*};
}

float_keys! {
    F16, i16, 0x7c00, 0x7e00;
    BF16, i16, 0x7f80, 0x7fc0;
    f32, i32, 0x7f80 << 16, 0x7fc0 << 16;
    f64, i64, 0x7ff0 << 48, 0x7ff8 << 48;
}
