//! Memory, as the engine sees it.

use std::ops::Range;
use std::sync::Arc;

use belay_core::{Device, Error, Layout, Region, Result};

use crate::batch::Batch;
use crate::failed_ranges::FailedRanges;
use crate::failure::Failure;
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::sync::atomic::{AtomicBool, AtomicU32};
use crate::sync::{Mutex, statics};
use crate::work::GpuTask;

statics! {
    /// Changes each time the queue runs empty.
    static BUSY_PERIOD: AtomicU32 = AtomicU32::new(0);
}

pub fn end_busy_period() {
    BUSY_PERIOD.store(BUSY_PERIOD.load(Relaxed).wrapping_add(1), Relaxed);
}

/// Keeps memory counted in its device's budget while a task is queued to allocate it. Both are called under the graph's lock.
pub trait Reserve {
    /// For the task that will allocate it, whose caller has usually reserved it already.
    fn reserve_regardless(&self) {}

    /// For when its last task ends, which may have failed before allocating it.
    fn release_unallocated(&self) {}
}

/// Elements that tasks read and write.
pub trait Memory: Reserve + Send + Sync {
    fn resource(&self) -> &Resource;
    fn bytes(&self) -> usize;
    fn is_allocated(&self) -> bool;

    fn device(&self) -> Device {
        Device::Cpu
    }

    /// Stores a batch of logged writes in host memory, in order.
    ///
    /// # Safety
    /// Nobody else may be using the elements that the batch writes.
    #[expect(unsafe_code)]
    unsafe fn apply(&self, batch: &Batch) -> Result<()>;

    /// The task that does the same in a GPU's memory. It is made under the engine's lock.
    fn send(self: Arc<Self>, _batch: Arc<Batch>) -> Box<dyn GpuTask> {
        unreachable!("only memory on a GPU is sent its writes")
    }

    /// The failure of a batch that could not be stored.
    fn report(&self, error: Error, origin: &dyn Fn() -> String) -> Arc<Failure> {
        Failure::report(error, &origin())
    }
}

pub struct Access {
    pub memory: Arc<dyn Memory>,
    pub region: Region,
    pub writes: bool,
}

impl Access {
    /// Whether its task, if submitted now, is the one that will allocate the memory.
    pub(crate) fn allocates(&self) -> bool {
        self.writes && self.memory.resource().is_idle() && !self.memory.is_allocated()
    }
}

/// The engine's part of a [`Memory`]: whether tasks are queued on it, and which of its elements have failed.
pub struct Resource {
    /// One more than the key of its tracker, or 0 when idle. Changed only under the graph's lock.
    tracker: AtomicU32,
    born: u32,
    has_errors: AtomicBool,
    errors: Mutex<Errors>,
}

/// The errors of a memory's elements.
#[derive(Clone, Default)]
pub struct Errors {
    /// These elements have no values.
    failed: FailedRanges,
    /// These have values, but a write to them or to their sources changed nothing, and a read is yet to say so.
    pending: FailedRanges,
}

impl Default for Resource {
    #[inline]
    fn default() -> Self {
        let (tracker, has_errors, errors) = Default::default();
        Self { tracker, born: BUSY_PERIOD.load(Relaxed), has_errors, errors }
    }
}

impl Resource {
    /// Whether no task is queued on it. If so, all that the past ones wrote is visible.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.tracker.load(Acquire) == 0
    }

    /// Whether it was made since the queue was last empty.
    pub(crate) fn is_young(&self) -> bool {
        self.born == BUSY_PERIOD.load(Relaxed)
    }

    #[inline]
    pub(crate) fn tracker(&self) -> Option<usize> {
        (self.tracker.load(Relaxed) as usize).checked_sub(1)
    }

    pub(crate) fn set_tracker(&self, key: Option<usize>) {
        self.tracker.store(key.map_or(0, |key| key as u32 + 1), Release);
    }

    /// Whether any element has failed or has a pending error.
    #[inline]
    pub fn has_errors(&self) -> bool {
        self.has_errors.load(Acquire)
    }

    pub fn has_failures(&self) -> bool {
        self.has_errors() && !self.errors.lock().failed.is_empty()
    }

    /// The failure of one of these elements, if any has failed.
    #[inline]
    pub fn failure_in(&self, layout: &Layout) -> Option<Arc<Failure>> {
        if self.has_errors() { self.errors.lock().failed.find(layout) } else { None }
    }

    /// A pending error of one of these elements that nobody has seen.
    #[inline]
    pub fn pending_error_in(&self, layout: &Layout) -> Option<Arc<Failure>> {
        if self.has_errors() { self.change(|errors| errors.pending.find_unseen(layout)) } else { None }
    }

    /// As they are now, if there are any.
    #[inline]
    pub fn errors(&self) -> Option<Errors> {
        self.has_errors().then(|| self.errors.lock().clone())
    }

    /// Gives its elements, from the first on, the errors that those in `runs` have among `errors`.
    pub fn copy_errors(&self, errors: &Errors, runs: impl Iterator<Item = Range<usize>>) {
        self.change(|own| {
            runs.fold(0, |start, run| {
                for (from, to) in [(&errors.failed, &mut own.failed), (&errors.pending, &mut own.pending)] {
                    for (part, failure) in from.parts_of(run.clone()) {
                        to.insert(part.start - run.start + start..part.end - run.start + start, failure.clone());
                    }
                }
                start + run.len()
            })
        });
    }

    pub fn fail(&self, layout: &Layout, failure: &Arc<Failure>) {
        self.change(|errors| layout.runs().for_each(|run| errors.failed.insert(run, failure.clone())));
    }

    pub fn add_pending_error(&self, layout: &Layout, failure: &Arc<Failure>) {
        self.change(|errors| layout.runs().for_each(|run| errors.pending.insert(run, failure.clone())));
    }

    #[inline]
    pub fn clear_errors(&self, layout: &Layout) {
        if self.has_errors() {
            self.change(|Errors { failed, pending }| {
                [failed, pending].into_iter().for_each(|it| it.clear_errors(layout))
            });
        }
    }

    fn change<T>(&self, change: impl FnOnce(&mut Errors) -> T) -> T {
        let mut errors = self.errors.lock();
        let value = change(&mut errors);
        self.has_errors.store(!(errors.failed.is_empty() && errors.pending.is_empty()), Release);
        value
    }
}
