use belay_core::{DType, ErrorKind, Expr, Layout, Op, Result, Scalar};

use super::testing::*;
use super::{MapJob, Operand, apply_contiguous};
use crate::testing::{Array, Dice, run_scrambled};

const SHAPES: &[&[usize]] = &[
    &[],
    &[1],
    &[0],
    &[3, 0, 2],
    &[7],
    &[5000],
    &[1500, 3],
    &[3, 1500],
    &[67, 131],
    &[33, 1, 40],
    &[300, 2, 3],
    &[18, 19, 21],
    &[3, 2, 5, 2, 4, 3],
];

fn run(expr: &Expr, inputs: &[Array], output: &Array) -> Result<usize> {
    // SAFETY: the arrays outlive the job.
    run_scrambled(&mut unsafe { MapJob::new(expr, &views(inputs), output.view.clone()) })
}

/// Checks the result, or the kind of error, and that the gaps in the output's storage are untouched.
#[track_caller]
pub(super) fn check(expr: &Expr, inputs: &[Array], output: &Array) {
    let layout = &output.view.layout;
    let (mut expected, values) = (output.whole_storage(), evaluate(expr, inputs, layout.size()));
    let context = (expr, views(inputs), layout);
    assert_eq!(run(expr, inputs, output).is_ok(), values.is_ok(), "{context:?}");
    if let Ok(values) = values {
        layout.offsets().zip(values).for_each(|(offset, value)| expected[offset] = value);
        assert_same(&output.whole_storage(), &expected, context);
    }
}

pub(super) fn applying(op: Op, dtype: DType) -> Expr {
    let mut expr = Expr::default();
    let operands: Vec<_> = (0..op.arity()).map(|index| expr.input(index, dtype)).collect();
    expr.apply(op, &operands);
    expr
}

fn ops_and_dtypes() -> impl Iterator<Item = (Op, DType)> {
    let pairs = Op::ALL.iter().flat_map(|&op| DType::REAL.map(|dtype| (op, dtype)));
    pairs.filter(|&(op, dtype)| op.working_dtype(dtype) == Ok(dtype))
}

/// Operands for which `op` does not fail.
fn safe_operands(dice: &mut Dice, op: Op, dtype: DType, count: usize) -> [Array; 2] {
    [0, 1].map(|index| {
        let restricted = op.can_fail(dtype) && index == op.arity() - 1;
        Array::contiguous(
            dtype,
            &[count],
            |_| if restricted { 1 + dice.below(9) as Scalar } else { dice.element(dtype) },
        )
    })
}

#[test]
fn every_op_matches_its_body() {
    let dice = &mut Dice(1);
    for (op, dtype) in ops_and_dtypes() {
        let expr = applying(op, dtype);
        check(&expr, &safe_operands(dice, op, dtype, 1391), &Array::contiguous(expr.dtype(), &[1391], |_| 1));
    }
}

#[test]
fn the_path_without_a_job_matches_too() {
    let dice = &mut Dice(2);
    for (op, dtype) in ops_and_dtypes().filter(|(_, dtype)| dtype.widened() == *dtype) {
        for (constants, count) in [([false, false], 19), ([true, false], 1100), ([false, true], 3), ([true, true], 0)] {
            let mut inputs = safe_operands(dice, op, dtype, count);
            let operands = [0, 1].map(|at| {
                inputs[at].view.layout.strides[0] = !constants[at] as isize;
                let word = inputs[at].whole_storage()[0];
                if constants[at] { Operand::Constant(word) } else { Operand::Elements(inputs[at].view.base) }
            });
            let expr = applying(op, dtype);
            let output = Array::contiguous(expr.dtype(), &[count], |_| 1);
            // SAFETY: each array has `count` elements.
            unsafe { apply_contiguous(op, dtype, operands, output.view.base, count).unwrap() };
            assert_same(&output.words(), &evaluate(&expr, &inputs, count).unwrap(), (op, dtype, constants));
        }
    }
}

#[test]
fn every_cast_matches_the_scalar_one() {
    let dice = &mut Dice(3);
    for (from, to) in DType::REAL.iter().flat_map(|&from| DType::REAL.map(|to| (from, to))) {
        let mut expr = identity(from);
        expr.cast(0, to);
        let input = Array::contiguous(from, &[4099], |_| dice.element(from));
        check(&expr, &[input], &Array::contiguous(to, &[4099], |_| 1));
    }
}

#[test]
fn copies_fills_and_positions_follow_any_layout() {
    let dice = &mut Dice(4);
    for shape in SHAPES.iter().cycle().take(SHAPES.len() * 40) {
        let dtype = dice.pick(&[DType::U8, DType::F16, DType::F32, DType::I64]);
        let (mut fill, mut positions) = (Expr::default(), Expr::default());
        fill.constant(dice.element(dtype), dtype);
        positions.position();
        for expr in [identity(dtype), fill, positions] {
            check(&expr, &[Array::random(dice, dtype, shape, true)], &Array::random(dice, expr.dtype(), shape, false));
        }
    }
}

fn random_expr(dice: &mut Dice, inputs: &[Array], steps: usize, dtype: DType) -> Expr {
    let mut expr = Expr::default();
    let mut nodes: Vec<_> = inputs.iter().enumerate().map(|(at, input)| expr.input(at, input.view.dtype)).collect();
    nodes.push(expr.position());
    nodes.push(expr.constant(dice.element(dtype), dtype));
    let mut last = nodes[0];
    for _ in 0..steps {
        let (op, other) = (dice.pick(Op::ALL), dice.pick(&nodes));
        let common = expr.dtype_of(last).promote(expr.dtype_of(other));
        last = match op.working_dtype(common) {
            Ok(working) if !op.can_fail(working) => {
                let operands = [last, other].map(|node| expr.cast(node, working));
                expr.apply(op, &operands[..op.arity()])
            }
            _ => {
                let [set, clear] = [last, other].map(|node| expr.cast(node, common));
                expr.select(dice.pick(&nodes), set, clear)
            }
        };
        nodes.push(last);
    }
    let root = expr.cast(last, dtype);
    expr.rooted_at(root)
}

#[test]
fn random_chains_match_a_node_at_a_time() {
    let dice = &mut Dice(5);
    for shape in SHAPES.iter().cycle().take(SHAPES.len() * 20) {
        let dtypes: Vec<_> = (0..dice.pick(&[1, 2, 3, 16])).map(|_| dice.pick(&DType::REAL)).collect();
        let inputs: Vec<_> = dtypes.iter().map(|&dtype| Array::random(dice, dtype, shape, true)).collect();
        let (steps, dtype) = (dice.pick(&[1, 2, 5, 40]), dice.pick(&DType::REAL));
        check(&random_expr(dice, &inputs, steps, dtype), &inputs, &Array::random(dice, dtype, shape, false));
    }
}

#[test]
fn two_steps_in_one_loop_are_each_rounded() {
    let (dice, ops) = (&mut Dice(8), [Op::Add, Op::Subtract, Op::Multiply, Op::Square]);
    for (dtype, first, second) in [DType::F32, DType::F64]
        .into_iter()
        .flat_map(|dtype| ops.into_iter().flat_map(move |first| ops.map(|second| (dtype, first, second))))
    {
        let inputs = [0; 3].map(|_| Array::contiguous(dtype, &[1391], |_| dice.element(dtype)));
        // Among the three inputs and the inner result: the operands of the outer step, and then a later user.
        for (left, right, later) in [(3, 2, None), (2, 3, None), (3, 0, None), (3, 3, None), (3, 2, Some(3))] {
            let mut expr = Expr::default();
            let mut nodes: Vec<_> = (0..3).map(|at| expr.input(at, dtype)).collect();
            nodes.push(expr.apply(first, &nodes[..first.arity()]));
            let outer = expr.apply(second, &[nodes[left], nodes[right]][..second.arity()]);
            let root = later.map_or(outer, |later| expr.apply(Op::Subtract, &[outer, nodes[later]]));
            check(&expr.rooted_at(root), &inputs, &Array::contiguous(dtype, &[1391], |_| 1));
        }
    }
}

#[test]
fn an_input_may_be_the_output() {
    let dice = &mut Dice(6);
    for shape in SHAPES.iter().cycle().take(SHAPES.len() * 12) {
        let dtype = dice.pick(&[DType::I8, DType::F32, DType::F64]);
        let inputs = [false, true].map(|broadcasts| Array::random(dice, dtype, shape, broadcasts));
        for expr in [identity(dtype), applying(Op::Subtract, dtype), random_expr(dice, &inputs, 3, dtype)] {
            check(&expr, &inputs, &inputs[0]);
        }
    }
}

#[test]
fn large_arrays_are_cut_into_chunks_whatever_their_shape() {
    let dice = &mut Dice(7);
    for shape in [&[400_003][..], &[140_001, 3], &[3, 140_001], &[701, 613], &[50, 90, 100]] {
        let reversed: Vec<_> = shape.iter().rev().copied().collect();
        let transposed = Layout::contiguous(&reversed).permuted(&(0..shape.len()).rev().collect::<Vec<_>>());
        let inputs = [
            Array::from_words(DType::I32, transposed, |at| at as Scalar),
            Array::random(dice, DType::I32, shape, true),
        ];
        let (expr, output) = (applying(Op::Subtract, DType::I32), Array::random(dice, DType::I32, shape, false));
        check(&expr, &inputs, &output);
        assert!(run(&expr, &inputs, &output).unwrap() > 1);
    }
}

#[test]
fn huge_outputs_are_written_whole_at_any_alignment() {
    let (shape, expr) = ([1451, 1453], applying(Op::Subtract, DType::I64));
    let padded = Layout::contiguous(&[1451, 1458]).sliced(1, 3, 1453, 1);
    let (plain, transposed) = (Layout::contiguous(&shape), Layout::contiguous(&[1453, 1451]).permuted(&[1, 0]));
    for (first, output) in [(&plain, &plain), (&plain, &padded), (&transposed, &padded)] {
        let inputs = [(first, 7), (&plain, 3)]
            .map(|(layout, step)| Array::from_words(DType::I64, layout.clone(), |at| at as Scalar * step));
        check(&expr, &inputs, &Array::from_words(DType::I64, output.clone(), |_| 1));
    }
}

#[test]
fn huge_transposed_copies_are_whole_to_their_edges() {
    let shapes = [(DType::U8, [2, 2051, 4097]), (DType::I16, [1, 4097, 2063]), (DType::I32, [3, 1031, 1409])];
    for (dtype, [batch, height, width]) in shapes.into_iter().chain([(DType::I64, [1, 1025, 2050])]) {
        let transposed = Layout::contiguous(&[batch, width, height]).permuted(&[0, 2, 1]);
        let input = Array::from_words(dtype, transposed, |at| {
            ((at as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 57) as Scalar
        });
        let padded = Layout::contiguous(&[batch, height, width + 5]).sliced(2, 3, width, 1);
        let (output, words) = (Array::from_words(dtype, padded, |_| 200), input.words());
        run(&identity(dtype), &[input], &output).unwrap();
        assert_same(&output.words(), &words, dtype);
        let untouched = output.whole_storage().iter().filter(|&&word| word == 200).count();
        assert_eq!(untouched, output.whole_storage().len() - words.len());
    }
}

#[test]
fn only_a_zero_within_the_array_is_a_division_error() {
    let expr = applying(Op::Div, DType::I32);
    for (zero, expected) in [(0, true), (1026, true), (1027, false)] {
        let inputs = [0, 1].map(|_| Array::contiguous(DType::I32, &[1027], |at| (at != zero) as Scalar));
        let result = run(&expr, &inputs, &Array::contiguous(DType::I32, &[1027], |_| 0));
        assert_eq!(result.err().map(|error| error.kind()), expected.then_some(ErrorKind::ZeroDivision));
    }
}
