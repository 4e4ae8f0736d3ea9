//! Stand-ins for numbers, which turn the arithmetic that is done on them into instructions.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Shl, Shr, Sub};

use belay_core::math::Real;

use super::graph::{Kind, Value, compute, push};
use super::x86::{self, ByWidth};

/// A register of `f64` if it is `WIDE`, and of `f32` if not.
#[derive(Clone, Copy)]
pub struct Floats<const WIDE: bool>(pub Value);

/// A register of unsigned integers, or of masks that have all their bits alike.
#[derive(Clone, Copy)]
pub struct Words<const WIDE: bool>(pub Value);

impl<const WIDE: bool> Words<WIDE> {
    pub const fn all(bits: u64) -> Self {
        Self(Value::Constant(if WIDE { bits } else { (bits as u32 as u64) * 0x1_0000_0001 }))
    }

    fn known(self) -> Option<u64> {
        let Value::Constant(bits) = self.0 else { return None };
        Some(if WIDE { bits } else { bits >> 32 })
    }
}

impl<const WIDE: bool> From<bool> for Words<WIDE> {
    fn from(is_set: bool) -> Self {
        Self::all(if is_set { !0 } else { 0 })
    }
}

impl<const WIDE: bool> Floats<WIDE> {
    const SIGN: Words<WIDE> = Words::all(1 << Self::SIGN_BIT);

    const fn all(value: f64) -> Self {
        Self(Words::<WIDE>::all(if WIDE { value.to_bits() } else { (value as f32).to_bits() as u64 }).0)
    }

    /// Arithmetic on two `f32`s gives the same by way of `f64`.
    fn known(self) -> Option<f64> {
        self.bits().known().map(|bits| if WIDE { f64::from_bits(bits) } else { f32::from_bits(bits as u32).into() })
    }

    fn round(self, mode: u8) -> Self {
        const QUIETLY: u8 = 8;
        Self(compute(x86::ROUND[WIDE as usize].with(mode | QUIETLY), &[self.0]))
    }

    fn compare(self, predicate: u8, other: Self) -> Words<WIDE> {
        Words(compute(x86::CMP[WIDE as usize].with(predicate), &[self.0, other.0]))
    }

    fn apply(opcode: ByWidth, operands: &[Value]) -> Self {
        Self(compute(opcode[WIDE as usize], operands))
    }
}

macro_rules! operators {
    ($($type:ident: $trait:ident $method:ident $opcode:ident $fold:expr;)+) => {$(
        impl<const WIDE: bool> $trait for $type<WIDE> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                match (self.known(), other.known()) {
                    (Some(first), Some(second)) => Self::all($fold(first, second)),
                    _ => Self(compute(x86::$opcode[WIDE as usize], &[self.0, other.0])),
                }
            }
        }
    )+};
}

operators! {
    Floats: Add add ADD f64::add;
    Floats: Sub sub SUB f64::sub;
    Floats: Mul mul MUL f64::mul;
    Floats: Div div DIV f64::div;
    Words: Add add PADD u64::wrapping_add;
    Words: Sub sub PSUB u64::wrapping_sub;
    Words: BitAnd bitand AND u64::bitand;
    Words: BitOr bitor OR u64::bitor;
    Words: BitXor bitxor XOR u64::bitxor;
}

macro_rules! shifts {
    ($($trait:ident $method:ident $opcode:ident;)+) => {$(
        impl<const WIDE: bool> $trait<usize> for Words<WIDE> {
            type Output = Self;

            fn $method(self, count: usize) -> Self {
                match self.known() {
                    Some(bits) => Self::all(bits.$method(count)),
                    None => Self(compute(x86::$opcode[WIDE as usize].with(count as u8), &[self.0])),
                }
            }
        }
    )+};
}

shifts! {
    Shl shl PSLL;
    Shr shr PSRL;
}

impl<const WIDE: bool> Not for Words<WIDE> {
    type Output = Self;

    fn not(self) -> Self {
        self ^ true.into()
    }
}

impl<const WIDE: bool> Neg for Floats<WIDE> {
    type Output = Self;

    fn neg(self) -> Self {
        Self::with_bits(self.bits() ^ Self::SIGN)
    }
}

#[rustfmt::skip]
impl<const WIDE: bool> Real for Floats<WIDE> {
    type Bits = Words<WIDE>;
    type Mask = Words<WIDE>;
    const IS_SINGLE: bool = !WIDE;
    const ZERO: Self = Self::all(0.0);
    const ONE: Self = Self::all(1.0);
    const INFINITY: Self = Self::all(f64::INFINITY);
    const NAN: Self = Self(Words::<WIDE>::all(if WIDE { 0x7ff8 << 48 } else { 0x7fc0 << 16 }).0);
    const MIN_POSITIVE: Self = Self::all(if WIDE { f64::MIN_POSITIVE } else { f32::MIN_POSITIVE as f64 });

    fn nearest(value: f64) -> Self { Self::all(value) }
    fn bits(self) -> Words<WIDE> { Words(self.0) }
    fn with_bits(bits: Words<WIDE>) -> Self { Self(bits.0) }
    fn copysign(self, sign: Self) -> Self { Self::with_bits(self.abs().bits() | sign.bits() & Self::SIGN) }
    fn abs(self) -> Self { Self::with_bits(self.bits() & !Self::SIGN) }
    fn sqrt(self) -> Self { Self::apply(x86::SQRT, &[self.0]) }
    fn round_ties_even(self) -> Self { self.round(0) }
    fn floor(self) -> Self { self.round(1) }
    fn ceil(self) -> Self { self.round(2) }
    fn trunc(self) -> Self { self.round(3) }
    // These instructions give their second operand unless the first is beyond it.
    fn at_most(self, limit: Self) -> Self { Self::apply(x86::MIN, &[limit.0, self.0]) }
    fn at_least(self, limit: Self) -> Self { Self::apply(x86::MAX, &[limit.0, self.0]) }
    fn equals(self, other: Self) -> Words<WIDE> { self.compare(0, other) }
    fn below(self, other: Self) -> Words<WIDE> { self.compare(1, other) }
    fn up_to(self, other: Self) -> Words<WIDE> { self.compare(2, other) }
    fn differs(self, other: Self) -> Words<WIDE> { self.compare(4, other) }
    fn above(self, other: Self) -> Words<WIDE> { self.compare(14, other) }

    fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self(push(Kind::MulAdd { is_wide: WIDE }, &[self.0, factor.0, addend.0]))
    }

    fn same_bits(first: Words<WIDE>, second: Words<WIDE>) -> Words<WIDE> {
        Self::apply(x86::PCMPEQ, &[first.0, second.0]).bits()
    }

    fn select(mask: Words<WIDE>, set: Self, clear: Self) -> Self {
        match mask.known() {
            Some(0) => clear,
            Some(_) => set,
            None => Self::apply(x86::BLENDV, &[clear.0, set.0, mask.0]),
        }
    }
}
