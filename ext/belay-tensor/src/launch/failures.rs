//! Passing failures from a launch's inputs to its output.

use std::sync::{Arc, OnceLock, Weak};

use belay_core::{Error, ErrorKind, Layout, Result, bail};
use belay_cpu::index::Observer;
use belay_cpu::memory::headroom;
use belay_engine::{self as engine, Failure, Memory, Signal};
use parking_lot::Mutex;

use super::Launch;
use crate::Array;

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

/// The failure of an input, which the output shares instead of getting its own.
pub type Inherited = Option<Arc<OnceLock<Arc<Failure>>>>;

/// Marks a write that must change nothing if it fails.
#[derive(Clone, Copy)]
pub struct Protection {
    called_at: u64,
}

impl Protection {
    #[inline]
    pub fn of(output: &Array) -> Option<Self> {
        output.storage.keeps_values().then(|| Self { called_at: engine::sightings() })
    }
}

/// Shared by the queued writes through positions and masks, and fires its signal when the last has ended.
#[derive(Default)]
pub struct Unchecked(Arc<Signal>);

static UNCHECKED: Mutex<Weak<Unchecked>> = Mutex::new(Weak::new());

impl Unchecked {
    pub fn join() -> Arc<Self> {
        let mut known = UNCHECKED.lock();
        let unchecked = known.upgrade().unwrap_or_default();
        *known = Arc::downgrade(&unchecked);
        unchecked
    }
}

impl Drop for Unchecked {
    fn drop(&mut self) {
        self.0.fire();
    }
}

/// Fires once the writes through positions and masks that are queued so far have been made, or have failed.
pub fn when_positions_checked() -> Arc<Signal> {
    std::mem::take(&mut *UNCHECKED.lock()).upgrade().map_or_else(Signal::fired, |unchecked| unchecked.0.clone())
}

/// Why a launch failed.
pub enum Cause {
    Input(Arc<Failure>),
    Own(Error),
}

impl Cause {
    /// Fails the outputs. If they are `protected`, and have not been touched, they keep their values instead.
    pub fn record(self, outputs: &[Array], protected: Option<Protection>, origin: impl FnOnce() -> String) {
        let failure = match (self, protected.filter(|_| !headroom::is_running_out())) {
            (Self::Input(failure), None) => failure,
            (Self::Own(error), None) => report_failure(error, origin),
            (Self::Input(failure), Some(Protection { called_at })) => failure.stop_write(&origin(), called_at),
            (Self::Own(error), Some(_)) => Failure::report_write(error, &origin()),
        };
        for output in outputs {
            let (resource, layout) = (output.storage.resource(), output.footprint());
            output.storage.unreserve();
            if protected.is_some() {
                resource.add_pending_error(layout, &failure)
            } else {
                resource.fail(layout, &failure)
            }
        }
    }
}

impl Launch {
    /// How many inputs, from the first, may have failed elements without failing the whole output.
    fn unchecked_inputs(&self) -> usize {
        matches!(self.reach, Reach::Gathers | Reach::Mirrors) as usize
    }

    pub(super) fn check_inputs(&self, inherited: &mut Inherited) -> Result<()> {
        if let Some(failure) = self.inputs[self.unchecked_inputs()..].iter().find_map(Array::failure) {
            *inherited = Some(Arc::new(failure.into()));
            bail!(Internal, "an input has failed");
        }
        Ok(())
    }

    pub(super) fn observer(&self, inherited: &mut Inherited) -> Option<Observer> {
        match self.reach {
            Reach::Gathers if self.inputs[0].storage.resource().has_failures() => {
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
                    destination.resource().clear_errors(&Layout::at(offset));
                    Ok(())
                }))
            }
            _ => None,
        }
    }

    /// Whether a kernel that ended in this error is sure to have written nothing. A scatter checks all first.
    pub(super) fn fails_before_writing(&self, error: &Error) -> bool {
        self.reach == Reach::Scatters && error.kind() != ErrorKind::Internal
    }

    pub(super) fn record(
        &self,
        outcome: Result<()>,
        inherited: Inherited,
        is_untouched: bool,
        origin: impl FnOnce() -> String,
    ) {
        if let Err(error) = outcome {
            let cause = inherited.and_then(|failure| failure.get().cloned()).map_or(Cause::Own(error), Cause::Input);
            return cause.record(std::slice::from_ref(&self.output), self.protection.filter(|_| is_untouched), origin);
        }
        // Found first, since an input may be the output.
        let pending = self.inputs.iter().find_map(Array::pending_error);
        let (resource, layout) = (self.output.storage.resource(), self.output.footprint());
        match self.reach {
            Reach::Scatters => {}
            Reach::Mirrors => mirror_failures(&self.inputs[0], &self.output),
            _ => resource.clear_errors(layout),
        }
        pending.inspect(|error| resource.add_pending_error(layout, error));
    }
}

/// A long queue that runs out of memory would use up the process's headroom if each of its ops said so.
pub fn report_failure(error: Error, origin: impl FnOnce() -> String) -> Arc<Failure> {
    if matches!(error.kind(), ErrorKind::Exhausted | ErrorKind::OutOfMemory) && headroom::is_running_out() {
        Failure::report_exhaustion()
    } else {
        Failure::report(error, &origin())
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
