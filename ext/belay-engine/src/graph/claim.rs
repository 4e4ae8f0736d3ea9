//! Choosing the task that a worker or a line takes next.

use std::sync::Arc;
use std::time::Duration;

use super::Graph;
use super::nodes::{Node, Stage};
use super::ready::Lane;
use crate::phase::Phase;
use crate::trace::Label;
use crate::work::{GpuTask, StreamId, TaskId, Work};

/// How long a GPU's batch that nothing waits for stays open, so that a stream of writes needs few launches.
pub const BATCH_LINGER: Duration = Duration::from_millis(1);

/// What a worker may do next.
pub enum Claim {
    Start(TaskId, Box<dyn Work>),
    Share(Arc<Phase>),
}

impl Graph {
    /// The ready task whose turn it is. Phases with no chunk left to hand out are withdrawn on the way.
    pub fn next_ready(&mut self) -> Option<(TaskId, Lane)> {
        'heads: loop {
            for (task, lane) in self.ready.heads()? {
                let node = self.nodes.get(task);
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
            return self.ready.oldest_where(|task| is_open(self.nodes.get(task)));
        }
    }

    fn lacks_memory(&self, node: &Node) -> bool {
        let is_early = node.dependents.first().is_some_and(|edge| self.nodes.get(edge.task).blockers > 1);
        self.backlog.discourages(node.charge.bytes, is_early)
    }

    pub fn claim(&mut self) -> Option<(Claim, Lane, Option<Arc<Label>>)> {
        let (task, lane) = self.next_ready()?;
        let label = self.nodes.at(task).label.clone();
        if let Stage::Shared(phase) = &self.nodes.at(task).stage {
            return Some((Claim::Share(phase.clone()), lane, label));
        }
        self.withdraw(task);
        self.running += 1;
        self.redeem(task);
        let node = self.nodes.at(task);
        let work = match std::mem::replace(&mut node.stage, Stage::Taken) {
            Stage::Queued(work) => work,
            Stage::Batch(lease) => Box::new(self.trackers[node.tracker()].replay(node.sequence, lease)),
            _ => unreachable!("only queued tasks and batches are offered unstarted"),
        };
        Some((Claim::Start(task, work), lane, label))
    }

    fn lingers(&self, task: TaskId) -> bool {
        let node = self.nodes.get(task);
        let log = node.is_batch.then(|| self.trackers[node.tracker()].log.as_ref()).flatten();
        let opened_at = log.filter(|log| log.is_open(task)).and_then(|log| log.opened_at);
        opened_at.is_some_and(|then| then.elapsed() < BATCH_LINGER) && !self.nodes.is_awaited(task)
    }

    pub fn claim_errand(&mut self, line: StreamId) -> Option<(TaskId, Box<dyn GpuTask>)> {
        let task = loop {
            let is_due = |(_, task): &(&u64, &TaskId)| !self.lingers(**task);
            let (&sequence, &task) = self.lines.get(line).ready.iter().find(is_due)?;
            self.lines.at(line).ready.remove(&sequence);
            if self.nodes.get(task).obstacles == 0 {
                break task;
            }
        };
        self.lines.at(line).unfinished += 1;
        if self.nodes.get(task).is_batch {
            self.seal(task);
        }
        self.redeem(task);
        let node = self.nodes.at(task);
        let errand = match std::mem::replace(&mut node.stage, Stage::Taken) {
            Stage::GpuTask(errand) => errand,
            Stage::Batch(lease) => self.trackers[node.tracker()].replay(node.sequence, lease).into_errand(),
            _ => unreachable!("only errands and batches are offered to a line"),
        };
        Some((task, errand))
    }
}
