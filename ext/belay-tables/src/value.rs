//! One cell's number, and storing it as an element.

use belay_core::{DType, Error, Number, error};

pub const NANOSECONDS: i64 = 1_000_000_000;
/// Beyond this, a `float64` cannot hold every integer.
pub const MOST_EXACT: i128 = 1 << 53;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    Missing,
    Int(i128),
    Float(f64),
    /// Unix seconds, and the nanoseconds after them.
    Time(i64, u32),
}

impl Value {
    /// Writes it to one element, unless that would change it by more than a float's rounding. An integer is rounded only
    /// if `may_round`.
    #[inline(always)]
    pub fn store(self, dtype: DType, may_round: bool, element: &mut [u8]) -> bool {
        let word = match (self, dtype) {
            (Self::Float(float), DType::F64) => float.to_le_bytes(),
            (Self::Int(int), DType::I64) if i64::try_from(int).is_ok() => (int as i64).to_le_bytes(),
            (Self::Int(int), DType::F64) if int.abs() <= MOST_EXACT => (int as i64 as f64).to_le_bytes(),
            (Self::Time(seconds, nanoseconds), DType::F64) => unix_seconds(seconds, nanoseconds).to_le_bytes(),
            (Self::Missing, DType::F64) => f64::NAN.to_le_bytes(),
            _ => return self.convert(dtype, may_round, element).is_some(),
        };
        element.copy_from_slice(&word);
        true
    }

    fn convert(self, dtype: DType, may_round: bool, element: &mut [u8]) -> Option<()> {
        let number = match (self, dtype.is_float()) {
            (Self::Missing, true) => Number::Float(f64::NAN),
            (Self::Float(float), true) => Number::Float(float),
            (Self::Int(int), true) if may_round || int.abs() <= MOST_EXACT => Number::Int(int),
            (Self::Int(int), false) => Number::Int(int),
            (Self::Float(float), false) if float.fract() == 0.0 && float.abs() < MOST_EXACT as f64 => {
                Number::Int(float as i128)
            }
            (Self::Time(seconds, nanoseconds), false) if dtype == DType::I64 => {
                Number::Int(i128::from(seconds) * i128::from(NANOSECONDS) + i128::from(nanoseconds))
            }
            _ => return None,
        };
        if dtype == DType::Bool && !matches!(number, Number::Int(0 | 1)) {
            return None;
        }
        element.copy_from_slice(&number.to_word(dtype).ok()?.to_le_bytes()[..element.len()]);
        Some(())
    }

    /// Why [`Value::store`] has refused it.
    #[cold]
    pub fn refusal(self, dtype: DType) -> Error {
        let dtype = dtype.name();
        match self {
            Self::Missing => error!(Format, "a value is missing, which {dtype} cannot show; ask for a float dtype"),
            Self::Int(int) => error!(Format, "{dtype} cannot hold {int} exactly; ask for another dtype"),
            Self::Float(float) => error!(Format, "{dtype} cannot hold {float:?} exactly; ask for another dtype"),
            Self::Time(..) => {
                error!(Format, "{dtype} cannot hold its time; ask for float64, or int64 from 1678 to 2261")
            }
        }
    }
}

#[inline]
pub fn unix_seconds(seconds: i64, nanoseconds: u32) -> f64 {
    // Near 1970 the fraction's own rounding would show, but there the whole count is exact.
    if seconds.unsigned_abs() < 1 << 23 {
        return (seconds * NANOSECONDS + i64::from(nanoseconds)) as f64 / NANOSECONDS as f64;
    }
    seconds as f64 + f64::from(nanoseconds) / NANOSECONDS as f64
}
