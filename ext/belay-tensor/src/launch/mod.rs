//! Every kernel starts here: on the spot if it is tiny and nothing is in its way, or else as a task.

mod failures;
mod gpu;
mod host;
mod kernel;
mod list;
mod meeting;

use std::sync::Arc;
use std::time::Instant;

use belay_core::{Device, Result, StreamKind, run_to_end};
use belay_engine::trace::{self, Label};
use belay_engine::{self as engine, Body, Lease, QueueSlot, Task};
use smallvec::SmallVec;

pub use failures::{Reach, mirror_failures, report_failure, when_positions_checked};
pub use gpu::replay;
pub use kernel::{Enqueued, Kernel, ListKernel, Operands};
pub use list::ListLaunch;
pub use meeting::Agenda;

use self::failures::{Protection, Unchecked};
use crate::fusion::{self, Part};
use crate::storage::budget::{self, Scratch};
use crate::{Array, Call, autograd};

/// Up to this many nanoseconds, running an op costs the caller little more than handing it to a worker would.
pub const INLINE_COST: u64 = 25_000;

pub type Inputs = SmallVec<[Array; 3]>;

pub struct Launch {
    pub inputs: Inputs,
    /// It runs on this array's device.
    pub output: Array,
    /// A guess at the nanoseconds that one thread needs.
    pub cost: u64,
    pub reach: Reach,
    /// The recipes that the kernel computes on the way.
    pub parts: Vec<Part>,
    /// Its name, where that is not the name of the call that launches it.
    pub operation: Option<&'static str>,
    pub scratch: Option<Scratch>,
    pub protection: Option<Protection>,
    /// Where the output's old values are, if its memory has been swapped out.
    pub old_values: Option<Array>,
    pub unchecked: Option<Arc<Unchecked>>,
}

impl Launch {
    pub fn new(inputs: Inputs, output: &Array, cost: u64) -> Self {
        let (parts, operation, scratch, old_values, unchecked) = Default::default();
        let protection = Protection::of(output);
        Self {
            inputs,
            output: output.clone(),
            cost,
            reach: Reach::Whole,
            parts,
            operation,
            scratch,
            protection,
            old_values,
            unchecked,
        }
    }

    /// For a kernel with a new output that can need this much scratch on the CPU.
    pub fn with_scratch(mut self, bytes: usize) -> Result<Self> {
        if bytes > 0 && self.output.size() > 0 && self.output.device().is_cpu() {
            self.scratch = Some(budget::reserve_scratch(self.output.nbytes(), bytes)?);
        }
        Ok(self)
    }

    /// Inputs on another device are copied over first.
    pub fn run(mut self, call: &Call, kernel: impl Kernel) -> Result<()> {
        if call.is_recording() {
            return autograd::record_launch(call, self, Box::new(|launch| launch.run(call, kernel)));
        }
        let device = self.output.device();
        for (at, input) in self.inputs.iter_mut().enumerate() {
            input.bring_to(call, device)?;
            if input.storage.custody.is_foreign() && kernel.needs_steady(at) {
                *input = input.snapshot(call)?;
            }
        }
        kernel::check(&kernel, &self.inputs, &self.output)?;
        self.make_ready(call)?;
        let is_clear = || self.output.is_clear(true) && self.inputs.iter().all(|input| input.is_clear(false));
        if self.cost > INLINE_COST || !device.is_cpu() || !is_clear() {
            let parts = self.parts.clone();
            // SAFETY: the arrays have passed the check.
            unsafe { self.queue_checked(call.lease(), None, !call.is_admitted(), kernel) }?;
            call.admit();
            fusion::commit(&parts);
            return Ok(());
        }
        let (mut inherited, began) = (None, trace::is_on().then(Instant::now));
        let operands = self.prepare(&mut inherited);
        let is_started = operands.is_ok();
        // SAFETY: the arrays have passed the check; no task uses these elements, and none can be queued during this call.
        let outcome = operands.and_then(|operands| run_to_end(&mut unsafe { kernel.job(operands) }));
        self.finish_on_host(outcome, inherited, is_started, || call.lease().origin());
        began.inspect(|&began| trace::record(self.label(&*call.lease()), began));
        engine::count_inline();
        fusion::commit(&self.parts);
        Ok(())
    }

    /// Whatever the backlog. No input or output may be deferred, or have readers that the write would disturb.
    pub fn queue(mut self, lease: Arc<dyn Lease>, replaces: Option<QueueSlot>, kernel: impl Kernel) -> Result<()> {
        // The output is a result, which has no values to keep even if the program already holds it.
        self.protection = None;
        kernel::check(&kernel, &self.inputs, &self.output)?;
        // SAFETY: the arrays have passed the check.
        unsafe { self.queue_checked(lease, replaces, false, kernel) }
    }

    /// # Safety
    /// The arrays have passed [`kernel::check`].
    unsafe fn queue_checked(
        self,
        lease: Arc<dyn Lease>,
        replaces: Option<QueueSlot>,
        refusable: bool,
        kernel: impl Kernel,
    ) -> Result<()> {
        self.submit(lease, replaces, refusable, |launch, lease| match launch.output.device() {
            // SAFETY: the caller's promise.
            Device::Cpu => unsafe { host::body(launch, lease, kernel) },
            device => gpu::body((device, StreamKind::Compute), launch, lease, gpu::Computing(kernel, None)),
        })
    }

    /// Copies the one input, which is contiguous, to the output: a new array on another device.
    pub fn transfer(self, call: &Call) -> Result<()> {
        let is_packed = |it: &Array| it.is_contiguous() && it.storage.holds(&it.layout);
        assert!(
            is_packed(&self.inputs[0]) && is_packed(&self.output) && self.inputs[0].nbytes() == self.output.nbytes()
        );
        self.make_ready(call)?;
        let line = match self.output.device() {
            Device::Cpu => (self.inputs[0].device(), StreamKind::Download),
            device => (device, StreamKind::Upload),
        };
        let body = |launch, lease| gpu::body(line, launch, lease, gpu::Crossing::default());
        self.submit(call.lease(), None, !call.is_admitted(), body).map(|()| call.admit())
    }

    fn make_ready(&self, call: &Call) -> Result<()> {
        fusion::preserve(call, &self.output.storage, || self.output.region())?;
        self.inputs.iter().try_for_each(|input| fusion::force(call, &input.storage))?;
        self.output.storage.reserve()
    }

    fn submit(
        mut self,
        lease: Arc<dyn Lease>,
        replaces: Option<QueueSlot>,
        refusable: bool,
        body: impl FnOnce(Self, Arc<dyn Lease>) -> Body,
    ) -> Result<()> {
        self.unchecked = (self.protection.is_some() && self.reach == Reach::Scatters).then(Unchecked::join);
        let reads = self.inputs.iter().chain(&self.old_values).filter_map(|input| input.access(false));
        let (accesses, cost) = (reads.chain(self.output.access(true)).collect(), self.cost.max(1));
        let label = trace::is_on().then(|| self.label(&*lease));
        engine::submit(Task { accesses, body: body(self, lease), cost, is_op: true, refusable, replaces, label })
    }

    fn label(&self, lease: &dyn Lease) -> Arc<Label> {
        let own = self.operation.unwrap_or(lease.operation());
        let names: Vec<_> = self.parts.iter().map(|part| part.operation).chain([own]).collect();
        let name = if self.parts.is_empty() { own.into() } else { format!("fused({})", names.join(" ")) };
        Arc::new(Label { name, origin: lease.origin() })
    }
}
