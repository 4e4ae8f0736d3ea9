use belay_core::{Device, Number, Op};
use belay_cpu::map;
use belay_engine as engine;

use crate::{Array, Call, lazy};

/// Beyond this many, a call for each row costs more than planning a job.
const MOST_ROWS: usize = 64;

/// An operand of [`try_apply_directly`].
#[derive(Clone, Copy)]
pub enum Simple<'a> {
    Array(&'a Array),
    Number(Number),
}

/// The result that `elementwise::apply` would give, with no expression built, if the operands are small, at rest and alike.
/// A unary op has its operand twice.
#[inline]
pub fn try_apply_directly(call: &Call, op: Op, operands: [Simple; 2]) -> Option<Array> {
    let ([Simple::Array(array), _] | [_, Simple::Array(array)]) = operands else { return None };
    let (dtype, size, shape) = (array.dtype(), array.size(), array.shape());
    let cost = size.saturating_mul((op.weight(dtype) + 8) * dtype.size()) as u64 / 100;
    if size == 0 || dtype.widened() != dtype || op.can_fail(dtype) || engine::trace::is_on() {
        return None;
    }
    // Each operand's first row, and the bytes from row to row unless the rows follow on.
    let locate = |operand: Simple| match operand {
        Simple::Array(it) if it.dtype() != dtype || !it.is_at_rest() || !it.device().is_cpu() => None,
        Simple::Array(it) if call.is_recording() && it.is_tracked() => None,
        Simple::Array(it) => {
            let step = match (it.shape() == shape, &it.layout.strides[..]) {
                (true, _) if it.is_contiguous() => None,
                (true, &[step, 1]) => Some(step * dtype.size() as isize),
                (false, [1]) if it.shape().last() == shape.last() => Some(0),
                _ => return None,
            };
            Some((map::Operand::Elements(it.storage.base().wrapping_add(it.layout.offset * dtype.size())), step))
        }
        Simple::Number(number) if op != Op::Pow && dtype.promote_weak(number.kind()) == dtype => {
            Some((map::Operand::Constant(number.to_word(dtype).ok()?), None))
        }
        Simple::Number(_) => None,
    };
    let operands = [locate(operands[0])?, locate(operands[1])?];
    let (rows, columns) = match (operands, shape) {
        ([(_, Some(_)), _] | [_, (_, Some(_))], &[.., columns]) => (size / columns, columns),
        _ => (1, size),
    };
    op.working_dtype(dtype).ok().filter(|&working| working == dtype && rows <= MOST_ROWS)?;
    lazy::is_eager(cost, size * dtype.size()).then_some(())?;
    let output = Array::unwritten(shape, op.result_dtype(dtype), Device::Cpu).ok()?;
    output.storage.reserve_and_allocate().ok()?;
    for row in 0..rows {
        let operands = operands.map(|(operand, step)| match operand {
            map::Operand::Elements(first) => {
                let step = step.unwrap_or((columns * dtype.size()) as isize);
                map::Operand::Elements(first.wrapping_offset(row as isize * step))
            }
            constant => constant,
        });
        let target = output.storage.base().wrapping_add(row * columns * output.dtype().size());
        // SAFETY: each operand's row is `columns` adjacent elements of `dtype` that no task writes, and the output is new.
        unsafe { map::apply_contiguous(op, dtype, operands, target, columns) }.ok()?;
    }
    engine::count_inline();
    Some(output)
}
