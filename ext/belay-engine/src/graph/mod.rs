//! Queued tasks, from their submission to their completion.

pub mod backlog;
mod cancel;
pub mod claim;
pub mod collectives;
pub mod deferred;
pub mod log;
pub mod nodes;
pub mod ready;
mod region_set;
pub mod retained;
pub mod streams;
pub mod tracker;
pub mod worker_pool;

use std::collections::BTreeSet;
use std::sync::Arc;

use belay_core::StreamKind;
use slab::Slab;
use smallvec::SmallVec;

use self::backlog::{Backlog, Demand};
use self::collectives::{Collectives, Open};
use self::deferred::Deferred;
use self::nodes::{Nodes, Stage};
use self::ready::Ready;
use self::streams::Streams;
use self::tracker::{Tracker, Use};
use self::worker_pool::WorkerPool;
use crate::phase::Phase;
use crate::resource::{self, Access, Memory, Resource};
use crate::scope::ScopeId;
use crate::signal::Signal;
use crate::sync::{Instant, LazyLock, Mutex, MutexGuard, statics};
use crate::trace::Label;
use crate::work::{Body, TaskId};

statics! {
    static GRAPH: LazyLock<Mutex<Graph>> = LazyLock::new(Mutex::default);
}

#[inline]
pub fn graph() -> MutexGuard<'static, Graph> {
    GRAPH.lock()
}

/// For a change that may shrink the backlog against its limits, though no task completes. It wakes whoever waits for that.
pub fn change_backlog<T>(change: impl FnOnce(&mut Backlog) -> T) -> T {
    let mut graph = graph();
    let value = change(&mut graph.backlog);
    let signals: SmallVec<[_; 2]> = graph.backlog.note_shrinkage().collect();
    drop(graph);
    signals.iter().for_each(|signal| signal.fire());
    value
}

#[derive(Default)]
pub struct Graph {
    pub nodes: Nodes,
    pub trackers: Slab<Tracker>,
    pub ready: Ready,
    pub streams: Streams,
    pub collectives: Collectives,
    pub backlog: Backlog,
    pub workers: WorkerPool,
    pub completed: u64,
    /// The tasks that have tickets, by the scope that each was queued in.
    pub scoped: BTreeSet<(ScopeId, TaskId)>,
    /// Tasks of the host that have started and not completed.
    running: usize,
}

impl Graph {
    #[inline]
    pub fn tracker_of(&mut self, resource: &Resource) -> Option<&mut Tracker> {
        resource.tracker().map(|key| &mut self.trackers[key])
    }

    pub fn track(&mut self, memory: Arc<dyn Memory>) -> usize {
        memory.resource().tracker().unwrap_or_else(|| {
            let held = if memory.is_allocated() { self.backlog.share_held_by(&*memory) } else { 0 };
            self.backlog.held += held;
            memory.resource().set_tracker(Some(self.trackers.vacant_key()));
            self.trackers.insert(Tracker { held, ..Tracker::new(memory) })
        })
    }

    pub fn insert(
        &mut self,
        accesses: SmallVec<[Access; 4]>,
        body: Body,
        cost: u64,
        demand: Demand,
        label: Option<Arc<Label>>,
    ) -> TaskId {
        let sequence = self.nodes.next_sequence();
        let (stage, stream) = match body {
            Body::Host(work) => (Stage::Queued(work), None),
            Body::Gpu(stream, work) => (Stage::GpuTask(work), Some(stream)),
            Body::Collective(collective) => (Stage::Collective(collective), None),
        };
        let id = self.nodes.add(stage, stream, cost, demand, label);
        let accesses = accesses.into_iter().map(|access| (self.track(access.memory), access.region, access.writes));
        let accesses: SmallVec<[_; 4]> = accesses.collect();
        // All blockers are found first, so that the task never comes to wait for a join that waits for it.
        for (key, region, writes) in &accesses {
            let tracker = &self.trackers[*key];
            let is_early = stream.is_some() && !tracker.device.is_cpu();
            tracker.blockers(region, *writes).for_each(|blocker| self.nodes.order(blocker, id, is_early, *writes));
        }
        for (key, region, writes) in accesses {
            let tracker = &mut self.trackers[key];
            self.nodes.attach(id, key, tracker, writes);
            let is_on_gpu = !tracker.device.is_cpu();
            if is_on_gpu && tracker.log.is_some() {
                // This seals the batch that the stream may be leaving open.
                self.streams.wake((tracker.device, StreamKind::Compute));
            }
            tracker.record(Use { task: id, sequence, region, writes, blocks_batch: 0 });
            let mut join = None;
            tracker.thin_out(|merged| {
                let id = self.nodes.add(Stage::Join, None, 0, Demand::default(), None);
                join = Some((id, merged[0].writes));
                merged.iter().for_each(|used| self.nodes.order(used.task, id, is_on_gpu, false));
                id
            });
            if let Some((join, writes)) = join {
                self.nodes.attach(join, key, tracker, writes);
                self.nodes.at(join).is_issued = self.nodes.at(join).start_blockers == 0;
            }
        }
        self.backlog.add(demand);
        if self.nodes.at(id).start_blockers == 0 {
            self.offer(id);
        }
        id
    }

    pub fn offer(&mut self, task: TaskId) {
        let node = self.nodes.at(task);
        match node.stream {
            Some(stream) => self.streams.offer(stream, node.sequence, task),
            None if matches!(node.stage, Stage::Collective(_)) => self.start_collective(task),
            None => self.ready.insert(task, node.sequence, node.cost),
        }
    }

    /// For a collective with nothing left in its way.
    #[cold]
    fn start_collective(&mut self, task: TaskId) {
        self.note_started(task);
        let node = self.nodes.at(task);
        let Stage::Collective(collective) = std::mem::replace(&mut node.stage, Stage::Taken) else { unreachable!() };
        let label = node.label.clone().map(|label| (label, Instant::now()));
        self.collectives.add(Open { task, collective, label });
    }

    fn withdraw(&mut self, task: TaskId) {
        let node = self.nodes.at(task);
        self.ready.remove(task, node.sequence, node.cost);
    }

    /// Lets any thread run the chunks of a started task's next phase.
    pub fn share(&mut self, task: TaskId, phase: Arc<Phase>) {
        self.nodes.at(task).stage = Stage::Shared(phase);
        self.offer(task);
    }

    /// For a task that is about to allocate its output.
    fn note_started(&mut self, task: TaskId) {
        let node = self.nodes.at(task);
        for &key in node.trackers.iter().filter(|_| node.demand.bytes > 0) {
            let tracker = &mut self.trackers[key as usize];
            if tracker.held == 0 && !tracker.memory.is_allocated() {
                tracker.held = self.backlog.share_of(&*tracker.memory);
                self.backlog.held += tracker.held;
            }
        }
        self.backlog.note_started(node.demand);
    }

    /// Offers the GPU tasks that waited only for this task to be handed to its GPU.
    pub fn note_issued(&mut self, task: TaskId) {
        self.nodes.at(task).is_issued = true;
        for at in 0..self.nodes.at(task).dependents.len() {
            if let Some(edge) = self.nodes.follow(&self.nodes.get(task).dependents[at]).filter(|edge| edge.is_early) {
                self.unblock_start(edge.task);
            }
        }
    }

    /// Removes a task that has run, and offers those that waited only for it.
    pub fn complete(&mut self, task: TaskId) -> Deferred {
        if self.nodes.at(task).stream.is_none() {
            self.withdraw(task);
            self.running -= 1;
            claim::note_completion(self.nodes.get(task));
        }
        self.retire(task)
    }

    /// As [`Graph::complete`], for a task that no worker ran.
    pub fn retire(&mut self, task: TaskId) -> Deferred {
        let mut deferred = Deferred::default();
        let mut finished = SmallVec::<[TaskId; 4]>::from_slice(&[task]);
        while let Some(task) = finished.pop() {
            let node = self.nodes.remove(task, &mut deferred.signals);
            self.backlog.ops -= node.demand.is_op as usize;
            self.completed += node.demand.is_op as u64;
            if let Some(ticket) = node.ticket {
                self.scoped.remove(&(ticket.scope_id(), task));
                deferred.ticket = Some(ticket);
            }
            for &key in &node.trackers {
                if let Some(memory) = self.detach(task, key as usize, node.is_batch) {
                    deferred.release(memory);
                }
            }
            for edge in &node.dependents {
                let Some(edge) = self.nodes.follow(edge) else { continue };
                let next = self.nodes.at(edge.task);
                next.remove_blocker(&edge);
                if next.blockers == 0 && matches!(next.stage, Stage::Join) {
                    finished.push(edge.task);
                } else if !(edge.is_early && node.is_issued) {
                    self.unblock_start(edge.task);
                }
            }
        }
        if self.nodes.is_empty() {
            resource::end_busy_period();
        }
        deferred.signals.extend(self.backlog.note_shrinkage());
        deferred
    }

    fn unblock_start(&mut self, task: TaskId) {
        let node = self.nodes.at(task);
        node.start_blockers -= 1;
        match (node.start_blockers, &node.stage, node.stream) {
            (1.., ..) => {}
            (0, Stage::Join, _) => self.note_issued(task),
            // A later write might bring a new blocker, which a task on offer to the workers cannot be given.
            (0, Stage::Batch(_), None) => {
                self.seal(task);
                self.offer(task);
            }
            _ => self.offer(task),
        }
    }

    fn seal(&mut self, batch: TaskId) {
        let log = self.trackers[self.nodes.at(batch).tracker()].log.as_mut();
        log.filter(|log| log.is_open(batch)).into_iter().for_each(|log| log.seal());
    }

    fn detach(&mut self, task: TaskId, key: usize, is_batch: bool) -> Option<Arc<dyn Memory>> {
        let tracker = &mut self.trackers[key];
        tracker.uses.retain(|used| used.task != task);
        if let Some(log) = tracker.log.as_mut().filter(|_| is_batch) {
            self.backlog.logged -= log.retire_oldest();
            tracker.log.take_if(|log| log.is_empty());
        }
        tracker.tasks -= 1;
        (tracker.tasks == 0).then(|| {
            let tracker = self.trackers.remove(key);
            self.backlog.held -= tracker.held;
            tracker.memory.release_unallocated();
            tracker.memory.resource().set_tracker(None);
            tracker.memory
        })
    }

    pub fn close_epoch(&mut self) -> Arc<Signal> {
        self.streams.wake_busy();
        self.nodes.close_epoch()
    }
}
