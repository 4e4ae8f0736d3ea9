//! Submitting a task.

use std::sync::Arc;

use belay_core::{Device, Result};
use smallvec::SmallVec;

use crate::graph::backlog::Charge;
use crate::graph::graph;
use crate::promises;
use crate::resource::{Access, Memory};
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
}

impl Task {
    /// A task that is no op of the user's, takes no time and is never refused.
    pub fn bookkeeping(accesses: SmallVec<[Access; 4]>, work: Box<dyn Work>) -> Self {
        Self { accesses, body: Body::Host(work), cost: 0, is_op: false, refusable: false, replaces: None, label: None }
    }
}

/// Queues a task behind the earlier ones that it conflicts with. A full queue is a `Backlog` error.
pub fn submit(mut task: Task) -> Result<()> {
    let hold = task.replaces.take();
    let mut graph = graph();
    let charge = graph.backlog.admit(&task.accesses, task.is_op, task.refusable)?;
    let promise = || task.accesses.iter().filter(|it| it.allocates()).for_each(|it| promises::make_for(&*it.memory));
    match hold.map(QueueSlot::into_charge) {
        Some(held) => {
            graph.backlog.remove(held);
            promises::hand_over(|| {
                promise();
                promises::take_back(held.device, held.bytes);
            });
        }
        None => promise(),
    }
    graph.insert(task.accesses, task.body, task.cost, charge, task.label);
    workers::wake_if_needed(graph);
    Ok(())
}

/// For a task that has counted its output, been refused the memory itself, and will ask again.
pub fn renew_promise(memory: &dyn Memory) {
    // Under the lock, so that the end of the memory's last task is sure to see the promise.
    let _graph = graph();
    if !memory.resource().is_idle() {
        promises::make_for(memory);
    }
}

/// A place in the backlog, given up when this is dropped.
pub struct QueueSlot(Charge);

/// Takes a place in the backlog for an op with an output of `bytes`, whose task may be submitted later.
pub fn reserve_slot(device: Device, bytes: usize, refusable: bool) -> Result<QueueSlot> {
    let backlog = &mut graph().backlog;
    let charge = backlog.charge_for(device, bytes);
    if refusable {
        backlog.admit_charge(charge, 0)?;
    }
    backlog.add(charge);
    promises::add(device, bytes);
    Ok(QueueSlot(charge))
}

impl QueueSlot {
    fn into_charge(self) -> Charge {
        std::mem::ManuallyDrop::new(self).0
    }
}

impl Drop for QueueSlot {
    fn drop(&mut self) {
        let mut graph = graph();
        graph.backlog.remove(self.0);
        promises::take_back(self.0.device, self.0.bytes);
        let aftermath = graph.note_shrinkage();
        drop(graph);
        aftermath.run();
    }
}
