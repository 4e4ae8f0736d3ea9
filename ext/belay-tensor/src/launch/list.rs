//! A launch with any number of outputs: one task, however long its lists. They succeed or fail together.

use std::sync::Arc;
use std::time::Instant;

use belay_core::{Job, Progress, Result, StreamKind, bail, run_to_end};
use belay_engine::trace::{self, Label};
use belay_engine::{self as engine, Body, Failure, GpuTask, Lease, Memory, Task, Work};

use super::INLINE_COST;
use super::failures::{Cause, Protection};
use super::gpu::{Steps, may_fail};
use super::kernel::{ListKernel, check_lists};
use crate::{Array, Call, fusion};

/// Its arrays are all on one device.
pub struct ListLaunch {
    inputs: Vec<Array>,
    /// Each is new, or is read too, so success never has a failure to heal.
    outputs: Vec<Array>,
    cost: u64,
    protection: Option<Protection>,
}

impl ListLaunch {
    /// Does all that can run short of memory. So a call that makes all its launches before it runs any is refused whole.
    pub fn new(call: &Call, inputs: Vec<Array>, outputs: Vec<Array>, cost: u64) -> Result<Self> {
        for output in &outputs {
            fusion::preserve(call, &output.storage, || output.region())?;
            output.storage.reserve()?;
        }
        inputs.iter().try_for_each(|input| fusion::force(call, &input.storage))?;
        Ok(Self { protection: outputs.iter().find_map(Protection::of), inputs, outputs, cost })
    }

    pub fn run(self, call: &Call, kernel: impl ListKernel) -> Result<()> {
        check_lists(kernel, &self.inputs, &self.outputs)?;
        // In case a recipe has come to read one since the launch was made.
        for output in self.outputs.iter().filter(|output| output.storage.links.has_readers()) {
            fusion::preserve(call, &output.storage, || output.region())?;
        }
        let (device, cost) = (self.outputs[0].device(), self.cost.max(1));
        let label = trace::is_on().then(|| call.lease());
        let label = label.map(|lease| Arc::new(Label { name: lease.operation().into(), origin: lease.origin() }));
        if cost <= INLINE_COST && device.is_cpu() && self.uses().all(|(array, writes)| array.is_clear(writes)) {
            let began = label.map(|label| (label, Instant::now()));
            // SAFETY: the arrays have passed the check; no task uses these elements, and none can be queued during this call.
            let job = unsafe { self.job(kernel) };
            let is_untouched = job.is_err();
            self.record(job.and_then(|mut job| run_to_end(&mut job)), is_untouched, || call.lease().origin());
            began.into_iter().for_each(|(label, began)| trace::record(label, began));
            engine::count_inline();
        } else {
            let accesses = self.uses().filter_map(|(array, writes)| array.access(writes)).collect();
            let (queued, line) = (
                Queued { launch: self, kernel, lease: call.lease(), is_started: false },
                (device, StreamKind::Compute),
            );
            let body = match device.is_cpu() {
                true => Body::Host(Box::new(queued)),
                false => Body::Gpu(line, Box::new(Launched { queued, steps: Steps::new(line) })),
            };
            let refusable = !call.is_admitted();
            engine::submit(Task { accesses, body, cost, is_op: true, refusable, replaces: None, label })?;
        }
        call.admit();
        Ok(())
    }

    /// Each array, and whether it is written.
    fn uses(&self) -> impl Iterator<Item = (&Array, bool)> {
        self.inputs.iter().map(|input| (input, false)).chain(self.outputs.iter().map(|output| (output, true)))
    }

    fn failure(&self) -> Option<Arc<Failure>> {
        self.uses().find_map(|(array, _)| array.failure())
    }

    fn check_inputs(&self) -> Result<()> {
        if self.failure().is_some() {
            bail!(Internal, "an input has failed");
        }
        Ok(())
    }

    /// # Safety
    /// The arrays have passed [`check_lists`], and their elements are reserved.
    unsafe fn job<K: ListKernel>(&self, kernel: K) -> Result<impl Job + use<K>> {
        self.check_inputs()?;
        self.outputs.iter().try_for_each(|output| output.storage.allocate())?;
        let [inputs, outputs] = [&self.inputs, &self.outputs].map(|arrays| arrays.iter().map(Array::raw).collect());
        // SAFETY: the caller's promise. An input that has not failed has been written, and so is allocated.
        Ok(unsafe { kernel.job(inputs, outputs) })
    }

    fn record(&self, outcome: Result<()>, is_untouched: bool, origin: impl FnOnce() -> String) {
        if let Some(cause) = self.failure().map(Cause::Input).or(outcome.err().map(Cause::Own)) {
            cause.record(&self.outputs, self.protection.filter(|_| is_untouched), origin);
        } else if let Some(error) = self.inputs.iter().find_map(Array::pending_error) {
            self.outputs
                .iter()
                .for_each(|output| output.storage.resource().add_pending_error(output.footprint(), &error));
        }
    }
}

struct Queued<K> {
    launch: ListLaunch,
    kernel: K,
    lease: Arc<dyn Lease>,
    is_started: bool,
}

impl<K: ListKernel> Work for Queued<K> {
    fn start(&mut self) -> Result<Option<Box<dyn Job>>> {
        // SAFETY: `run` has checked the arrays, and this task has reserved the elements.
        let job = unsafe { self.launch.job(self.kernel) }?;
        self.is_started = true;
        Ok(Some(Box::new(job)))
    }

    fn complete(self: Box<Self>, outcome: Result<()>) {
        self.launch.record(outcome, !self.is_started, || self.lease.origin());
    }
}

/// Its failures are settled as in `gpu`.
struct Launched<K> {
    queued: Queued<K>,
    /// Last, so that whoever waits for memory hears of its end only when the arrays have been let go.
    steps: Steps,
}

impl<K: ListKernel> Launched<K> {
    fn step(&mut self) -> Result<Progress> {
        let Queued { launch, kernel, .. } = &self.queued;
        if launch.protection.is_some() && !self.steps.has_begun() {
            launch.check_inputs()?;
        }
        self.steps.run()?.issue(|run| {
            let views = |arrays: &[Array]| arrays.iter().map(|array| array.on_gpu(run)).collect::<Result<Vec<_>>>();
            let (inputs, outputs) = (views(&launch.inputs)?, views(&launch.outputs)?);
            kernel.enqueue(run, &inputs, &outputs).map(|()| Progress::Done)
        })
    }
}

impl<K: ListKernel> GpuTask for Launched<K> {
    fn needs_outcomes(&self) -> bool {
        self.queued.launch.protection.is_some() && self.queued.launch.uses().any(|(array, _)| may_fail(array))
    }

    fn issue(&mut self) -> Result<Progress> {
        let progress = self.step();
        self.steps.note(&progress, &self.queued.launch.inputs, &self.queued.launch.outputs);
        progress
    }

    fn is_done(&mut self) -> Result<bool> {
        self.steps.run()?.is_done()
    }

    fn complete(self: Box<Self>, outcome: Result<()>) {
        self.queued.launch.record(outcome, self.steps.is_untouched(), || self.queued.lease.origin());
    }
}
