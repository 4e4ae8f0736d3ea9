mod literal;

use belay_core::{DType, Kind, Number, Result};

pub use literal::Literal;

use crate::Array;
use crate::storage::Storage;

/// Anything that can stand where an array is wanted. Ruby's numbers are weak: they take the dtype that they meet.
pub enum Operand {
    Array(Array),
    Number(Number),
    Literal(Literal),
}

impl Operand {
    pub fn shape(&self) -> &[usize] {
        match self {
            Self::Array(array) => array.shape(),
            Self::Number(_) => &[],
            Self::Literal(literal) => literal.shape(),
        }
    }

    /// NumPy's promotion. With no array among them, it is the dtype that `Belay.array` would infer.
    pub fn common_dtype<'a>(operands: impl IntoIterator<Item = &'a Operand> + Clone) -> DType {
        let weak = operands.clone().into_iter().filter_map(|operand| match operand {
            Self::Array(_) => None,
            Self::Number(number) => Some(number.kind()),
            Self::Literal(literal) => literal.kind(),
        });
        let strong = || operands.clone().into_iter().filter_map(Self::strong_dtype);
        // Floats go first: int16 and uint16 each fit a float32, though the int32 that holds both does not.
        let floats_first =
            strong().filter(|dtype| dtype.is_inexact()).chain(strong().filter(|dtype| !dtype.is_inexact()));
        match floats_first.reduce(DType::promote) {
            Some(dtype) => dtype.promote_weak(weak.max().unwrap_or(Kind::Bool)),
            None => DType::inferred(weak.max().unwrap_or(Kind::Float)),
        }
    }

    pub(crate) fn strong_dtype(&self) -> Option<DType> {
        if let Self::Array(array) = self { Some(array.dtype()) } else { None }
    }

    /// An array as it is, or numbers as a new array of `dtype` that only the current op will read.
    pub fn to_argument(&self, dtype: DType) -> Result<Array> {
        match self {
            Self::Literal(literal) => literal.to_argument(dtype),
            _ => self.to_array_of(dtype),
        }
    }

    /// An array as it is, or numbers as a new array of their inferred dtype.
    pub fn to_array(&self) -> Result<Array> {
        self.to_array_of(Self::common_dtype([self]))
    }

    pub(crate) fn to_array_of(&self, dtype: DType) -> Result<Array> {
        match self {
            Self::Array(array) => Ok(array.clone()),
            Self::Literal(literal) => literal.to_array(dtype),
            Self::Number(number) => Array::filled(&[], dtype, Storage::reserve_and_allocate, |bytes| {
                bytes.copy_from_slice(&number.to_word(dtype)?.to_le_bytes()[..dtype.size()]);
                Ok(())
            }),
        }
    }
}
