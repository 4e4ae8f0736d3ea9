use std::sync::Arc;

use belay_core::{Device, Layout, Number, Op};
use belay_cpu::map;
use belay_engine as engine;

use crate::storage::Storage;
use crate::{Array, Call, lazy};

/// Beyond this many, a call for each row costs more than planning a job.
const MOST_ROWS: usize = 64;

/// An operand of [`try_apply_directly`].
#[derive(Clone, Copy)]
pub enum Simple<'a> {
    Array(&'a Array),
    Number(&'a Number),
}

/// An array in two words, since moving a whole one about is much of the time of a tiny call.
pub struct Computed<'a> {
    storage: Arc<Storage>,
    like: &'a Array,
}

impl Computed<'_> {
    #[inline(always)]
    pub fn into_array(self) -> Array {
        Array::over(self.storage, Layout::contiguous(self.like.shape()))
    }
}

/// The result that `elementwise::apply` would give, with no expression built, if the operands are small, at rest and alike.
/// A unary op has its operand twice.
#[inline(always)]
pub fn try_apply_directly<'a>(call: &Call, op: Op, [first, second]: [Simple<'a>; 2]) -> Option<Computed<'a>> {
    let ((Simple::Array(like), _) | (_, Simple::Array(like))) = (first, second) else { return None };
    let (dtype, size) = (like.dtype(), like.size());
    if size == 0 || dtype.widened() != dtype || op.can_fail(dtype) || engine::trace::is_on() {
        return None;
    }
    let steps = [row_step(call, first, like)?, row_step(call, second, like)?];
    let columns = if steps == [None; 2] { size } else { *like.shape().last()? };
    let word = match (first, second) {
        (Simple::Number(number), _) | (_, Simple::Number(number)) => {
            let is_weak = op != Op::Pow && dtype.promote_weak(number.kind()) == dtype;
            is_weak.then(|| number.to_word(dtype).ok())??
        }
        _ => 0,
    };
    let cost = size.saturating_mul((op.weight(dtype) + 8) * dtype.size()) as u64 / 100;
    op.working_dtype(dtype).ok().filter(|&working| working == dtype && size.div_ceil(MOST_ROWS) <= columns)?;
    lazy::is_eager(cost, size * dtype.size()).then_some(())?;
    let storage = Storage::new_arc(op.result_dtype(dtype), size, Device::Cpu);
    storage.reserve_and_allocate().ok()?;
    let (mut row, mut done) = (0, 0);
    while done < size {
        let row_of = |operand, step: Option<isize>| match operand {
            Simple::Array(it) => {
                let offset = it.layout.offset.wrapping_add_signed(row * step.unwrap_or(columns as isize));
                map::Operand::Elements(it.storage.base().wrapping_add(offset * dtype.size()))
            }
            Simple::Number(_) => map::Operand::Constant(word),
        };
        let operands = [row_of(first, steps[0]), row_of(second, steps[1])];
        let target = storage.base().wrapping_add(done * storage.dtype.size());
        // SAFETY: each operand's row is `columns` adjacent elements of `dtype` that no task writes, and the output is new.
        unsafe { map::apply_contiguous(op, dtype, operands, target, columns) }.ok()?;
        (row, done) = (row + 1, done + columns);
    }
    engine::count_inline();
    Some(Computed { storage, like })
}

/// If an operand suits a result that is `like` this array: its elements from row to row, unless the rows follow on.
#[inline(always)]
fn row_step(call: &Call, operand: Simple, like: &Array) -> Option<Option<isize>> {
    let Simple::Array(it) = operand else { return Some(None) };
    if it.dtype() != like.dtype() || !it.is_at_rest() || !it.device().is_cpu() || call.is_recording() && it.is_tracked()
    {
        return None;
    }
    let has_shape = std::ptr::eq(it, like) || it.shape().iter().eq(like.shape());
    match it.layout.strides[..] {
        _ if has_shape && it.is_contiguous() => Some(None),
        [step, 1] if has_shape => Some(Some(step)),
        [1] if it.shape().last() == like.shape().last() => Some(Some(0)),
        _ => None,
    }
}
