//! An expression evaluator that takes one element at a time.

use belay_core::ops::{Body, BodyVisitor};
use belay_core::{DType, Element, Expr, Op, Result, Scalar, Step, with_element};

use super::Compiled;
use super::loops::canonical;
use crate::access::View;
use crate::simd::Isa;
use crate::testing::{Array, Dice};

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
                Step::Part(whole, which) => {
                    let bits = 8 * node.dtype.size();
                    word(whole) >> (bits * which as usize) & ((1 << bits) - 1)
                }
                Step::Complex([real, imag]) => word(real) | word(imag) << (4 * node.dtype.size()),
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

/// With AVX-512, a lone heavy op keeps its own loop.
pub fn generates_everything() -> bool {
    Compiled::is_enabled() && Isa::current() == Isa::Avx2
}

/// An expression of all the inputs that works only on floats and bools, as generated code does.
pub fn random_float_expr(dice: &mut Dice, inputs: &[Array], steps: usize, dtype: DType) -> Expr {
    use Op::{Add, Greater, LogicalAnd, LogicalNot, LogicalOr, LogicalXor, Multiply, Subtract};
    let mut expr = Expr::default();
    let mut nodes: Vec<_> = inputs.iter().enumerate().map(|(at, input)| expr.input(at, input.view.dtype)).collect();
    let first = inputs[0].view.dtype;
    nodes.push(expr.constant(dice.element(first), first));
    let mut last = nodes[0];
    for step in 0..steps.max(inputs.len()) {
        let other = if step < inputs.len() { nodes[step] } else { dice.pick(&nodes) };
        let common = expr.dtype_of(last).to_float().promote(expr.dtype_of(other).to_float());
        let plain = [Add, Subtract, Multiply, Add, Subtract, Multiply, Greater];
        let choices = dice.pick(&[Op::ALL, &plain, &plain, &[LogicalAnd, LogicalOr, LogicalXor, LogicalNot]]);
        let op = dice.pick(choices);
        last = match op.working_dtype(common) {
            Ok(working) if dice.below(8) > 0 && (working != DType::Bool || dice.below(3) == 0) => {
                let operands = [last, other].map(|node| expr.cast(node, common)).map(|node| expr.cast(node, working));
                expr.apply(op, &operands[..op.arity()])
            }
            _ => {
                let mask = expr.cast(dice.pick(&nodes), common);
                let [set, clear] = [last, other].map(|node| expr.cast(node, common.widened()));
                expr.select(mask, set, clear)
            }
        };
        nodes.push(last);
    }
    let root = expr.cast(last, dtype);
    expr.rooted_at(root)
}

#[track_caller]
pub fn assert_same(actual: &[Scalar], expected: &[Scalar], context: impl std::fmt::Debug) {
    assert_eq!(actual.len(), expected.len(), "{context:?}");
    if let Some(at) = (0..actual.len()).find(|&at| actual[at] != expected[at]) {
        panic!("element {at} is {:#x}, not {:#x}: {context:?}", actual[at], expected[at]);
    }
}
