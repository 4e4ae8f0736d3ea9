//! Choosing the task that a worker or a stream takes next.

use std::sync::Arc;
use std::time::Duration;

use super::Graph;
use super::nodes::{Node, Stage};
use super::ready::Order;
use crate::phase::Phase;
use crate::scope::Ticket;
use crate::sync::atomic::{AtomicU32, Ordering::Relaxed};
use crate::sync::statics;
use crate::trace::Label;
use crate::work::{GpuTask, StreamId, TaskId, Work};

/// How long a GPU's batch that nothing waits for stays open, so that a stream of writes needs few launches.
pub const BATCH_LINGER: Duration = Duration::from_millis(1);

/// Up to this many nanoseconds, running an op costs its caller little more than handing it to a worker would.
pub const SHORT_COST: u64 = 25_000;

statics! {
    static SHORT_IN_A_ROW: AtomicU32 = AtomicU32::new(0);
}

/// How many short ops the host has completed since its last long task. A hint that needs no lock.
#[inline]
pub fn short_ops_in_a_row() -> u32 {
    SHORT_IN_A_ROW.load(Relaxed)
}

pub(super) fn note_completion(node: &Node) {
    let count = short_ops_in_a_row().wrapping_add(node.demand.is_op.into());
    SHORT_IN_A_ROW.store(if node.cost > SHORT_COST { 0 } else { count }, Relaxed);
}

/// What a worker may do next.
pub enum Claim {
    Start(TaskId, Box<dyn Work>, Option<Arc<Ticket>>),
    Share(Arc<Phase>),
}

/// With the order whose turn it was, and the task's label.
pub type Claimed = (Claim, Order, Option<Arc<Label>>);

impl Graph {
    /// The ready task whose turn it is. Phases with no chunk left to hand out are withdrawn on the way.
    pub fn next_ready(&mut self) -> Option<(TaskId, Order)> {
        'heads: loop {
            for (task, order) in self.ready.heads()? {
                let node = self.nodes.get(task);
                match &node.stage {
                    Stage::Shared(phase) if phase.is_all_claimed() => {
                        self.withdraw(task);
                        continue 'heads;
                    }
                    Stage::Queued(_) if (self.running > 0 || order == Order::Cheapest) && self.lacks_memory(node) => {}
                    _ => return Some((task, order)),
                }
            }
            // Both heads must wait for memory, but a started task behind them must not be left without threads.
            let is_open = |node: &Node| matches!(&node.stage, Stage::Shared(phase) if !phase.is_all_claimed());
            return self.ready.oldest_where(|task| is_open(self.nodes.get(task)));
        }
    }

    fn lacks_memory(&self, node: &Node) -> bool {
        let is_early = node
            .dependents
            .first()
            .and_then(|edge| self.nodes.follow(edge))
            .is_some_and(|edge| self.nodes.get(edge.task).blockers > 1);
        self.backlog.discourages(node.demand.bytes, is_early)
    }

    pub fn claim(&mut self) -> Option<Claimed> {
        self.next_ready().map(|(task, order)| self.take(task, order))
    }

    /// An op that its caller would have run on the spot, had nothing been in its way.
    pub fn claim_short(&mut self) -> Option<Claimed> {
        let is_short = |node: &Node| node.is_unstarted() && (1..=SHORT_COST).contains(&node.cost);
        let task = self.ready.cheapest().filter(|&task| is_short(self.nodes.get(task)))?;
        Some(self.take(task, Order::Cheapest))
    }

    fn take(&mut self, task: TaskId, order: Order) -> Claimed {
        let label = self.nodes.at(task).label.clone();
        if let Stage::Shared(phase) = &self.nodes.at(task).stage {
            return (Claim::Share(phase.clone()), order, label);
        }
        self.withdraw(task);
        self.running += 1;
        self.note_started(task);
        let node = self.nodes.at(task);
        let work = match std::mem::replace(&mut node.stage, Stage::Taken) {
            Stage::Queued(work) => work,
            Stage::Batch(lease) => Box::new(self.trackers[node.tracker()].replay(node.sequence, lease)),
            _ => unreachable!("only queued tasks and batches are offered unstarted"),
        };
        (Claim::Start(task, work, node.ticket.clone()), order, label)
    }

    fn lingers(&self, task: TaskId) -> bool {
        let node = self.nodes.get(task);
        let log = node.is_batch.then(|| self.trackers[node.tracker()].log.as_ref()).flatten();
        let opened_at = log.filter(|log| log.is_open(task)).and_then(|log| log.opened_at);
        opened_at.is_some_and(|then| then.elapsed() < BATCH_LINGER) && !self.nodes.is_awaited(task)
    }

    pub fn claim_gpu_task(&mut self, stream: StreamId) -> Option<(TaskId, Box<dyn GpuTask>)> {
        let task = loop {
            let is_due = |(_, task): &(&u64, &TaskId)| !self.lingers(**task);
            let (&sequence, &task) = self.streams.get(stream).ready.iter().find(is_due)?;
            self.streams.at(stream).ready.remove(&sequence);
            if self.nodes.get(task).start_blockers == 0 {
                break task;
            }
        };
        self.streams.at(stream).unfinished += 1;
        if self.nodes.get(task).is_batch {
            self.seal(task);
        }
        self.note_started(task);
        let node = self.nodes.at(task);
        let work = match std::mem::replace(&mut node.stage, Stage::Taken) {
            Stage::GpuTask(work) => work,
            Stage::Batch(lease) => self.trackers[node.tracker()].replay(node.sequence, lease).into_gpu_task(),
            _ => unreachable!("only GPU tasks and batches are offered to a stream"),
        };
        Some((task, work))
    }
}
