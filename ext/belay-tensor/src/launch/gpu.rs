//! A launch on a GPU.
//!
//! It is issued before it is known whether its inputs will fail, so it runs on whatever they hold, which is safe since
//! no data can make a kernel stray. Failures are settled at completion, when all earlier launches have settled theirs.
//! Only a protected write waits to know, and only if one of its inputs can fail.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use belay_core::{Device, Progress, Result, StreamKind};
use belay_cpu::index::Observer;
use belay_cuda::ops::Picked;
use belay_cuda::{Run, Transfer};
use belay_engine::{Batch, Body, GpuTask, Lease, Memory, StreamId};

use super::failures::Inherited;
use super::{Kernel, Launch};
use crate::Array;
use crate::storage::Storage;

/// Whether an array's elements may have failed by the time that the writes issued so far have completed.
pub fn may_fail(array: &Array) -> bool {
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

/// A run that begins at its first step, since its GPU may have become unusable by then.
pub struct Steps {
    line: StreamId,
    unsure: Vec<UnsureWrite>,
    run: Option<Run>,
}

impl Steps {
    pub fn new(line: StreamId) -> Self {
        Self { line, unsure: Vec::new(), run: None }
    }

    pub fn run(&mut self) -> Result<&mut Run> {
        let (Device::Cuda(ordinal), channel) = self.line else { unreachable!("only a GPU has lines") };
        match &mut self.run {
            Some(run) => Ok(run),
            none => Ok(none.insert(Run::new(belay_cuda::opened(ordinal)?, channel))),
        }
    }

    pub fn has_begun(&self) -> bool {
        self.run.is_some()
    }

    /// After an error, whether it is sure that no array has changed.
    pub fn is_untouched(&self) -> bool {
        self.run.as_ref().is_none_or(Run::is_untouched)
    }

    /// Follows each attempt to issue, and tells later launches if the outputs may fail.
    pub fn note(&mut self, progress: &Result<Progress>, inputs: &[Array], outputs: &[Array]) {
        let is_unsure = || self.run.as_ref().is_some_and(Run::can_fail) || inputs.iter().any(may_fail);
        if progress.as_ref().map_or(true, |&progress| progress == Progress::Done && is_unsure()) {
            self.unsure.extend(outputs.iter().map(UnsureWrite::new));
        }
    }
}

/// What a launch has a GPU do.
pub trait Action: Send + 'static {
    fn issue(&mut self, run: &mut Run, launch: &Launch) -> Result<Progress>;

    /// Once the run is done, this is called until it returns true.
    fn finish(&mut self, run: &Run, launch: &Launch, observer: Option<Observer>) -> Result<bool>;
}

pub fn body(line: StreamId, launch: Launch, lease: Arc<dyn Lease>, action: impl Action) -> Body {
    let action = Box::new(action);
    Body::Gpu(line, Box::new(Launched { launch, lease, action, inherited: None, steps: Steps::new(line) }))
}

struct Launched {
    launch: Launch,
    lease: Arc<dyn Lease>,
    action: Box<dyn Action>,
    inherited: Inherited,
    /// Last, so that whoever waits for memory hears of its end only when the arrays have been let go.
    steps: Steps,
}

impl Launched {
    fn step(&mut self) -> Result<Progress> {
        if self.launch.protection.is_some() && !self.steps.has_begun() {
            self.launch.check_inputs(&mut self.inherited)?;
            self.steps.run()?.validate_first();
        }
        self.steps.run()?.issue(|run| self.action.issue(run, &self.launch))
    }
}

impl GpuTask for Launched {
    fn needs_outcomes(&self) -> bool {
        self.launch.protection.is_some() && self.launch.inputs.iter().any(may_fail)
    }

    fn issue(&mut self) -> Result<Progress> {
        let progress = self.step();
        self.steps.note(&progress, &self.launch.inputs, std::slice::from_ref(&self.launch.output));
        progress
    }

    fn is_done(&mut self) -> Result<bool> {
        let run = self.steps.run()?;
        Ok(run.is_done()? && self.action.finish(run, &self.launch, self.launch.observer(&mut self.inherited))?)
    }

    fn complete(mut self: Box<Self>, outcome: Result<()>) {
        let outcome = self.launch.check_inputs(&mut self.inherited).and(outcome);
        self.launch.record(outcome, self.inherited.take(), self.steps.is_untouched(), || self.lease.origin());
    }
}

pub struct Computing<K>(pub K, pub Option<Picked>);

impl<K: Kernel> Action for Computing<K> {
    fn issue(&mut self, run: &mut Run, launch: &Launch) -> Result<Progress> {
        let inputs = launch.inputs.iter().map(|input| input.on_gpu(run)).collect::<Result<Vec<_>>>()?;
        self.1 = self.0.enqueue(run, &inputs, &launch.output.on_gpu(run)?)?;
        Ok(Progress::Done)
    }

    fn finish(&mut self, run: &Run, _: &Launch, observer: Option<Observer>) -> Result<bool> {
        let Some((picked, observer)) = self.1.as_mut().zip(observer) else { return Ok(true) };
        picked.offsets(run)?.map_or(Ok(false), |mut offsets| offsets.try_for_each(observer).map(|()| true))
    }
}

#[derive(Default)]
pub struct Crossing(Transfer);

impl Action for Crossing {
    fn issue(&mut self, run: &mut Run, launch: &Launch) -> Result<Progress> {
        let (source, output) = (&launch.inputs[0], &launch.output);
        // It has failed then, as will the copy.
        if !source.storage.is_allocated() {
            return Ok(Progress::Done);
        }
        // SAFETY: both are contiguous and of one size, and the task has reserved the elements on the host.
        unsafe {
            match (source.device(), output.device()) {
                (Device::Cpu, _) => self.0.upload(run, source.raw().first(), &output.on_gpu(run)?),
                (_, Device::Cpu) => {
                    output.storage.allocate()?;
                    self.0.download(run, &source.on_gpu(run)?, output.raw().first())
                }
                _ => Transfer::across(run, &source.on_gpu(run)?, &output.on_gpu(run)?),
            }
        }
    }

    fn finish(&mut self, _: &Run, launch: &Launch, _: Option<Observer>) -> Result<bool> {
        if launch.output.device().is_cpu() {
            // SAFETY: as above.
            unsafe { self.0.finish_download(launch.output.raw().first()) }?;
        }
        Ok(true)
    }
}

pub fn replay(storage: Arc<Storage>, batch: Arc<Batch>) -> Box<dyn GpuTask> {
    let steps = Steps::new((storage.device(), StreamKind::Compute));
    Box::new(Replay { whole: Array::whole(storage), batch, steps })
}

struct Replay {
    whole: Array,
    batch: Arc<Batch>,
    steps: Steps,
}

impl GpuTask for Replay {
    fn issue(&mut self) -> Result<Progress> {
        let writes = self.batch.writes().flat_map(|write| write.elements());
        self.steps.run()?.issue(|run| belay_cuda::ops::put(run, &self.whole.on_gpu(run)?, writes))
    }

    fn is_done(&mut self) -> Result<bool> {
        self.steps.run()?.is_done()
    }

    fn complete(self: Box<Self>, _: Result<()>) {}
}
