//! A launch on a GPU.
//!
//! It is issued before it is known whether its inputs will fail, so it runs on whatever they hold, which is safe since
//! no data can make a kernel stray. Failures are settled at completion, when all earlier launches have settled theirs.
//! Only a protected write waits to know, and only if one of its inputs can fail.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use belay_core::{Device, ErrorKind, Progress, Result, StreamKind};
use belay_cuda::ops::Selected;
use belay_cuda::{Recording, Run, Transfer};
use belay_engine::{GpuTask, Lease, Memory, StreamId};

use super::Launch;
use crate::Array;
use crate::backend::Backend;
use crate::primitive::Primitive;
use crate::storage::{LazyRun, Storage};

/// `None` for a launch on the CPU.
#[inline]
pub fn stream_for(launch: &Launch) -> Option<StreamId> {
    match (&launch.primitive, launch.operands.outputs[0].device()) {
        (Primitive::Transfer, Device::Cpu) => Some((launch.operands.inputs[0].device(), StreamKind::Download)),
        (Primitive::Transfer, device) => Some((device, StreamKind::Upload)),
        (_, Device::Cpu) => None,
        (_, device) => Some((device, StreamKind::Compute)),
    }
}

pub fn task(stream: StreamId, launch: Launch, lease: Arc<dyn Lease>) -> Box<dyn GpuTask> {
    Box::new(KernelTask { lease, launched: Launched::new(stream, launch) })
}

/// Whether an array's elements may have failed by the time that the writes issued so far have completed.
fn may_fail(array: &Array) -> bool {
    // In this order, since a write records its failure before it stops being unsure.
    array.storage.unsure_writes.load(Acquire) > 0 || array.storage.resource().has_failures()
}

/// Counts among its storage's unsure writes.
struct UnsureWrite(Arc<Storage>);

impl UnsureWrite {
    fn new(output: &Array) -> Self {
        output.storage.unsure_writes.fetch_add(1, Relaxed);
        Self(output.storage.clone())
    }
}

impl Drop for UnsureWrite {
    fn drop(&mut self) {
        self.0.unsure_writes.fetch_sub(1, Release);
    }
}

pub struct Launched {
    launch: Launch,
    transfer: Transfer,
    picked: Option<Selected>,
    unsure: Vec<UnsureWrite>,
    /// Last, so that whoever waits for memory hears of its end only when the arrays have been let go.
    run: LazyRun,
}

/// Its methods are as those of a [`GpuTask`].
impl Launched {
    pub fn new(stream: StreamId, launch: Launch) -> Self {
        let (transfer, picked, unsure) = Default::default();
        Self { launch, transfer, picked, unsure, run: LazyRun::new(stream) }
    }

    pub fn needs_outcomes(&self) -> bool {
        self.launch.operands.protection.is_some() && self.launch.operands.read().any(may_fail)
    }

    pub fn issue(&mut self) -> Result<Progress> {
        self.step(|run, enqueue| run.issue(enqueue))
    }

    /// Adds it to a recording, in place of issuing it. If that cannot be done, it is of no further use.
    pub fn record(&mut self, recording: &mut Recording) -> bool {
        let progress = |is_recorded| if is_recorded { Progress::Done } else { Progress::Later };
        matches!(self.step(|run, enqueue| Ok(progress(run.record(recording, enqueue)))), Ok(Progress::Done))
    }

    /// Follows the launch of its recording, and gives what issuing it would have.
    pub fn end_recorded(&mut self, launched: Result<()>) -> Result<()> {
        launched.and_then(|()| self.run.get()?.end()).inspect_err(|_| self.note_unsure())
    }

    fn step(&mut self, hand_over: impl FnOnce(&mut Run, Enqueue) -> Result<Progress>) -> Result<Progress> {
        let progress = self.enqueue(hand_over);
        let inputs = &self.launch.operands.inputs;
        let is_unsure = || self.run.begun.as_ref().is_some_and(Run::can_fail) || inputs.iter().any(may_fail);
        if progress.as_ref().map_or(true, |&progress| progress == Progress::Done && is_unsure()) {
            self.note_unsure();
        }
        progress
    }

    fn note_unsure(&mut self) {
        self.unsure.extend(self.launch.operands.outputs.iter().map(UnsureWrite::new));
    }

    fn enqueue(&mut self, hand_over: impl FnOnce(&mut Run, Enqueue) -> Result<Progress>) -> Result<Progress> {
        let Launch { primitive, operands, .. } = &mut self.launch;
        if operands.protection.is_some() && self.run.begun.is_none() {
            operands.check_inputs()?;
            self.run.get()?.validate_first();
        }
        // SAFETY: `Launch::new` has accepted the arrays, and the task has exclusive use of their elements.
        hand_over(self.run.get()?, &mut |run| unsafe {
            if let Primitive::Transfer = primitive {
                return transfer(run, &mut self.transfer, &operands.inputs[0], &operands.outputs[0]);
            }
            let (inputs, outputs) = (run.views(&operands.inputs)?, run.views(&operands.outputs)?);
            self.picked = Backend::launch(run, primitive, &inputs, &outputs)?;
            Ok(Progress::Done)
        })
    }

    pub fn is_done(&mut self) -> Result<bool> {
        let (run, operands) = (self.run.get()?, &mut self.launch.operands);
        if !run.is_done()? {
            return Ok(false);
        }
        if operands.outputs[0].device().is_cpu() {
            // SAFETY: only a transfer ends on the CPU, and its task has exclusive use of the output.
            unsafe { self.transfer.finish_download(operands.outputs[0].raw().first()) }?;
        }
        let Some((picked, observer)) = self.picked.as_mut().zip(operands.observer()) else { return Ok(true) };
        picked.offsets(run)?.map_or(Ok(false), |mut offsets| offsets.try_for_each(observer).map(|()| true))
    }

    pub fn complete(mut self, outcome: Result<()>, origin: impl FnOnce() -> String) {
        let (operands, is_untouched) =
            (&mut self.launch.operands, self.run.begun.as_ref().is_none_or(Run::is_untouched));
        if let Some(error) = outcome.as_ref().err().filter(|error| error.kind() == ErrorKind::Cancelled) {
            return operands.cancel(error.clone(), origin());
        }
        match operands.check_inputs().and(outcome) {
            Ok(()) => operands.succeed(),
            Err(error) => operands.fail(error, is_untouched, origin),
        }
    }
}

type Enqueue<'a> = &'a mut dyn FnMut(&mut Run) -> Result<Progress>;

/// # Safety
/// Both are contiguous and of one size, and the task has exclusive use of the elements on the host.
unsafe fn transfer(run: &mut Run, transfer: &mut Transfer, source: &Array, output: &Array) -> Result<Progress> {
    // It has failed then, as will the copy.
    if !source.storage.is_allocated() {
        return Ok(Progress::Done);
    }
    // SAFETY: the caller guarantees the host's side.
    unsafe {
        match (source.device(), output.device()) {
            (Device::Cpu, _) => transfer.upload(run, source.raw().first(), &output.on_gpu(run)?),
            (_, Device::Cpu) => {
                output.storage.allocate()?;
                transfer.download(run, &source.on_gpu(run)?, output.raw().first())
            }
            _ => Transfer::across(run, &source.on_gpu(run)?, &output.on_gpu(run)?),
        }
    }
}

struct KernelTask {
    lease: Arc<dyn Lease>,
    launched: Launched,
}

impl GpuTask for KernelTask {
    fn needs_outcomes(&self) -> bool {
        self.launched.needs_outcomes()
    }

    fn issue(&mut self) -> Result<Progress> {
        self.launched.issue()
    }

    fn is_done(&mut self) -> Result<bool> {
        self.launched.is_done()
    }

    fn complete(self: Box<Self>, outcome: Result<()>) {
        let Self { lease, launched } = *self;
        launched.complete(outcome, move || lease.origin());
    }
}
