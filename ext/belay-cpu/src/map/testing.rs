//! An expression evaluator that takes one element at a time.

use belay_core::ops::{Body, BodyVisitor};
use belay_core::{DType, Element, Expr, Result, Scalar, Step, with_element};

use super::loops::canonical;
use crate::access::View;
use crate::testing::Array;

pub fn views(arrays: &[Array]) -> Vec<View> {
    arrays.iter().map(|array| array.view.clone()).collect()
}

struct ApplyOnce([Scalar; 3]);

impl BodyVisitor for ApplyOnce {
    type Output = Result<Scalar>;

    fn visit<T: Element, B: Body<T>>(self) -> Result<Scalar> {
        let operands = self.0.map(T::from_word);
        Ok(canonical(if B::is_unusual(operands) { B::apply_unusual(operands)? } else { B::apply(operands) }).to_word())
    }
}

/// The expression's first `count` values in row-major order.
pub fn evaluate(expr: &Expr, inputs: &[Array], count: usize) -> Result<Vec<Scalar>> {
    let inputs: Vec<_> = inputs.iter().map(Array::words).collect();
    let mut words = vec![0; expr.nodes().len()];
    let mut evaluate_at = |position: usize| {
        for (at, node) in expr.nodes().iter().enumerate() {
            let word = |operand: u16| words[operand as usize];
            words[at] = match node.step {
                Step::Input(index) => inputs[index as usize][position],
                Step::Constant(bytes) => Scalar::from_le_bytes(bytes),
                Step::Position => position as Scalar,
                Step::Cast(from) => with_element!(expr.dtype_of(from), From => {
                    with_element!(node.dtype, To => From::from_word(word(from)).cast::<To>().to_word())
                }),
                Step::Apply(op, operands) => {
                    op.visit_body(expr.dtype_of(operands[0]), ApplyOnce(operands.map(word))).unwrap()?
                }
                Step::Select([mask, set, clear]) => word(if word(mask) != 0 { set } else { clear }),
            };
        }
        Ok(words[expr.root() as usize])
    };
    (0..count).map(&mut evaluate_at).collect()
}

/// An expression that is its first input.
pub fn identity(dtype: DType) -> Expr {
    let mut expr = Expr::default();
    expr.input(0, dtype);
    expr
}

#[track_caller]
pub fn assert_same(actual: &[Scalar], expected: &[Scalar], context: impl std::fmt::Debug) {
    assert_eq!(actual.len(), expected.len(), "{context:?}");
    if let Some(at) = (0..actual.len()).find(|&at| actual[at] != expected[at]) {
        panic!("element {at} is {:#x}, not {:#x}: {context:?}", actual[at], expected[at]);
    }
}
