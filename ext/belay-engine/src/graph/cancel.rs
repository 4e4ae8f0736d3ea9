//! Taking a scope's tasks out of the order.
//!
//! A cancelled task completes as any other does, with an error. It only stops waiting for its inputs, and goes first.

use belay_core::Error;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Graph;
use super::nodes::{Node, Stage};
use crate::scope::{Scope, is_cancelled};
use crate::work::TaskId;

impl Graph {
    /// Cancels the tasks that belong to the scope and that no effect needs. Returns whether there were any.
    pub fn cancel(&mut self, scope: &Scope, error: &Error) -> bool {
        let belongs = |node: &Node| {
            node.ticket.as_ref().is_some_and(|ticket| ticket.belongs_to(scope)) && !is_cancelled(&node.ticket)
        };
        let mut tasks: FxHashSet<_> = self.nodes.iter().filter(|(_, node)| belongs(node)).map(|(id, _)| id).collect();
        self.spare_needed(&mut tasks);
        for &task in &tasks {
            self.nodes.get(task).ticket.iter().for_each(|ticket| ticket.cancel(scope, error));
            self.hasten(task);
        }
        if !tasks.is_empty() {
            self.cut_inputs(&tasks);
        }
        !tasks.is_empty()
    }

    /// Removes those whose results reach an effect that is not among them.
    fn spare_needed(&self, tasks: &mut FxHashSet<TaskId>) {
        let mut sources: FxHashMap<_, Vec<_>> = tasks.iter().map(|&task| (task, Vec::new())).collect();
        let mut unvisited: Vec<_> = tasks.iter().copied().collect();
        while let Some(task) = unvisited.pop() {
            let node = self.nodes.get(task);
            for edge in &node.dependents {
                let dependent = self.nodes.get(edge.task);
                if node.writes_memory_of(dependent) && !is_cancelled(&dependent.ticket) {
                    sources.entry(edge.task).or_insert_with(|| (unvisited.push(edge.task), Vec::new()).1).push(task);
                }
            }
        }
        let is_effect = |task: &TaskId| self.nodes.get(*task).has_effect && !tasks.contains(task);
        let mut needed: Vec<_> = sources.keys().copied().filter(is_effect).collect();
        while let Some(task) = needed.pop() {
            tasks.remove(&task);
            needed.extend(sources.remove(&task).into_iter().flatten());
        }
    }

    /// It will take no more time, and allocate nothing more.
    fn hasten(&mut self, task: TaskId) {
        self.withdraw(task);
        let node = self.nodes.at(task);
        node.cost = 0;
        if node.is_unstarted() {
            self.backlog.forget_output(&mut node.demand);
        }
        if node.start_blockers == 0 && !matches!(node.stage, Stage::Taken) {
            self.offer(task);
        }
    }

    /// The tasks still wait for the earlier users of their outputs, which must not see them fail.
    fn cut_inputs(&mut self, tasks: &FxHashSet<TaskId>) {
        let has_edge = |node: &Node| node.dependents.iter().any(|edge| tasks.contains(&edge.task));
        let blockers: Vec<_> = self.nodes.iter().filter(|(_, node)| has_edge(node)).map(|(id, _)| id).collect();
        for blocker in blockers {
            for edge in std::mem::take(&mut self.nodes.at(blocker).dependents) {
                let (earlier, later) = (self.nodes.get(blocker), self.nodes.get(edge.task));
                if !tasks.contains(&edge.task) || !later.is_unstarted() || later.writes_memory_of(earlier) {
                    self.nodes.at(blocker).dependents.push(edge);
                    continue;
                }
                let blocks_start = !(edge.is_early && earlier.is_issued);
                self.nodes.at(edge.task).blockers -= 1;
                if blocks_start {
                    self.unblock_start(edge.task);
                }
            }
        }
    }
}
