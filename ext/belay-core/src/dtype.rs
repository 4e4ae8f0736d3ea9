use std::fmt;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use crate::Width;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DType {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    BF16,
    F32,
    F64,
    C64,
    C128,
}

/// Ordered as NumPy's `same_kind` casting orders them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Bool,
    Unsigned,
    Signed,
    Float,
    Complex,
}

use DType::*;

static DEFAULT_FLOAT: AtomicU8 = AtomicU8::new(F64 as u8);

impl DType {
    pub const ALL: [DType; 15] = [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64, C64, C128];
    /// Those that kernels compute in. A complex element is only moved, or split into its parts.
    pub const REAL: [DType; 13] = *Self::ALL.first_chunk().expect("the complex ones come last");

    pub const fn name(self) -> &'static str {
        match self {
            Bool => "bool",
            I8 => "int8",
            I16 => "int16",
            I32 => "int32",
            I64 => "int64",
            U8 => "uint8",
            U16 => "uint16",
            U32 => "uint32",
            U64 => "uint64",
            F16 => "float16",
            BF16 => "bfloat16",
            F32 => "float32",
            F64 => "float64",
            C64 => "complex64",
            C128 => "complex128",
        }
    }

    /// Bytes in one element.
    #[inline]
    pub const fn size(self) -> usize {
        self.width() as usize
    }

    #[inline]
    pub const fn width(self) -> Width {
        match self {
            Bool | I8 | U8 => Width::One,
            I16 | U16 | F16 | BF16 => Width::Two,
            I32 | U32 | F32 => Width::Four,
            I64 | U64 | F64 | C64 => Width::Eight,
            C128 => Width::Sixteen,
        }
    }

    #[inline]
    pub const fn kind(self) -> Kind {
        match self {
            Bool => Kind::Bool,
            I8 | I16 | I32 | I64 => Kind::Signed,
            U8 | U16 | U32 | U64 => Kind::Unsigned,
            F16 | BF16 | F32 | F64 => Kind::Float,
            C64 | C128 => Kind::Complex,
        }
    }

    #[inline]
    pub fn is_float(self) -> bool {
        self.kind() == Kind::Float
    }

    #[inline]
    pub fn is_complex(self) -> bool {
        matches!(self, C64 | C128)
    }

    /// Whether it is a float or complex, as the dtypes that have gradients are.
    #[inline]
    pub fn is_inexact(self) -> bool {
        self.kind() >= Kind::Float
    }

    /// The dtype of a real or an imaginary part. A real dtype is its own.
    #[inline]
    pub fn part(self) -> DType {
        match self {
            C64 => F32,
            C128 => F64,
            real => real,
        }
    }

    /// The smallest complex dtype that NumPy deems to hold this one.
    pub fn to_complex(self) -> DType {
        if self.part().to_float() == F64 { C128 } else { C64 }
    }

    #[inline]
    pub fn is_integer(self) -> bool {
        matches!(self.kind(), Kind::Signed | Kind::Unsigned)
    }

    /// The dtype that arithmetic on this one is carried out in: the 16-bit floats are storage formats.
    #[inline]
    pub fn widened(self) -> DType {
        if matches!(self, F16 | BF16) { F32 } else { self }
    }

    /// The least and greatest value of an integer dtype.
    #[inline]
    pub fn integer_range(self) -> Option<(i128, i128)> {
        let bits = self.size() * 8;
        match self.kind() {
            Kind::Signed => Some((-(1 << (bits - 1)), (1 << (bits - 1)) - 1)),
            Kind::Unsigned => Some((0, (1 << bits) - 1)),
            Kind::Bool | Kind::Float | Kind::Complex => None,
        }
    }

    /// The smallest float that NumPy deems to hold this dtype. A complex one stays as it is.
    #[inline]
    pub fn to_float(self) -> DType {
        match self {
            Bool | I8 | U8 => F16,
            I16 | U16 => F32,
            I32 | U32 | I64 | U64 => F64,
            float => float,
        }
    }

    /// The unsigned dtype with the bits of an integer or a bool. A float stays as it is.
    #[inline]
    pub fn to_unsigned(self) -> DType {
        match self {
            Bool | I8 => U8,
            I16 => U16,
            I32 => U32,
            I64 => U64,
            other => other,
        }
    }

    /// Whether elements are sorted as 32-bit keys, and not as 64-bit ones.
    #[inline]
    pub fn has_short_key(self) -> bool {
        match self {
            Bool | I8 | I16 | I32 | U8 | U16 | U32 | F16 | BF16 | F32 => true,
            I64 | U64 | F64 | C64 | C128 => false,
        }
    }

    /// NumPy's `result_type` of two arrays.
    #[inline]
    pub fn promote(self, other: DType) -> DType {
        if self == other {
            return self;
        }
        let (low, high) = if self.kind() <= other.kind() { (self, other) } else { (other, self) };
        let wider = |a: DType, b: DType| if a.size() > b.size() { a } else { b };
        match (low.kind(), high.kind()) {
            (Kind::Bool, _) => high,
            (_, Kind::Complex) => wider(low.to_complex(), high),
            (Kind::Float, Kind::Float) if low.size() == high.size() => F32,
            (_, Kind::Float) => wider(low.to_float(), high),
            (Kind::Unsigned, Kind::Signed) => match low {
                U8 => wider(I16, high),
                U16 => wider(I32, high),
                U32 => I64,
                _ => F64,
            },
            _ => wider(low, high),
        }
    }

    /// The result of meeting a Ruby number of the given kind, which lends its kind but not its size.
    #[inline]
    pub fn promote_weak(self, number: Kind) -> DType {
        match (self.kind(), number) {
            (Kind::Float, Kind::Complex) => self.to_complex(),
            (Kind::Float | Kind::Complex, _) | (_, Kind::Bool) => self,
            (_, Kind::Complex) => C128,
            (_, Kind::Float) => F64,
            (Kind::Bool, _) => I64,
            _ => self,
        }
    }

    /// The dtype of a new array of Ruby numbers.
    pub fn inferred(kind: Kind) -> DType {
        match kind {
            Kind::Bool => Bool,
            Kind::Signed | Kind::Unsigned => I64,
            Kind::Float => Self::default_float(),
            Kind::Complex => Self::default_float().to_complex(),
        }
    }

    /// The dtype of a new floating array when none is given.
    pub fn default_float() -> DType {
        Self::ALL[DEFAULT_FLOAT.load(Relaxed) as usize]
    }

    pub fn set_default_float(dtype: DType) {
        assert!(dtype.is_float());
        DEFAULT_FLOAT.store(dtype as u8, Relaxed);
    }

    pub fn casts_same_kind(self, to: DType) -> bool {
        self.kind() <= to.kind()
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn promotion_follows_numpy() {
        let cases = [
            (Bool, I8, I8),
            (U8, I8, I16),
            (U16, I64, I64),
            (U32, I8, I64),
            (U64, I8, F64),
            (I8, F16, F16),
            (U8, BF16, BF16),
            (I16, BF16, F32),
            (I32, F32, F64),
            (F16, BF16, F32),
            (F16, F64, F64),
            (I16, C64, C64),
            (I32, C64, C128),
            (BF16, C64, C64),
            (F64, C64, C128),
        ];
        for (a, b, expected) in cases {
            assert_eq!((a.promote(b), b.promote(a)), (expected, expected), "{a} with {b}");
        }
    }
}
