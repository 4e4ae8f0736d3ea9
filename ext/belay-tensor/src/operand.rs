use belay_core::{DType, Kind, Number, Result};

use crate::storage::Storage;
use crate::{Array, Literal};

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
    pub fn common_dtype<'a>(operands: impl IntoIterator<Item = &'a Operand>) -> DType {
        let (mut strong, mut weak) = (None::<DType>, None::<Kind>);
        for operand in operands {
            match operand {
                Self::Array(array) => strong = Some(strong.map_or(array.dtype(), |dtype| dtype.promote(array.dtype()))),
                Self::Number(number) => weak = weak.max(Some(number.kind())),
                Self::Literal(literal) => weak = weak.max(literal.kind()),
            }
        }
        match strong {
            Some(dtype) => dtype.promote_weak(weak.unwrap_or(Kind::Bool)),
            None => DType::inferred(weak.unwrap_or(Kind::Float)),
        }
    }

    /// An array as it is, or numbers as a new array of `dtype` that only the current op will read.
    pub(crate) fn to_argument(&self, dtype: DType) -> Result<Array> {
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
            Self::Number(number) => Array::filled(&[], dtype, Storage::allocate, |bytes| {
                bytes.copy_from_slice(&number.to_word(dtype)?.to_le_bytes()[..dtype.size()]);
                Ok(())
            }),
        }
    }
}
