//! Running a primitive while a trace is taken. The copies that its launch would make become steps of their own.

use belay_core::{Device, Result};

use super::{apply_on, bring_inputs, outputs_for, separate};
use crate::primitive::{Inputs, Outputs, Primitive};
use crate::storage::Holder;
use crate::{Array, Call};

#[cold]
pub fn apply(
    call: &Call,
    device: Device,
    primitive: Primitive,
    mut inputs: Inputs,
    mut out: Option<&Array>,
) -> Result<Outputs> {
    let tracer = call.tracer().expect("the call is traced");
    // A trace that is itself recorded is replayed through `apply_on`, which does all this.
    if !tracer.is_recorded() {
        out = outputs_for(device, &primitive, &inputs, out)?.1;
        bring_inputs(call, device, &primitive, &mut inputs)?;
        let (updated, read) = inputs.split_at_mut(primitive.updated());
        updated.iter().chain(out).try_for_each(|written| copy_saved_values(call, written))?;
        if let (Some(written), _) | (None, [written]) = (out, &*updated) {
            separate(call, read, written, None, matches!(primitive, Primitive::Map(_)))?;
        }
    }
    let step = tracer.begin_step(call, device, &primitive, &inputs, out)?;
    let outputs = call.untraced(|| apply_on(call, device, primitive, inputs, out))?;
    tracer.end_step(step, &outputs, out);
    Ok(outputs)
}

/// What the tape has saved of an array that is about to change.
fn copy_saved_values(call: &Call, written: &Array) -> Result<()> {
    for snapshot in written.storage.fresh_snapshots().iter().filter(|it| matches!(it.holder, Holder::Tape)) {
        let view = snapshot.view.lock().clone();
        *snapshot.view.lock() = view.copy_distinct(call)?;
    }
    Ok(())
}
