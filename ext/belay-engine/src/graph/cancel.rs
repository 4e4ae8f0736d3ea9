//! Taking a scope's tasks out of the order.
//!
//! A cancelled task completes as any other does, with an error. It only stops waiting for its inputs, and goes first.

use belay_core::Error;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Graph;
use super::nodes::Stage;
use crate::scope::{Scope, is_cancelled};
use crate::work::TaskId;

impl Graph {
    /// Cancels the tasks that belong to the scope and that no effect needs. Returns whether there were any.
    pub fn cancel(&mut self, scope: &Scope, error: &Error) -> bool {
        let belongs = |task: &TaskId| {
            let ticket = &self.nodes.get(*task).ticket;
            ticket.as_ref().is_some_and(|ticket| ticket.belongs_to(scope)) && !is_cancelled(ticket)
        };
        let queued_within = self.scoped.range((scope.id, 0)..=(scope.last_id(), TaskId::MAX));
        let mut tasks: FxHashSet<_> = queued_within.map(|&(_, task)| task).filter(belongs).collect();
        self.spare_needed(&mut tasks);
        for &task in &tasks {
            self.nodes.get(task).ticket.iter().for_each(|ticket| ticket.cancel(scope, error));
            self.hasten(task);
        }
        !tasks.is_empty()
    }

    /// Removes those whose results reach an effect that is not among them.
    fn spare_needed(&self, tasks: &mut FxHashSet<TaskId>) {
        let mut sources: FxHashMap<_, Vec<_>> = tasks.iter().map(|&task| (task, Vec::new())).collect();
        let (mut unvisited, mut needed): (Vec<_>, _) = (tasks.iter().copied().collect(), Vec::new());
        while let Some(task) = unvisited.pop() {
            let node = self.nodes.get(task);
            for edge in node.dependents.iter().filter_map(|edge| self.nodes.follow(edge)) {
                let dependent = self.nodes.get(edge.task);
                if node.writes_memory_of(dependent) && !is_cancelled(&dependent.ticket) {
                    let first_reached = || {
                        if dependent.has_effect { &mut needed } else { &mut unvisited }.push(edge.task);
                        Vec::new()
                    };
                    sources.entry(edge.task).or_insert_with(first_reached).push(task);
                }
            }
        }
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
            node.ignore_inputs();
            self.backlog.forget_output(&mut node.demand);
        }
        if node.start_blockers == 0 && !matches!(node.stage, Stage::Taken) {
            self.offer(task);
        }
    }
}
