//! Which device, if any, can run a whole trace as one task.

use belay_core::Device;

use crate::primitive::Primitive;
use crate::tracer::{Step, Trace, View};

/// An upload of up to this many bytes goes among the kernels. A larger one gains from a stream of its own.
const MOST_UPLOADED_BYTES: usize = 1 << 20;

pub fn device_for(trace: &Trace) -> Option<Device> {
    let device = trace.steps.first().map_or(Device::Cpu, |step| step.device);
    let is_there = |view: &View| trace.buffers[view.buffer].device == device;
    let is_uploaded = |view: &View| {
        let buffer = &trace.buffers[view.buffer];
        buffer.device.is_cpu() && view.layout.size() * buffer.dtype.size() <= MOST_UPLOADED_BYTES
    };
    let fits = |step: &Step| match step.primitive {
        Primitive::Linalg(problem) if problem.is_long() => false,
        Primitive::Custom(ref custom) if custom.is_long => false,
        Primitive::Transfer => step.inputs.iter().all(is_uploaded) && step.outputs.iter().all(is_there),
        _ => step.views().all(is_there),
    };
    (!trace.is_recorded && trace.steps.iter().all(fits)).then_some(device)
}
