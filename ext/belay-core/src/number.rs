use std::cmp::Ordering;
use std::fmt;

use crate::{DType, Element, Error, Kind, Result, Scalar, error, with_element};

/// A Ruby number, exactly as the caller wrote it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Bool(bool),
    Int(i128),
    /// An Integer beyond 127 bits, which only a float dtype can hold.
    Huge(f64),
    Float(f64),
    Complex(f64, f64),
}

impl Number {
    #[inline]
    pub fn kind(self) -> Kind {
        match self {
            Self::Bool(_) => Kind::Bool,
            Self::Int(_) | Self::Huge(_) => Kind::Signed,
            Self::Float(_) => Kind::Float,
            Self::Complex(..) => Kind::Complex,
        }
    }

    /// NaN for a complex number, which no float stands for.
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Bool(value) => value as u8 as f64,
            Self::Int(value) => value as f64,
            Self::Huge(value) | Self::Float(value) => value,
            Self::Complex(..) => f64::NAN,
        }
    }

    /// The bits of this number as an element of `dtype`. A fraction is truncated for an integer dtype.
    #[inline(always)]
    pub fn to_word(self, dtype: DType) -> Result<Scalar> {
        match (self, dtype) {
            (Self::Float(value), DType::F32) => Ok((value as f32).to_word()),
            (Self::Float(value), DType::F64) => Ok(value.to_word()),
            _ => self.convert(dtype),
        }
    }

    fn convert(self, dtype: DType) -> Result<Scalar> {
        match self {
            _ if dtype.is_complex() => {
                let [real, imag] = self.parts().map(|part| part.to_word(dtype.part()));
                return Ok(real? | imag? << (4 * dtype.size()));
            }
            Self::Complex(real, imag) if dtype == DType::Bool => return Ok((real != 0.0 || imag != 0.0).into()),
            Self::Complex(..) => {
                return Err(error!(DType, "{dtype} cannot hold the imaginary part of {self}; take real or abs first"));
            }
            _ => {}
        }
        if let Some((least, greatest)) = dtype.integer_range() {
            let value = match self {
                Self::Bool(value) => value as i128,
                Self::Int(value) => value,
                Self::Float(value) if value.is_finite() => value as i128,
                _ => i128::MAX,
            };
            let fits = (least..=greatest).contains(&value);
            let mask = Scalar::MAX >> (8 * (size_of::<Scalar>() - dtype.size()));
            return if fits { Ok(value as Scalar & mask) } else { Err(self.unfit(dtype)) };
        }
        Ok(match self {
            Self::Int(value) => match i64::try_from(value) {
                Ok(small) => with_element!(dtype, T => T::from_i64(small).to_word()),
                Err(_) if dtype == DType::F64 => (value as f64).to_word(),
                Err(_) => with_element!(dtype, T => T::from_f64(sticky_float(value)).to_word()),
            },
            other => with_element!(dtype, T => T::from_f64(other.to_f64()).to_word()),
        })
    }

    /// Its real and its imaginary part.
    pub fn parts(self) -> [Self; 2] {
        if let Self::Complex(real, imag) = self { [real, imag].map(Self::Float) } else { [self, Self::Int(0)] }
    }

    /// Whether this number is below or above all that `dtype` holds; `Equal` if it fits.
    pub fn against_range(self, dtype: DType) -> Ordering {
        match self.to_word(dtype) {
            Ok(_) => Ordering::Equal,
            Err(_) if self.to_f64() < 0.0 => Ordering::Less,
            Err(_) => Ordering::Greater,
        }
    }

    #[cold]
    fn unfit(self, dtype: DType) -> Error {
        error!(Range, "{self} is out of range for {dtype}")
    }

    #[inline]
    pub fn from_word(word: Scalar, dtype: DType) -> Self {
        match dtype.kind() {
            Kind::Bool => Self::Bool(word != 0),
            Kind::Unsigned => Self::Int(word as i128),
            Kind::Signed => Self::Int(with_element!(dtype, T => T::from_word(word).cast::<i64>()) as i128),
            Kind::Float => Self::Float(with_element!(dtype, T => T::from_word(word).cast())),
            Kind::Complex if dtype == DType::C64 => {
                Self::Complex(f32::from_word(word).into(), f32::from_word(word >> 32).into())
            }
            Kind::Complex => Self::Complex(f64::from_word(word), f64::from_word(word >> 64)),
        }
    }
}

/// The top 53 bits of a wide integer, the last one set if any below it are, so that narrowing rounds once.
fn sticky_float(value: i128) -> f64 {
    let magnitude = value.unsigned_abs();
    let dropped = 75u32.saturating_sub(magnitude.leading_zeros());
    let kept = magnitude >> dropped | (magnitude.trailing_zeros() < dropped) as u128;
    ((kept << dropped) as f64).copysign(value.signum() as f64)
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => write!(f, "{value}"),
            Self::Int(value) => write!(f, "{value}"),
            Self::Huge(value) | Self::Float(value) if value.is_infinite() => {
                f.write_str(if *value < 0.0 { "-Infinity" } else { "Infinity" })
            }
            Self::Huge(value) | Self::Float(value) => write!(f, "{value:?}"),
            Self::Complex(real, imag) => write!(f, "Complex({}, {})", Self::Float(*real), Self::Float(*imag)),
        }
    }
}
