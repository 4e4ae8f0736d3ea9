//! Many launches as one task.

use std::sync::Arc;
use std::time::Instant;

use belay_core::{Job, Region, Result};
use belay_engine::trace::{self, Label};
use belay_engine::{self as engine, Access, Body, Lease, QueueSlot, ScopeId, Task, Work};
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::Graphs;
use super::operands::Unchecked;
use super::waves::{Launches, Waves};
use crate::Call;
use crate::storage::Storage;

/// Up to this many nanoseconds in all, the caller runs them itself if nothing is in the way.
const INLINE_COST: u64 = 2 * engine::SHORT_COST;

pub struct Sequence<L> {
    pub launches: L,
    /// Each with whether it is written.
    pub accesses: Vec<(Arc<Storage>, Region, bool)>,
    pub cost: u64,
    /// Whether any is a write through positions to one of the program's arrays.
    pub checks_positions: bool,
    /// Those of the outputs that outlast it.
    pub made_in: Vec<ScopeId>,
    pub has_effect: bool,
    /// For launches on a GPU.
    pub graphs: Option<Arc<Graphs>>,
}

impl<L: Launches> Sequence<L> {
    /// # Safety
    /// The launches touch only elements that are among the accesses, and write only those that are marked as written.
    pub unsafe fn run(self, call: &Call, slot: QueueSlot) -> Result<()> {
        // SAFETY: the caller guarantees the accesses. They are found clear, or else the task has them to itself.
        let waves = |launches| unsafe { Waves::new(launches) };
        let label = |lease: &dyn Lease| {
            Arc::new(Label { name: "compiled".into(), origin: lease.origin(), shapes: Default::default() })
        };
        let used = self.accesses.into_iter().filter(|(_, region, _)| !region.is_empty());
        let accesses: SmallVec<[_; 4]> =
            used.map(|(memory, region, writes)| Access { memory, region, writes }).collect();
        let is_clear = || accesses.iter().all(|it| engine::is_clear(it.memory.resource(), || it.region, it.writes));
        if self.graphs.is_none() && self.cost <= INLINE_COST && (is_clear() || engine::catch_up(is_clear)) {
            let (began, mut waves) = (trace::is_on().then(Instant::now), waves(self.launches));
            waves.begin();
            waves.run_here();
            began.inspect(|&began| trace::record(label(&*call.lease()), began));
            engine::count_inline();
            return Ok(());
        }
        let lease = call.lease();
        let (label, ticket) = (trace::is_on().then(|| label(&*lease)), lease.scope().map(|it| it.ticket(self.made_in)));
        let _unchecked = self.checks_positions.then(Unchecked::join);
        let body = match self.graphs {
            Some(graphs) => graphs.task(self.launches, lease, _unchecked),
            None => {
                let waves = Arc::new(Some(waves(self.launches)).into());
                Body::Host(Box::new(WavesTask { waves, _unchecked, _lease: lease }))
            }
        };
        let task = Task::op(accesses, body);
        engine::submit(Task {
            cost: self.cost,
            replaces: Some(slot),
            label,
            ticket,
            has_effect: self.has_effect,
            ..task
        })
    }
}

/// Empty while the job has them.
type Home<L> = Arc<Mutex<Option<Waves<L>>>>;

struct WavesTask<L> {
    waves: Home<L>,
    _unchecked: Option<Arc<Unchecked>>,
    _lease: Arc<dyn Lease>,
}

impl<L: Launches> Work for WavesTask<L> {
    fn start(&mut self) -> Result<Option<Box<dyn Job>>> {
        let mut running = Running { waves: self.waves.lock().take(), home: self.waves.clone() };
        running.waves.iter_mut().for_each(Waves::begin);
        Ok(Some(Box::new(running)))
    }

    fn complete(self: Box<Self>, outcome: Result<()>) {
        if let (Some(waves), Err(error)) = (self.waves.lock().take(), outcome) {
            waves.abandon(&error);
        }
    }
}

struct Running<L> {
    waves: Option<Waves<L>>,
    home: Home<L>,
}

impl<L: Launches> Job for Running<L> {
    fn next_phase(&mut self) -> Result<usize> {
        Ok(self.waves.as_mut().map_or(0, Waves::next_phase))
    }

    fn run_chunk(&self, chunk: usize) -> Result<()> {
        self.waves.iter().for_each(|waves| waves.run_chunk(chunk));
        Ok(())
    }
}

impl<L> Drop for Running<L> {
    fn drop(&mut self) {
        *self.home.lock() = self.waves.take();
    }
}
