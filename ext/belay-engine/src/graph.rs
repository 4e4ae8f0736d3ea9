//! Queued tasks and the order between them.

use std::collections::VecDeque;
use std::sync::Arc;

use slab::Slab;
use smallvec::SmallVec;

use crate::backlog::{Backlog, Charge, Promise};
use crate::ready::{Lane, Ready};
use crate::runner::Phase;
use crate::trace::Label;
use crate::tracker::{Tracker, Use};
use crate::workers::Workers;
use crate::writes::Replay;
use crate::{Lease, Memory, Resource, Signal, Task, Work};

pub type TaskId = u32;

pub enum Stage {
    Queued(Box<dyn Work>),
    /// Applies the oldest batch of its one tracker's log.
    Batch(Arc<dyn Lease>),
    /// Stands for several older tasks, and completes with the last of them.
    Join,
    /// One thread has it, between phases.
    Taken,
    Shared(Arc<Phase>),
}

pub struct Node {
    stage: Stage,
    sequence: u64,
    cost: u64,
    charge: Charge,
    is_batch: bool,
    label: Option<Arc<Label>>,
    epoch: u64,
    blockers: u32,
    dependents: SmallVec<[TaskId; 4]>,
    trackers: SmallVec<[u32; 4]>,
}

/// The tasks submitted between two requests to be told when all is done.
#[derive(Default)]
struct Epoch {
    tasks: usize,
    drained: Option<Arc<Signal>>,
}

/// What a thread may do next.
pub enum Claim {
    Start(TaskId, Box<dyn Work>, Promise),
    Share(Arc<Phase>),
}

/// What a completion leaves to be done once the lock is released.
#[derive(Default)]
#[must_use]
pub struct Aftermath {
    released: SmallVec<[Arc<dyn Memory>; 4]>,
    signals: SmallVec<[Arc<Signal>; 2]>,
}

impl Aftermath {
    pub fn run(self) {
        drop(self.released);
        self.signals.iter().for_each(|signal| signal.fire());
    }
}

#[derive(Default)]
pub struct Graph {
    pub nodes: Nodes,
    pub trackers: Slab<Tracker>,
    pub ready: Ready,
    pub backlog: Backlog,
    pub workers: Workers,
    pub completed: u64,
    /// Tasks that have started and not completed.
    running: usize,
}

#[derive(Default)]
pub struct Nodes {
    slab: Slab<Node>,
    last_sequence: u64,
    epochs: VecDeque<Epoch>,
    first_epoch: u64,
}

impl Nodes {
    fn at(&mut self, task: TaskId) -> &mut Node {
        &mut self.slab[task as usize]
    }

    pub fn next_sequence(&self) -> u64 {
        self.last_sequence + 1
    }

    pub fn add(&mut self, stage: Stage, cost: u64, charge: Charge, label: Option<Arc<Label>>) -> TaskId {
        if self.epochs.back().is_none_or(|epoch| epoch.drained.is_some()) {
            self.epochs.push_back(Epoch::default());
        }
        let last = self.epochs.len() - 1;
        self.epochs[last].tasks += 1;
        self.last_sequence += 1;
        let (sequence, epoch, is_batch) =
            (self.last_sequence, self.first_epoch + last as u64, matches!(stage, Stage::Batch(_)));
        let (dependents, trackers) = Default::default();
        self.slab.insert(Node {
            stage,
            sequence,
            cost,
            charge,
            is_batch,
            label,
            epoch,
            blockers: 0,
            dependents,
            trackers,
        }) as TaskId
    }

    pub fn order(&mut self, before: TaskId, after: TaskId) {
        if self.at(before).dependents.last() != Some(&after) {
            self.at(before).dependents.push(after);
            self.at(after).blockers += 1;
        }
    }

    /// Keeps the tracker in being until the task completes.
    pub fn attach(&mut self, task: TaskId, key: usize, tracker: &mut Tracker) {
        self.at(task).trackers.push(key as u32);
        tracker.tasks += 1;
    }

    fn remove(&mut self, task: TaskId, signals: &mut impl Extend<Arc<Signal>>) -> Node {
        let node = self.slab.remove(task as usize);
        self.epochs[(node.epoch - self.first_epoch) as usize].tasks -= 1;
        while self.epochs.front().is_some_and(|epoch| epoch.tasks == 0) {
            signals.extend(self.epochs.pop_front().and_then(|epoch| epoch.drained));
            self.first_epoch += 1;
        }
        node
    }
}

impl Graph {
    #[inline]
    pub fn tracker_of(&mut self, resource: &Resource) -> Option<&mut Tracker> {
        resource.tracker().map(|key| &mut self.trackers[key])
    }

    fn track(&mut self, memory: Arc<dyn Memory>) -> usize {
        memory.resource().tracker().unwrap_or_else(|| {
            let held = if memory.is_allocated() { self.backlog.share_held_by(&*memory) } else { 0 };
            self.backlog.held += held;
            memory.resource().set_tracker(Some(self.trackers.vacant_key()));
            self.trackers.insert(Tracker { held, ..Tracker::new(memory) })
        })
    }

    pub fn insert(&mut self, task: Task, charge: Charge) {
        let sequence = self.nodes.next_sequence();
        let id = self.nodes.add(Stage::Queued(task.work), task.cost, charge, task.label);
        let accesses =
            task.accesses.into_iter().map(|access| (self.track(access.memory), access.region, access.writes));
        let accesses: SmallVec<[_; 4]> = accesses.collect();
        // All blockers are found first, so that the task never comes to wait for a join that waits for it.
        for (key, region, writes) in &accesses {
            self.trackers[*key].blockers(region, *writes).for_each(|blocker| self.nodes.order(blocker, id));
        }
        for (key, region, writes) in accesses {
            let tracker = &mut self.trackers[key];
            self.nodes.attach(id, key, tracker);
            tracker.record(Use { task: id, sequence, region, writes, blocks_batch: 0 });
            let mut join = None;
            tracker.thin_out(|merged| {
                let id = *join.insert(self.nodes.add(Stage::Join, 0, Charge::default(), None));
                merged.iter().for_each(|used| self.nodes.order(used.task, id));
                id
            });
            if let Some(join) = join {
                self.nodes.attach(join, key, tracker);
            }
        }
        self.backlog.add(charge);
        if self.nodes.at(id).blockers == 0 {
            self.offer(id);
        }
    }

    fn offer(&mut self, task: TaskId) {
        let node = self.nodes.at(task);
        self.ready.insert(task, node.sequence, node.cost);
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

    /// The ready task whose turn it is. Phases with no chunk left to hand out are withdrawn on the way.
    pub fn next_ready(&mut self) -> Option<(TaskId, Lane)> {
        'heads: loop {
            for (task, lane) in self.ready.heads()? {
                let node = &self.nodes.slab[task as usize];
                match &node.stage {
                    Stage::Shared(phase) if phase.is_handed_out() => {
                        self.withdraw(task);
                        continue 'heads;
                    }
                    Stage::Queued(_) if (self.running > 0 || lane == Lane::Cheapest) && self.lacks_memory(node) => {}
                    _ => return Some((task, lane)),
                }
            }
            // Both heads must wait for memory, but a started task behind them must not be left without threads.
            let is_open = |node: &Node| matches!(&node.stage, Stage::Shared(phase) if !phase.is_handed_out());
            return self.ready.oldest_where(|task| is_open(&self.nodes.slab[task as usize]));
        }
    }

    fn lacks_memory(&self, node: &Node) -> bool {
        let waits_for_more = |&dependent: &TaskId| self.nodes.slab[dependent as usize].blockers > 1;
        self.backlog.discourages(node.charge.bytes, node.dependents.first().is_some_and(waits_for_more))
    }

    pub fn claim(&mut self) -> Option<(Claim, Lane, Option<Arc<Label>>)> {
        let (task, lane) = self.next_ready()?;
        let label = self.nodes.at(task).label.clone();
        if let Stage::Shared(phase) = &self.nodes.at(task).stage {
            return Some((Claim::Share(phase.clone()), lane, label));
        }
        self.withdraw(task);
        self.running += 1;
        let node = self.nodes.at(task);
        let promise = self.backlog.redeem(node.charge);
        for &key in node.trackers.iter().filter(|_| node.charge.bytes > 0) {
            let tracker = &mut self.trackers[key as usize];
            if tracker.held == 0 && !tracker.memory.is_allocated() {
                tracker.held = self.backlog.share_of(&*tracker.memory);
                self.backlog.held += tracker.held;
            }
        }
        let work = match std::mem::replace(&mut node.stage, Stage::Taken) {
            Stage::Queued(work) => work,
            Stage::Batch(lease) => Box::new(Replay::new(&mut self.trackers[node.trackers[0] as usize], lease)),
            _ => unreachable!("only queued tasks and batches are offered unstarted"),
        };
        Some((Claim::Start(task, work, promise), lane, label))
    }

    /// Removes a task that has run, and offers those that waited only for it.
    pub fn complete(&mut self, task: TaskId) -> Aftermath {
        let mut aftermath = Aftermath::default();
        self.withdraw(task);
        self.running -= 1;
        let mut finished = SmallVec::<[TaskId; 4]>::from_slice(&[task]);
        while let Some(task) = finished.pop() {
            let node = self.nodes.remove(task, &mut aftermath.signals);
            self.backlog.ops -= node.charge.is_op as usize;
            self.completed += node.charge.is_op as u64;
            for &key in &node.trackers {
                aftermath.released.extend(self.detach(task, key as usize, node.is_batch));
            }
            for dependent in node.dependents {
                let next = self.nodes.at(dependent);
                next.blockers -= 1;
                match (next.blockers, &next.stage) {
                    (0, Stage::Join) => finished.push(dependent),
                    (0, _) => self.unblock(dependent),
                    _ => {}
                }
            }
        }
        if self.nodes.slab.is_empty() {
            self.backlog.end_busy_period();
        }
        aftermath.signals.extend(self.backlog.note_shrinkage().into_iter().flatten());
        aftermath
    }

    fn unblock(&mut self, task: TaskId) {
        let node = self.nodes.at(task);
        // A later write might bring a new blocker, which a task on offer cannot be given.
        if node.is_batch
            && let Some(log) = self.trackers[node.trackers[0] as usize].log.as_mut().filter(|log| log.last_task == task)
        {
            log.seal();
        }
        self.offer(task);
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
            tracker.memory.resource().set_tracker(None);
            tracker.memory
        })
    }

    pub fn close_epoch(&mut self) -> Arc<Signal> {
        match self.nodes.epochs.back_mut() {
            Some(epoch) => epoch.drained.get_or_insert_default().clone(),
            None => Signal::fired(),
        }
    }
}
