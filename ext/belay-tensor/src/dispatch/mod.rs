//! The one way in which operations run primitives.

mod copy;
mod traced;

use std::sync::Arc;

use belay_core::{Device, Region, Reservation, Result};
use belay_engine::trace;

pub use crate::exec::CollectiveOp;

use crate::copy_on_write::Entries;
use crate::exec::{self, Launch};
use crate::primitive::{CustomOp, Inputs, Outputs, Primitive};
use crate::storage::{Recorder, Runs, Storage, log_bytes};
use crate::{Array, Call, backend, copy_on_write, lazy, tape};

/// The result of a primitive that has one, on the call's device. It is `out` if the kernel can write there as it is, and
/// otherwise a new array.
#[inline]
pub fn apply(
    call: &Call,
    primitive: Primitive,
    inputs: impl IntoIterator<Item = Array>,
    out: Option<&Array>,
) -> Result<Array> {
    apply_on(call, call.device(), primitive, inputs.into_iter().collect(), out).map(only)
}

/// The result of an operation that has a kernel of its own.
pub fn apply_custom(call: &Call, op: impl CustomOp, inputs: &[Array]) -> Result<Array> {
    apply(call, Primitive::custom(op, inputs), inputs.iter().cloned(), None)
}

#[inline]
pub(crate) fn only(mut results: Outputs) -> Array {
    results.pop().expect("the primitive has one result")
}

/// Runs a primitive on `device`, and records it if the call does. Inputs on another device are copied over.
///
/// A map always writes to `out`, which must have its shape and dtype and may overlap its inputs.
#[inline]
pub fn apply_on(
    call: &Call,
    device: Device,
    primitive: Primitive,
    inputs: Inputs,
    out: Option<&Array>,
) -> Result<Outputs> {
    if !call.is_recording() {
        return execute(call, device, primitive, inputs, out);
    }
    let out = out.filter(|_| matches!(primitive, Primitive::Map(_)));
    if call.tracer().is_some_and(|tracer| tracer.is_recorded()) {
        return traced::apply(call, device, primitive, inputs, out);
    }
    if let Some((tracer, written)) = call.tracer().zip(out.or(inputs[..primitive.updated()].first())) {
        inputs.iter().chain([written]).any(Array::is_tracked).then(|| tracer.note_history_changed(written));
    }
    call.unrecorded(|| tape::record(call, primitive, inputs, out, |it, inputs| execute(call, device, it, inputs, out)))
}

fn execute(
    call: &Call,
    device: Device,
    mut primitive: Primitive,
    mut inputs: Inputs,
    out: Option<&Array>,
) -> Result<Outputs> {
    primitive.lower_complex(call, &inputs)?;
    if !backend::supports(device, &primitive) {
        let results = execute(call, Device::Cpu, primitive, inputs, None)?;
        return results.iter().map(|result| result.to(call, device)).collect();
    }
    if let Primitive::Matmul { batch, dtype } = &primitive {
        // Here and not in the op, so that the tape saves the factors and not their casts. cuBLAS widens by itself.
        let wide = if device.is_cpu() { dtype.widened() } else { *dtype };
        if wide != *dtype || inputs.iter().any(|factor| factor.dtype() != wide) {
            let factors = inputs.iter().map(|factor| factor.cast(call, wide)).collect::<Result<_>>()?;
            let primitive = Primitive::Matmul { batch: batch.clone(), dtype: wide };
            let product = only(execute(call, device, primitive, factors, out.filter(|_| wide == *dtype))?);
            return Ok([product.cast(call, *dtype)?].into());
        }
    }
    if call.is_traced() {
        return traced::apply(call, device, primitive, inputs, out);
    }
    let (outputs, out) = outputs_for(device, &primitive, &inputs, out)?;
    let (updated, is_map) = (primitive.updated(), matches!(primitive, Primitive::Map(_)));
    bring_inputs(call, device, &primitive, &mut inputs)?;
    let replaced = out.filter(|out| is_map && copy_on_write::replaceable_snapshots(out).is_some());
    let recorder = match (replaced, out) {
        (Some(out), _) => lazy::materialize(call, &out.storage).map(|()| None)?,
        // Before fusion, so that the lazy arrays that are fused read the copy which this makes, and need no other.
        (None, Some(out)) => before_overwrite(call, out).map(|()| None)?,
        (None, None) => {
            outputs.iter().for_each(|new| new.storage.set_made_in(call.caller.scope()));
            before_update(call, &primitive, &inputs)?
        }
    };
    let parts = match &mut primitive {
        Primitive::Map(map) | Primitive::Reduce(map, _) => lazy::fuse(map, &mut inputs),
        _ => lazy::Parts::default(),
    };
    let primitive = match primitive {
        Primitive::Map(map) if out.is_none() && lazy::should_defer(&map, &inputs, &outputs[0]) => {
            return lazy::defer(call, map, &inputs, parts, &outputs[0]).map(|()| outputs);
        }
        primitive => primitive,
    };

    inputs.iter().try_for_each(|input| lazy::materialize(call, &input.storage))?;
    let scratch = reserve_scratch(&primitive, &inputs, &outputs)?;
    let (updated, read) = inputs.split_at_mut(updated);
    updated.iter().chain(&outputs).try_for_each(|written| written.storage.reserve())?;
    let old_values = replaced.map_or(Ok(None), |out| copy_on_write::swap_out(call, out))?;
    // Once they have been swapped out this finds no snapshots. But a queued write may have failed since they were looked at.
    replaced.map_or(Ok(()), |out| before_overwrite(call, out))?;
    if let (Some(written), _) | (None, [written]) = (out, &*updated) {
        separate(call, read, written, old_values.as_ref(), is_map)?;
    }
    let mut launch = Launch::new(primitive, inputs, outputs.clone())?;
    (launch.name, launch.scratch) = (trace::is_on().then(|| parts.name_with(call.name())), scratch);
    launch.recorder = recorder;
    old_values.into_iter().for_each(|old| launch.set_old_values(old));
    launch.run(call)?;
    parts.commit();
    Ok(outputs)
}

/// Copies the inputs that are on another device, or that could change under a kernel which needs them steady.
#[inline]
fn bring_inputs(call: &Call, device: Device, primitive: &Primitive, inputs: &mut [Array]) -> Result<()> {
    for (at, input) in inputs.iter_mut().enumerate().skip(primitive.updated()) {
        input.grad_fn = None;
        if input.device() != device && !matches!(primitive, Primitive::Transfer) {
            *input = input.unbroadcast().to(call, device)?.broadcast(input.shape())?;
        }
        if input.storage.is_foreign() && primitive.needs_steady(at) {
            *input = input.copy_distinct(call)?;
        }
    }
    Ok(())
}

/// The call reserves it, since a kernel can neither collect garbage nor wait for others to end.
#[inline]
fn reserve_scratch(primitive: &Primitive, inputs: &[Array], outputs: &[Array]) -> Result<Option<Reservation>> {
    let bytes = primitive.scratch_bytes(inputs);
    let is_needed = bytes > 0 && outputs.iter().any(|output| output.size() > 0 && output.device().is_cpu());
    is_needed.then(|| Device::Cpu.budget().reserve_scratch(outputs.iter().map(Array::nbytes).sum(), bytes)).transpose()
}

/// Keeps the inputs from seeing a write to `written`, whose old values may have moved. A map can read each element just
/// before it writes that same one.
fn separate(call: &Call, inputs: &mut [Array], written: &Array, old: Option<&Array>, is_map: bool) -> Result<()> {
    for input in inputs.iter_mut().filter(|input| input.shares_storage(written)) {
        match old {
            Some(old) => input.storage = old.storage.clone(),
            None if input.may_overlap(written) && !(is_map && input.is_same_view(written)) => {
                *input = input.copy(call)?
            }
            None => {}
        }
    }
    Ok(())
}

/// The arrays for the results, and `out` if it is the one.
#[inline]
fn outputs_for<'a>(
    device: Device,
    primitive: &Primitive,
    inputs: &[Array],
    out: Option<&'a Array>,
) -> Result<(Outputs, Option<&'a Array>)> {
    // Fusion is yet to change a map's inputs, so only its launch checks them.
    let new = |shape: &[usize], dtype| Ok(([Array::unwritten(shape, dtype, device)?].into(), None));
    let specs = match (primitive, out) {
        (Primitive::Map(_), Some(out)) => return Ok(([out.clone()].into(), Some(out))),
        (Primitive::Map(map), None) => return new(&map.shape, map.expr.dtype()),
        (Primitive::Reduce(map, reduce), _) => return new(&reduce.kept_shape(map), reduce.dtype),
        _ if primitive.updated() > 0 => return Ok((Outputs::new(), None)),
        _ => primitive.infer(inputs)?,
    };
    let is_usable = |out: &&Array| {
        matches!(&specs[..], [spec] if primitive.can_write(spec, out))
            && out.device() == device
            && !inputs.iter().any(|input| input.may_overlap(out))
    };
    match out.filter(is_usable) {
        Some(out) => Ok(([out.clone()].into(), Some(out))),
        None => {
            Ok((specs.iter().map(|it| Array::unwritten(&it.shape, it.dtype, device)).collect::<Result<_>>()?, None))
        }
    }
}

/// Every write to memory that the program may hold comes through here first. It must give the old values to the recorder.
#[inline]
pub(crate) fn before_write(
    call: &Call,
    storage: &Arc<Storage>,
    write: impl FnOnce() -> (Region, Entries),
) -> Result<Option<Arc<Recorder>>> {
    copy_on_write::preserve(call, storage, write).inspect(|_| tape::note_write(storage))
}

/// For a kernel that writes all of `out`.
pub(crate) fn before_overwrite(call: &Call, out: &Array) -> Result<()> {
    let write = || (out.region(), Entries::Bytes(log_bytes(Runs::of(&out.layout).count(), out.nbytes())));
    before_write(call, &out.storage, write)?.map_or(Ok(()), |recorder| out.capture(recorder))
}

/// For the inputs that a primitive changes in place. Only a scatter gets a recorder, and tells it of each element.
#[inline]
pub(crate) fn before_update(call: &Call, primitive: &Primitive, inputs: &[Array]) -> Result<Option<Arc<Recorder>>> {
    let entries = || {
        let (Primitive::Scatter(indexing) | Primitive::ScatterAdd(indexing)) = primitive else { return Entries::None };
        let count = indexing.shape(&inputs[0], &inputs[2..]).ok().flatten().map(|it| it.iter().product::<usize>());
        count.map_or(Entries::Unknown, |it| Entries::Bytes(log_bytes(it, it.saturating_mul(inputs[0].dtype().size()))))
    };
    let mut updated = inputs[..primitive.updated()].iter();
    updated.try_fold(None, |_, array| before_write(call, &array.storage, || (array.region(), entries())))
}

/// Does all that could run short of memory in a launch that reads and writes these. A call that must be taken whole or
/// not at all prepares all its launches before it runs any.
pub fn prepare(call: &Call, read: &[Array], written: &[Array]) -> Result<()> {
    for array in written {
        before_write(call, &array.storage, || (array.region(), Entries::None))?;
        array.storage.reserve()?;
    }
    read.iter().try_for_each(|array| lazy::materialize(call, &array.storage))
}

/// Queues work that other processes take part in. It has no gradient.
pub fn apply_collective(call: &Call, op: CollectiveOp, input: Option<&Array>, output: &Array) -> Result<()> {
    call.refuse_if_traced("take part in a collective")?;
    let queue = || {
        prepare(call, input.map_or(&[], std::slice::from_ref), std::slice::from_ref(output))?;
        exec::queue_collective(call, op, input, output)
    };
    if call.is_recording() { call.unrecorded(|| tape::record_opaque(call, input, output, queue)) } else { queue() }
}
