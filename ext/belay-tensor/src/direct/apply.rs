use belay_core::{Device, Number, Op};
use belay_cpu::map;
use belay_engine::{self as engine, SHORT_COST};

use crate::{Array, Call};

/// An operand of [`try_apply_directly`].
#[derive(Clone, Copy)]
pub enum Simple<'a> {
    Array(&'a Array),
    Number(Number),
}

/// The result that `elementwise::apply` would give, with no expression built, if the operands are small, at rest and alike.
/// `other` is ignored by a unary op.
#[inline]
pub fn try_apply_directly(call: &Call, op: Op, array: &Array, other: Simple) -> Option<Array> {
    let (dtype, size) = (array.dtype(), array.size());
    let is_plain = |array: &Array| array.is_at_rest() && array.device().is_cpu() && array.is_contiguous();
    let elements =
        |array: &Array| map::Operand::Elements(array.storage.base().wrapping_add(array.layout.offset * dtype.size()));
    let cost = size.saturating_mul((op.weight(dtype) + 8) * dtype.size()) as u64 / 100;
    if cost > SHORT_COST || size == 0 || !is_plain(array) || dtype.widened() != dtype || op.can_fail(dtype) {
        return None;
    }
    let is_tracked = || array.is_tracked() || matches!(other, Simple::Array(other) if other.is_tracked());
    if engine::trace::is_on() || (call.is_recording() && is_tracked()) {
        return None;
    }
    let second = match other {
        Simple::Array(other) if other.dtype() == dtype && other.shape() == array.shape() && is_plain(other) => {
            elements(other)
        }
        Simple::Number(number) if op != Op::Pow && dtype.promote_weak(number.kind()) == dtype => {
            map::Operand::Constant(number.to_word(dtype).ok()?)
        }
        _ => return None,
    };
    op.working_dtype(dtype).ok().filter(|&working| working == dtype)?;
    let output = Array::unwritten(array.shape(), op.result_dtype(dtype), Device::Cpu).ok()?;
    output.storage.reserve_and_allocate().ok()?;
    // SAFETY: the operands are `size` adjacent elements of `dtype` that no task writes, and the output is new.
    unsafe { map::apply_contiguous(op, dtype, [elements(array), second], output.storage.base(), size) }.ok()?;
    engine::count_inline();
    Some(output)
}
