//! The elementwise operations: their dtype rules, and how a back end reaches their bodies.

#[macro_use]
mod declare;
mod scalar;
mod slopes;
mod table;

pub use table::Op;

use crate::math::Real;
use crate::{DType, Element, Result, bail};

/// How the operands' common dtype decides the dtype that an op works in, and that of its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// Both are the common dtype.
    Same,
    /// As `Same`, with bools counting as int8.
    Numeric,
    /// Both are the smallest float that holds the common dtype.
    Float,
    /// Both are float64, unless the common dtype is a float.
    Quotient,
    /// It works in the common dtype and gives bools.
    Test,
    /// Both are bool.
    Logical,
}

/// A value that an op's last operand must not have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hazard {
    ZeroDivisor,
    NegativeExponent,
}

impl Hazard {
    pub fn fail<T>(self) -> Result<T> {
        match self {
            Self::ZeroDivisor => scalar::zero_division(),
            Self::NegativeExponent => scalar::negative_power(),
        }
    }
}

/// One op on one element type. Operands beyond `ARITY` are ignored.
pub trait Body<T: Element> {
    type Output: Element;
    const ARITY: usize;
    /// Whether `is_unusual` can be true, so that a kernel needs a second look at its operands.
    const HAS_UNUSUAL: bool = false;

    /// Never panics, and has no branch where it can be helped. Its result is void for unusual operands.
    fn apply(operands: [T; 3]) -> Self::Output;

    #[inline(always)]
    fn is_unusual(_operands: [T; 3]) -> bool {
        false
    }

    /// The result for unusual operands: a slower formula, or an error.
    fn apply_unusual(operands: [T; 3]) -> Result<Self::Output> {
        Ok(Self::apply(operands))
    }
}

/// What [`Body::apply`] and [`Body::is_unusual`] give for floats.
pub struct Formula<T: Real> {
    pub outcome: Outcome<T>,
    pub is_unusual: Option<T::Mask>,
}

pub enum Outcome<T: Real> {
    Number(T),
    Truth(T::Mask),
}

/// Receives a body as a type, so that a back end can compile its loop around it.
pub trait BodyVisitor {
    type Output;

    fn visit<T: Element, B: Body<T>>(self) -> Self::Output;
}

struct Exists;

impl BodyVisitor for Exists {
    type Output = ();

    fn visit<T: Element, B: Body<T>>(self) {}
}

impl Op {
    /// The dtype that operands are cast to, given their common dtype.
    #[inline]
    pub fn working_dtype(self, common: DType) -> Result<DType> {
        let dtype = match self.rule() {
            Rule::Numeric if common == DType::Bool => DType::I8,
            Rule::Quotient if !common.is_float() => DType::F64,
            Rule::Float => common.to_float(),
            Rule::Logical => DType::Bool,
            _ => common,
        };
        if self.visit_body(dtype.widened(), Exists).is_none() {
            bail!(DType, "{} is not defined for {common}", self.name());
        }
        Ok(dtype)
    }

    #[inline]
    pub fn result_dtype(self, working: DType) -> DType {
        if self.rule() == Rule::Test { DType::Bool } else { working }
    }

    /// What makes some operands of this dtype an error, if anything does.
    #[inline]
    pub fn hazard(self, dtype: DType) -> Option<Hazard> {
        match self {
            Op::Div | Op::Mod | Op::Reciprocal if dtype.is_integer() => Some(Hazard::ZeroDivisor),
            Op::Pow if dtype.is_integer() => Some(Hazard::NegativeExponent),
            _ => None,
        }
    }

    #[inline]
    pub fn can_fail(self, dtype: DType) -> bool {
        self.hazard(dtype).is_some()
    }

    /// A rough count of vector instructions, for deciding what runs inline and how long a chunk is.
    #[inline]
    pub fn weight(self, dtype: DType) -> usize {
        if self.can_fail(dtype) { 100 } else { self.listed_weight() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Which of its operands from -2 to 2 a body fails on, as the values of the last.
    struct Failures;

    impl BodyVisitor for Failures {
        type Output = Vec<i64>;

        fn visit<T: Element, B: Body<T>>(self) -> Vec<i64> {
            let fails = |first, last| {
                let mut operands = [T::from_i64(first); 3];
                operands[B::ARITY - 1] = T::from_i64(last);
                B::is_unusual(operands) && B::apply_unusual(operands).is_err()
            };
            (-2..=2).filter(|&last| (-2..=2).any(|first| fails(first, last))).collect()
        }
    }

    #[test]
    fn each_op_fails_on_just_what_its_hazard_says() {
        for &op in Op::ALL {
            for dtype in DType::ALL {
                let Some(failures) = op.visit_body(dtype, Failures) else { continue };
                let is_signed = dtype.integer_range().is_some_and(|(least, _)| least < 0);
                let expected = match op.hazard(dtype) {
                    Some(Hazard::ZeroDivisor) => vec![0],
                    Some(Hazard::NegativeExponent) if is_signed => vec![-2, -1],
                    _ => vec![],
                };
                assert_eq!(failures, expected, "{} on {dtype}", op.name());
            }
        }
    }
}
