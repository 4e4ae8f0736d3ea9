//! Each queued task, and the order between them.

use std::collections::VecDeque;
use std::sync::Arc;

use slab::Slab;
use smallvec::SmallVec;

use super::backlog::Demand;
use super::tracker::Tracker;
use crate::phase::Phase;
use crate::scope::Ticket;
use crate::signal::Signal;
use crate::trace::Label;
use crate::work::{Collective, GpuTask, Lease, StreamId, TaskId, Work};

pub enum Stage {
    Queued(Box<dyn Work>),
    GpuTask(Box<dyn GpuTask>),
    Collective(Box<dyn Collective>),
    /// Applies a batch of its one tracker's log.
    Batch(Arc<dyn Lease>),
    /// Stands for several older tasks, and is issued and completed with the last of them.
    Join,
    /// One thread has it: between phases, or on its stream.
    Taken,
    Shared(Arc<Phase>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Edge {
    pub task: TaskId,
    /// That task's, since one that is cancelled can end first, and its id be used again.
    sequence: u64,
    /// Whether that task may start as soon as this one is issued, since a GPU will keep them in order.
    pub is_early: bool,
    /// Whether this one uses what that task writes.
    is_for_output: bool,
}

pub struct Node {
    pub stage: Stage,
    pub stream: Option<StreamId>,
    pub sequence: u64,
    pub cost: u64,
    pub demand: Demand,
    pub is_batch: bool,
    pub is_issued: bool,
    pub label: Option<Arc<Label>>,
    pub ticket: Option<Arc<Ticket>>,
    pub has_effect: bool,
    epoch: u64,
    /// Earlier tasks that have not completed, and those of them that keep it from starting.
    pub blockers: u32,
    pub start_blockers: u32,
    /// The blockers that use what it writes. Once it `ignores_inputs` it has no others.
    output_blockers: u32,
    ignores_inputs: bool,
    /// Each must go through [`Nodes::follow`].
    pub dependents: SmallVec<[Edge; 3]>,
    /// First come the `written` ones.
    pub trackers: SmallVec<[u32; 4]>,
    written: u32,
}

impl Node {
    /// The key of a batch's tracker.
    pub fn tracker(&self) -> usize {
        self.trackers[0] as usize
    }

    /// For a task that is neither a batch nor a join.
    pub fn is_unstarted(&self) -> bool {
        matches!(self.stage, Stage::Queued(_) | Stage::GpuTask(_))
    }

    /// For a task that will not start. It still waits for the earlier users of its outputs, which must not see them fail.
    pub fn ignore_inputs(&mut self) {
        (self.ignores_inputs, self.blockers, self.start_blockers) = (true, self.output_blockers, self.output_blockers);
    }

    /// Counts off the earlier task of an edge to this one.
    pub fn remove_blocker(&mut self, edge: &Edge) {
        self.blockers -= 1;
        self.output_blockers -= edge.is_for_output as u32;
    }

    /// Whether it writes any memory that the other reads or writes.
    pub fn writes_memory_of(&self, other: &Self) -> bool {
        self.trackers[..self.written as usize].iter().any(|key| other.trackers.contains(key))
    }
}

/// The tasks submitted between two requests to be told when all is done.
#[derive(Default)]
struct Epoch {
    tasks: usize,
    drained: Option<Arc<Signal>>,
}

#[derive(Default)]
pub struct Nodes {
    slab: Slab<Node>,
    last_sequence: u64,
    epochs: VecDeque<Epoch>,
    first_epoch: u64,
}

impl Nodes {
    pub fn get(&self, task: TaskId) -> &Node {
        &self.slab[task as usize]
    }

    pub fn at(&mut self, task: TaskId) -> &mut Node {
        &mut self.slab[task as usize]
    }

    pub fn is_empty(&self) -> bool {
        self.slab.is_empty()
    }

    /// Batches and joins do not count, since they can come to depend on newer tasks.
    pub fn has_older_than(&self, sequence: u64) -> bool {
        self.slab
            .iter()
            .any(|(_, node)| node.sequence < sequence && !node.is_batch && !matches!(node.stage, Stage::Join))
    }

    pub fn next_sequence(&self) -> u64 {
        self.last_sequence + 1
    }

    pub fn add(
        &mut self,
        stage: Stage,
        stream: Option<StreamId>,
        cost: u64,
        demand: Demand,
        label: Option<Arc<Label>>,
    ) -> TaskId {
        if self.epochs.back().is_none_or(|epoch| epoch.drained.is_some()) {
            self.epochs.push_back(Epoch::default());
        }
        let last = self.epochs.len() - 1;
        self.epochs[last].tasks += 1;
        self.last_sequence += 1;
        self.slab.insert(Node {
            is_batch: matches!(stage, Stage::Batch(_)),
            stage,
            stream,
            sequence: self.last_sequence,
            cost,
            demand,
            is_issued: false,
            label,
            ticket: None,
            has_effect: false,
            epoch: self.first_epoch + last as u64,
            blockers: 0,
            start_blockers: 0,
            output_blockers: 0,
            ignores_inputs: false,
            dependents: SmallVec::new(),
            trackers: SmallVec::new(),
            written: 0,
        }) as TaskId
    }

    pub fn order(&mut self, before: TaskId, after: TaskId, is_early: bool, is_for_output: bool) {
        let edge = Edge { task: after, sequence: self.get(after).sequence, is_early, is_for_output };
        let dependents = &self.get(before).dependents;
        if dependents.last() == Some(&edge) {
            return;
        }
        if dependents.spilled() && dependents.len() == dependents.capacity() {
            self.prune(before);
        }
        let earlier = self.at(before);
        earlier.dependents.push(edge);
        let blocks_start = !(is_early && earlier.is_issued);
        let later = self.at(after);
        later.blockers += 1;
        later.start_blockers += blocks_start as u32;
        later.output_blockers += is_for_output as u32;
    }

    /// The edge as it now is, unless its task has been cancelled and no longer waits for it.
    #[inline]
    pub fn follow(&self, edge: &Edge) -> Option<Edge> {
        let later = self.slab.get(edge.task as usize).filter(|later| later.sequence == edge.sequence)?;
        (edge.is_for_output || !later.ignores_inputs)
            .then_some(Edge { is_early: edge.is_early && !later.ignores_inputs, ..*edge })
    }

    /// Or else a task that is blocked for long would collect an edge for each one that is cancelled behind it.
    #[cold]
    fn prune(&mut self, task: TaskId) {
        let mut dependents = std::mem::take(&mut self.at(task).dependents);
        dependents.retain(|edge| self.follow(edge).is_some());
        dependents.reserve(dependents.len());
        self.at(task).dependents = dependents;
    }

    /// Keeps the tracker in being until the task completes.
    pub fn attach(&mut self, task: TaskId, key: usize, tracker: &mut Tracker, writes: bool) {
        let Node { trackers, written, .. } = self.at(task);
        trackers.push(key as u32);
        if writes {
            let last = trackers.len() - 1;
            trackers.swap(*written as usize, last);
            *written += 1;
        }
        tracker.tasks += 1;
    }

    pub fn remove(&mut self, task: TaskId, signals: &mut impl Extend<Arc<Signal>>) -> Node {
        let node = self.slab.remove(task as usize);
        self.epochs[(node.epoch - self.first_epoch) as usize].tasks -= 1;
        while self.epochs.front().is_some_and(|epoch| epoch.tasks == 0) {
            signals.extend(self.epochs.pop_front().and_then(|epoch| epoch.drained));
            self.first_epoch += 1;
        }
        node
    }

    pub fn close_epoch(&mut self) -> Arc<Signal> {
        match self.epochs.back_mut() {
            Some(epoch) => epoch.drained.get_or_insert_default().clone(),
            None => Signal::fired(),
        }
    }

    /// Whether somebody has asked to be told when this task, among all others, is done.
    pub fn is_awaited(&self, task: TaskId) -> bool {
        self.epochs[(self.get(task).epoch - self.first_epoch) as usize].drained.is_some()
    }
}
