use belay_core::{DType, Expr, Layout, Op, run_to_end};

use crate::access::View;
use crate::map::MapJob;
use crate::map::testing::*;
use crate::map::tests::{applying, check};
use crate::testing::{Array, Dice, word_of};

const FLOATS: [DType; 4] = [DType::F32, DType::F64, DType::F16, DType::BF16];
const SHAPES: &[&[usize]] = &[&[1003], &[300, 3], &[19, 17], &[9, 40], &[5, 263], &[3, 4, 5, 29]];

fn is_generated(expr: &Expr, inputs: &[Array], output: &Array) -> bool {
    // SAFETY: the job does not run.
    unsafe { MapJob::new(expr, &views(inputs), output.view.clone()) }.is_generated()
}

#[track_caller]
fn check_generated(expr: &Expr, inputs: &[Array], output: &Array) {
    assert!(is_generated(expr, inputs, output) || !generates_everything(), "{expr:?}");
    check(expr, inputs, output);
}

#[test]
fn every_op_on_floats_is_generated() {
    let dice = &mut Dice(1);
    for (&op, dtype) in Op::ALL.iter().flat_map(|op| FLOATS.map(|dtype| (op, dtype))) {
        if op.working_dtype(dtype) == Ok(dtype) {
            let (expr, shape) = (applying(op, dtype), [101, 199]);
            let inputs = [0; 2].map(|_| Array::contiguous(dtype, &shape, |_| dice.element(dtype)));
            let padded = Layout::contiguous(&[101, 200]).sliced(1, 1, 199, 1);
            check_generated(&expr, &inputs, &Array::blank(expr.dtype(), padded));
        }
    }
}

#[test]
fn random_chains_match_a_node_at_a_time() {
    use DType::{BF16, Bool, F16, F32, F64, I8, I16, U8, U16};
    let (dice, mut generated) = (&mut Dice(2), 0);
    for shape in SHAPES.iter().cycle().take(900) {
        let palette = dice.pick(&[&[F32][..], &[F64], &[F32, F64, Bool], &[F32, F16, BF16, Bool, I8, U8, I16, U16]]);
        let dtypes: Vec<_> = (0..dice.pick(&[1, 2, 3, 8, 17])).map(|_| dice.pick(palette)).collect();
        let inputs: Vec<_> = dtypes.iter().map(|&dtype| Array::random(dice, dtype, shape, true)).collect();
        let (steps, dtype) = (dice.pick(&[2, 5, 30]), dice.pick(&[palette[0], palette[0], F16, BF16, Bool]));
        let (expr, output) = (random_float_expr(dice, &inputs, steps, dtype), Array::random(dice, dtype, shape, false));
        generated += is_generated(&expr, &inputs, &output) as usize;
        check(&expr, &inputs, &output);
        if dtype == dtypes[0] && inputs[0].view.layout.has_distinct_elements() {
            check(&expr, &inputs, &inputs[0]);
        }
    }
    assert!(generated > 600 || !generates_everything(), "{generated}");
}

#[test]
fn more_values_than_registers_are_spilled_or_left_to_the_interpreter() {
    let dice = &mut Dice(3);
    for (dtype, live) in [DType::F32, DType::F64].into_iter().flat_map(|it| [3, 9, 20, 40].map(|live| (it, live))) {
        let (mut expr, layout) = (identity(dtype), Layout::contiguous(&[1003]));
        let mut terms = vec![0];
        for at in 0..live {
            let ops = if at % 16 == 2 { [Op::Sin, Op::Exp] } else { [Op::Negative, Op::Square] };
            let step = expr.apply(dice.pick(&ops), &terms[at..]);
            terms.push(expr.apply(Op::Minimum, &[step, 0]));
        }
        terms.into_iter().rev().reduce(|total, term| expr.apply(Op::Subtract, &[total, term]));
        let inputs = [Array::from_words(dtype, layout.clone(), |_| dice.element(dtype))];
        let output = Array::blank(dtype, layout);
        assert_eq!(is_generated(&expr, &inputs, &output), live < 40 && crate::map::Compiled::is_enabled());
        check(&expr, &inputs, &output);
    }
}

#[test]
fn stores_past_the_cache_are_whole_at_any_alignment() {
    for dtype in [DType::F16, DType::F32, DType::F64] {
        let (expr, shape) = (applying(Op::Subtract, dtype), [(16 << 20) / dtype.size() / 1453 + 1, 1453]);
        let inputs = [[1, 1453], [shape[0], 1]].map(|own| {
            let layout = Layout::contiguous(&own).broadcast_to(&shape).unwrap();
            Array::from_words(dtype, layout, |at| word_of(at as f64 / own[1] as f64, dtype))
        });
        let padded = Layout::contiguous(&[shape[0], 1457]).sliced(1, 3, 1453, 1);
        check_generated(&expr, &inputs, &Array::blank(dtype, padded));
    }
}

#[test]
fn nothing_is_touched_past_the_last_element() {
    const PART: usize = 64 << 10;
    let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: the mapping is new, and is never unmapped.
    let end = unsafe {
        let end = libc::mmap(std::ptr::null_mut(), 2 * PART, access, flags, -1, 0).byte_add(PART);
        assert_eq!(libc::mprotect(end, PART, libc::PROT_NONE), 0);
        end.cast::<u8>()
    };
    for dtype in [DType::Bool, DType::F16, DType::F32, DType::F64] {
        for (length, step) in (288..328).flat_map(|length| [(length, 1), (length, 3)]) {
            let span = (length - 1) * step + 1;
            let layout = Layout::contiguous(&[span]).sliced(0, 0, length, step as isize);
            let view = View { base: end.wrapping_sub(span * dtype.size()), dtype, layout };
            let mut expr = identity(dtype);
            let flag = expr.cast(0, DType::Bool);
            let flipped = expr.apply(Op::LogicalNot, &[flag]);
            let either = expr.apply(Op::LogicalXor, &[flipped, flag]);
            expr.cast(either, dtype);
            // SAFETY: the view lies within the first part of the mapping, which only this test uses.
            unsafe {
                end.sub(PART).write_bytes(0, PART);
                let mut job = MapJob::new(&expr, std::slice::from_ref(&view), view.clone());
                assert!(job.is_generated() || !generates_everything());
                run_to_end(&mut job).unwrap();
                let elements = std::slice::from_raw_parts(end.sub(PART), PART).chunks(dtype.size());
                assert_eq!(elements.filter(|bytes| bytes.iter().any(|&byte| byte != 0)).count(), length);
            }
        }
    }
}
