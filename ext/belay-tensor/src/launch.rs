//! Every kernel starts here: on the spot if it is tiny and nothing is in its way, or else as a task.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use belay_core::{Job, Layout, Result, bail, run_to_end};
use belay_cpu::View;
use belay_cpu::index::Observer;
use belay_engine::trace::{self, Label};
use belay_engine::{self as engine, Failure, Hold, Lease, Memory, Task, Work};
use smallvec::SmallVec;

use crate::fusion::{self, Part};
use crate::{Array, Call};

/// Up to this many nanoseconds, running an op costs the caller little more than handing it to a worker would.
pub const INLINE_COST: u64 = 25_000;

pub type Inputs = SmallVec<[Array; 3]>;

/// How failed elements pass from inputs to the output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// Any failed input element fails the whole output, and success heals all of it.
    Whole,
    /// Of the first input, only the elements that the observer is told of are read.
    Gathers,
    /// Of the output, only the elements that the observer is told of are written.
    Scatters,
    /// The output is a copy of the first input, failures and all.
    Mirrors,
}

/// What a kernel is built from. The views keep [`View`]'s promise until the job is dropped.
pub struct Operands {
    pub inputs: SmallVec<[View; 3]>,
    pub output: View,
    pub observer: Option<Observer>,
}

pub struct Launch {
    pub inputs: Inputs,
    pub output: Array,
    /// A guess at the nanoseconds that one thread needs.
    pub cost: u64,
    pub reach: Reach,
    /// The recipes that the kernel computes on the way.
    pub parts: Vec<Part>,
    /// Its name, where that is not the name of the call that launches it.
    pub operation: Option<&'static str>,
}

/// The failure of an input, which the output shares instead of getting its own.
type Inherited = Option<Arc<OnceLock<Arc<Failure>>>>;

impl Launch {
    pub fn new(inputs: Inputs, output: &Array, cost: u64) -> Self {
        Self { inputs, output: output.clone(), cost, reach: Reach::Whole, parts: Vec::new(), operation: None }
    }

    pub fn run<J: Job + 'static>(self, call: &Call, build: impl FnOnce(Operands) -> J + Send + 'static) -> Result<()> {
        fusion::preserve(call, &self.output.storage, || self.output.region())?;
        self.inputs.iter().try_for_each(|input| fusion::force(call, &input.storage))?;
        self.output.storage.check_room()?;
        let is_clear = || self.output.is_clear(true) && self.inputs.iter().all(|input| input.is_clear(false));
        if self.cost > INLINE_COST || !is_clear() {
            let parts = self.parts.clone();
            self.queue(call.lease(), None, !call.is_admitted(), build)?;
            call.admit();
            fusion::commit(&parts);
            return Ok(());
        }
        let (mut inherited, began) = (None, trace::is_on().then(Instant::now));
        let outcome = self.prepare(&mut inherited).and_then(|operands| run_to_end(&mut build(operands)));
        self.record(outcome, inherited, || call.lease().origin());
        began.inspect(|&began| trace::record(self.label(&*call.lease()), began));
        engine::count_inline();
        fusion::commit(&self.parts);
        Ok(())
    }

    /// No input or output may be deferred, or have readers that the write would disturb.
    pub fn queue<J: Job + 'static>(
        self,
        lease: Arc<dyn Lease>,
        replaces: Option<Hold>,
        refusable: bool,
        build: impl FnOnce(Operands) -> J + Send + 'static,
    ) -> Result<()> {
        let reads = self.inputs.iter().filter_map(|input| input.access(false));
        let (accesses, cost) = (reads.chain(self.output.access(true)).collect(), self.cost.max(1));
        let label = trace::is_on().then(|| self.label(&*lease));
        let build: Build = Box::new(|operands| Box::new(build(operands)));
        let work = Box::new(Queued { launch: self, build: Some(build), inherited: None, lease });
        engine::submit(Task { accesses, work, cost, is_op: true, refusable, replaces, label })
    }

    fn label(&self, lease: &dyn Lease) -> Arc<Label> {
        let own = self.operation.unwrap_or(lease.operation());
        let names: Vec<_> = self.parts.iter().map(|part| part.operation).chain([own]).collect();
        let name = if self.parts.is_empty() { own.into() } else { format!("fused({})", names.join(" ")) };
        Arc::new(Label { name, origin: lease.origin() })
    }

    fn prepare(&self, inherited: &mut Inherited) -> Result<Operands> {
        let unchecked = matches!(self.reach, Reach::Gathers | Reach::Mirrors) as usize;
        if let Some(failure) = self.inputs[unchecked..].iter().find_map(Array::failure) {
            *inherited = Some(Arc::new(failure.into()));
            bail!(Internal, "an input has failed");
        }
        self.inputs[..unchecked].iter().chain([&self.output]).try_for_each(|array| array.storage.allocate())?;
        let inputs = self.inputs.iter().map(Array::raw).collect();
        Ok(Operands { inputs, output: self.output.raw(), observer: self.observer(inherited) })
    }

    fn observer(&self, inherited: &mut Inherited) -> Option<Observer> {
        match self.reach {
            Reach::Gathers if self.inputs[0].storage.resource().has_faults() => {
                let (source, inherited) = (self.inputs[0].storage.clone(), inherited.insert(Arc::default()).clone());
                Some(Box::new(move |offset| {
                    let Some(failure) = source.resource().failure_in(&Layout::at(offset)) else { return Ok(()) };
                    inherited.get_or_init(|| failure);
                    bail!(Internal, "an input has failed")
                }))
            }
            Reach::Scatters if self.output.storage.resource().has_faults() => {
                let destination = self.output.storage.clone();
                Some(Box::new(move |offset| {
                    destination.resource().heal(&Layout::at(offset));
                    Ok(())
                }))
            }
            _ => None,
        }
    }

    fn record(&self, outcome: Result<()>, inherited: Inherited, origin: impl FnOnce() -> String) {
        let (resource, layout) = (self.output.storage.resource(), self.output.footprint());
        match (outcome, self.reach) {
            (Err(error), _) => {
                let inherited = inherited.and_then(|failure| failure.get().cloned());
                resource.fail(layout, &inherited.unwrap_or_else(|| Failure::report(error, &origin())));
            }
            (Ok(()), Reach::Scatters) => {}
            (Ok(()), Reach::Mirrors) => mirror_failures(&self.inputs[0], &self.output),
            (Ok(()), _) => resource.heal(layout),
        }
    }
}

/// Fails each element of `copy`, a new array, whose original has failed.
pub fn mirror_failures(source: &Array, copy: &Array) {
    let Some(failure) = source.failure() else { return };
    if source.size() == 0 {
        return copy.storage.resource().fail(copy.footprint(), &failure);
    }
    let failure_at = |offset| source.storage.resource().failure_in(&Layout::at(offset));
    let mut failures = source.layout.offsets().map(failure_at).enumerate().peekable();
    while let Some((start, failure)) = failures.next() {
        let Some(failure) = failure else { continue };
        let is_same = |(_, next): &(_, Option<_>)| next.as_ref().is_some_and(|next| Arc::ptr_eq(next, &failure));
        let mut run = Layout::at(start);
        run.push(1 + std::iter::from_fn(|| failures.next_if(is_same)).count(), 1);
        copy.storage.resource().fail(&run, &failure);
    }
}

type Build = Box<dyn FnOnce(Operands) -> Box<dyn Job> + Send>;

/// Holds the storages by `Arc`, since at exit Ruby frees even pinned handles.
struct Queued {
    launch: Launch,
    build: Option<Build>,
    inherited: Inherited,
    lease: Arc<dyn Lease>,
}

impl Work for Queued {
    fn start(&mut self) -> Result<Option<Box<dyn Job>>> {
        let operands = self.launch.prepare(&mut self.inherited)?;
        Ok(self.build.take().map(|build| build(operands)))
    }

    fn complete(self: Box<Self>, outcome: Result<()>) {
        self.launch.record(outcome, self.inherited, || self.lease.origin());
    }
}
