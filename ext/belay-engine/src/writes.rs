//! Small writes and scalar reads, which go through the log rather than wait.

use std::sync::Arc;

use belay_core::{Region, Result, Scalar, StreamKind};

use crate::batch::Batch;
use crate::graph::backlog::Demand;
use crate::graph::log::Log;
use crate::graph::nodes::Stage;
use crate::graph::tracker::Tracker;
use crate::graph::{Graph, graph};
use crate::resource::{Memory, Resource};
use crate::sync::Instant;
use crate::trace::{self, Label};
use crate::work::Lease;

/// Batches take turns with other work as if they cost this many nanoseconds.
const BATCH_COST: u64 = 10_000;

#[derive(PartialEq, Eq)]
pub enum Route {
    /// Nothing is in the way, and the caller must store the values itself.
    Direct,
    Logged,
}

/// Has `record` add up to `words` to the memory's log, if that is on a GPU or a task is in the way of writing `region`.
/// `row_length` is the period under which writes are likely to line up.
///
/// `lease` is called when a new batch is needed, and may call into the program, so the graph is not locked then.
/// `record` runs under the lock. Being `Send`, it can hold nothing that leads into the program.
#[inline]
pub fn route_write(
    memory: &Arc<impl Memory + 'static>,
    place: (Region, usize),
    size: (usize, usize),
    lease: impl FnOnce() -> Arc<dyn Lease>,
    mut record: impl FnMut(&mut Batch) + Send,
) -> Result<Route> {
    match route_under_lock(memory, place, size, None, &mut record)? {
        Some(route) => Ok(route),
        None => route_to_new_batch(memory, place, size, NewBatch::new(lease()), &mut record),
    }
}

#[cold]
#[inline(never)]
fn route_to_new_batch(
    memory: &Arc<impl Memory + 'static>,
    place: (Region, usize),
    size: (usize, usize),
    new_batch: NewBatch,
    record: &mut (impl FnMut(&mut Batch) + Send),
) -> Result<Route> {
    Ok(route_under_lock(memory, place, size, Some(new_batch), record)?.expect("it was given a batch"))
}

/// What a new batch needs from the program.
struct NewBatch {
    lease: Arc<dyn Lease>,
    label: Option<Arc<Label>>,
}

impl NewBatch {
    #[cold]
    fn new(lease: Arc<dyn Lease>) -> Self {
        let label = || Arc::new(Label { name: "logged writes".into(), origin: lease.origin(), shapes: String::new() });
        let label = trace::is_on().then(label);
        Self { lease, label }
    }
}

/// Returns `None`, having done nothing, if it needs a new batch and was given none.
#[inline(always)]
fn route_under_lock(
    memory: &Arc<impl Memory + 'static>,
    (region, row_length): (Region, usize),
    (words, element_size): (usize, usize),
    new_batch: Option<NewBatch>,
    record: &mut (impl FnMut(&mut Batch) + Send),
) -> Result<Option<Route>> {
    let graph = &mut *graph();
    let (key, is_on_gpu) = (memory.resource().tracker(), !memory.device().is_cpu());
    if !is_on_gpu && key.is_none_or(|key| !graph.trackers[key].conflicts(&region, true)) {
        return Ok(Some(Route::Direct));
    }
    match key.and_then(|key| graph.trackers[key].log.as_mut()?.open_batch()?.grow_for(words)) {
        Some(0) => {}
        Some(growth) => {
            graph.backlog.logged += growth;
            graph.backlog.note_growth();
        }
        None => {
            graph.backlog.admit_op()?;
            let Some(new_batch) = new_batch else { return Ok(None) };
            open_batch(graph, memory.clone(), words, element_size, new_batch)?
        }
    }
    let key = memory.resource().tracker().expect("a batch is open");
    let Tracker { log: Some(log), uses, .. } = &mut graph.trackers[key] else { unreachable!("a batch is open") };
    log.regions.add(&region, row_length);
    let task = log.last_task;
    let batch = log.open_batch().expect("a batch is open");
    let sequence = batch.sequence;
    for used in uses.iter_mut().filter(|used| used.blocks_batch != sequence && used.region.overlaps(&region)) {
        used.blocks_batch = sequence;
        graph.nodes.order(used.task, task, is_on_gpu, true);
    }
    record(batch);
    Ok(Some(Route::Logged))
}

#[cold]
fn open_batch(
    graph: &mut Graph,
    memory: Arc<dyn Memory>,
    words: usize,
    element_size: usize,
    NewBatch { lease, label }: NewBatch,
) -> Result<()> {
    let batch = Batch::new(words, element_size, graph.nodes.next_sequence())?;
    let stream = (!memory.device().is_cpu()).then(|| (memory.device(), StreamKind::Compute));
    let task = graph.nodes.add(Stage::Batch(lease), stream, BATCH_COST, Demand::OP, label);
    let key = graph.track(memory);
    let tracker = &mut graph.trackers[key];
    graph.nodes.attach(task, key, tracker, true);
    if let Some(log) = &tracker.log {
        graph.nodes.order(log.last_task, task, stream.is_some(), true);
    }
    let log = tracker.log.get_or_insert_with(|| Box::new(Log::new(task)));
    graph.backlog.logged += log.open(batch, task);
    graph.backlog.add(Demand::OP);
    if stream.is_some() {
        log.opened_at = Some(Instant::now());
        graph.offer(task);
    }
    Ok(())
}

/// Where the latest value of an element is.
pub enum Peek {
    InMemory,
    Logged(Scalar),
    /// A queued task may write it.
    Pending,
}

#[inline]
pub fn peek(resource: &Resource, offset: usize) -> Peek {
    if resource.is_idle() {
        return Peek::InMemory;
    }
    let mut graph = graph();
    let Some(tracker) = graph.tracker_of(resource) else { return Peek::InMemory };
    let element = Region::span(offset, 1);
    let written = tracker.uses.iter().filter(|used| used.conflicts(&element, false)).map(|used| used.sequence).max();
    let logged = tracker.log.as_mut().filter(|log| log.regions.overlaps(&element)).and_then(|log| log.latest(offset));
    match logged {
        Some((sequence, word)) if Some(sequence) > written => Peek::Logged(word),
        _ if written.is_some() => Peek::Pending,
        _ => Peek::InMemory,
    }
}
