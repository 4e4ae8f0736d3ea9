//! Submitting a task.

use std::sync::Arc;

use belay_core::{Device, Result};
use smallvec::SmallVec;

use crate::graph::backlog::Demand;
use crate::graph::{change_backlog, graph};
use crate::resource::Access;
use crate::scope::Ticket;
use crate::threads::workers;
use crate::trace::Label;
use crate::work::{Body, Work};

pub struct Task {
    pub accesses: SmallVec<[Access; 4]>,
    pub body: Body,
    /// A guess at the nanoseconds that it takes. Tasks that cost 0 go before all others.
    pub cost: u64,
    /// Whether it counts in `pending_ops` and `completed_ops`.
    pub is_op: bool,
    /// Whether a full queue refuses it.
    pub refusable: bool,
    /// The place in the backlog that it takes over.
    pub replaces: Option<QueueSlot>,
    /// Given while a trace is being taken.
    pub label: Option<Arc<Label>>,
    /// Given if it is queued in a scope.
    pub ticket: Option<Arc<Ticket>>,
    /// Whether it changes something that the program has, so that what it reads is never cancelled without it.
    pub has_effect: bool,
}

impl Task {
    /// A task that is no op of the user's, takes no time and is never refused.
    pub fn bookkeeping(accesses: SmallVec<[Access; 4]>, work: Box<dyn Work>) -> Self {
        Self { cost: 0, is_op: false, ..Self::op(accesses, Body::Host(work)) }
    }

    /// An op that takes next to no time, has no effect and is never refused or cancelled.
    #[inline]
    pub fn op(accesses: SmallVec<[Access; 4]>, body: Body) -> Self {
        let (refusable, replaces, label, ticket, has_effect) = Default::default();
        Self { accesses, body, cost: 1, is_op: true, refusable, replaces, label, ticket, has_effect }
    }
}

/// Queues a task behind the earlier ones that it conflicts with. A full queue is a `Backlog` error.
pub fn submit(mut task: Task) -> Result<()> {
    let slot = task.replaces.take();
    let mut graph = graph();
    let demand = graph.backlog.admit(&task.accesses, task.is_op, task.refusable)?;
    task.accesses.iter().filter(|it| it.allocates()).for_each(|it| it.memory.reserve_regardless());
    if let Some(slot) = slot {
        graph.backlog.remove(std::mem::ManuallyDrop::new(slot).0);
    }
    let id = graph.insert(task.accesses, task.body, task.cost, demand, task.label);
    graph.scoped.extend(task.ticket.as_ref().map(|ticket| (ticket.scope_id(), id)));
    let node = graph.nodes.at(id);
    (node.ticket, node.has_effect) = (task.ticket, task.has_effect);
    workers::wake_if_needed(graph);
    Ok(())
}

/// A place in the backlog, given up when this is dropped.
pub struct QueueSlot(Demand);

/// Takes a place in the backlog for an op with an output of `bytes`, whose task may be submitted later.
pub fn reserve_slot(device: Device, bytes: usize, refusable: bool) -> Result<QueueSlot> {
    let backlog = &mut graph().backlog;
    let demand = backlog.demand_for(device, bytes);
    if refusable {
        backlog.admit_demand(demand, 0)?;
    }
    backlog.add(demand);
    Ok(QueueSlot(demand))
}

impl Drop for QueueSlot {
    fn drop(&mut self) {
        change_backlog(|backlog| backlog.remove(self.0));
    }
}
