//! Back-pressure: what the queue holds, against what it may hold.

use std::sync::Arc;

use belay_core::{Device, Result, bail};

use super::retained::{Retained, RetainedBy};
use crate::resource::{Access, Memory};
use crate::signal::Signal;

/// No one array counts for more than this part of a byte limit, so a few huge ones never fill the queue.
const LARGEST_SHARE: usize = 12;
/// Tasks that bring fewer bytes than this may pass the byte limits, so heavy work does not shut out light work.
const LIGHT_BYTES: usize = 256 << 10;
/// Results that are made ahead of need may take this part of the limit on held bytes.
const EARLY_SHARE: usize = 4;
const FULL_FOR_LIGHT_TASKS: f64 = 2.0;
const BACKLOGGED_FROM: f64 = 0.5;
const RELIEVED_AT: f64 = 0.25;

/// The bytes of arrays that count here are the host's. A GPU's are bounded by its own memory limit.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub ops: usize,
    /// Bytes of logged writes.
    pub logged: usize,
    /// Bytes of outputs that are yet to be allocated.
    pub outputs: usize,
    /// Bytes that were allocated since the queue was last empty, and that queued tasks keep alive. Each
    /// [`RetainedBy`] may keep as many again.
    pub held: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { ops: 1 << 16, logged: 64 << 20, outputs: 2 << 30, held: 192 << 20 }
    }
}

/// What one task adds to the backlog until it starts (the bytes) or completes (the op).
#[derive(Clone, Copy, Default)]
pub struct Demand {
    pub is_op: bool,
    pub bytes: usize,
    pub device: Device,
    share: usize,
}

impl Demand {
    pub const OP: Self = Self { is_op: true, bytes: 0, device: Device::Cpu, share: 0 };
}

#[derive(Default)]
pub struct Backlog {
    limits: Limits,
    pub ops: usize,
    pub logged: usize,
    outputs: usize,
    pub held: usize,
    retained: [Retained; 3],
    /// The greatest of their loads, kept so that no op has to work it out.
    retained_load: f64,
    backlogged: bool,
    /// Whether the last refusal was for bytes of arrays, which do not stand in the way of every task.
    refused_bytes: bool,
    not_full: Option<Arc<Signal>>,
    relief: Option<Arc<Signal>>,
}

impl Backlog {
    fn queue_load(&self) -> f64 {
        (self.ops as f64 / self.limits.ops as f64).max(self.logged as f64 / self.limits.logged as f64)
    }

    fn byte_load(&self) -> f64 {
        (self.outputs as f64 / self.limits.outputs as f64).max(self.held as f64 / self.limits.held as f64)
    }

    fn load(&self) -> f64 {
        self.queue_load().max(self.byte_load()).max(self.retained_load)
    }

    fn measure_retained(&mut self) {
        let loads = self.retained.iter().map(|it| it.item_load(self.limits.ops).max(it.byte_load(self.limits.held)));
        self.retained_load = loads.fold(0.0, f64::max);
    }

    pub fn retain(&mut self, holder: RetainedBy, piece: usize, bytes: usize) {
        self.retained[holder as usize].add(piece, bytes, self.limits.held);
        self.measure_retained();
        self.note_growth();
    }

    /// Returns the signal to fire.
    pub fn release(&mut self, holder: RetainedBy, piece: usize) -> Option<Arc<Signal>> {
        self.retained[holder as usize].remove(piece);
        self.measure_retained();
        self.retained[holder as usize].release.take()
    }

    pub fn when_retainable(&mut self, holder: RetainedBy, bytes: usize) -> Option<Arc<Signal>> {
        let retained = &mut self.retained[holder as usize];
        let is_full =
            retained.item_load(self.limits.ops) >= 1.0 || retained.byte_load(self.limits.held) >= full_load(bytes);
        is_full.then(|| retained.release.get_or_insert_default().clone())
    }

    pub fn demand_for(&self, device: Device, bytes: usize) -> Demand {
        let share = if device.is_cpu() { bytes.min(self.limits.outputs / LARGEST_SHARE) } else { 0 };
        Demand { is_op: true, bytes, device, share }
    }

    pub fn admit(&mut self, accesses: &[Access], is_op: bool, refusable: bool) -> Result<Demand> {
        let (mut brought, mut outputs, mut device) = (0, 0, Device::Cpu);
        for access in accesses {
            if access.allocates() {
                outputs += access.memory.bytes();
                device = access.memory.device();
            } else if access.memory.resource().is_idle() && access.memory.is_allocated() {
                brought += self.share_held_by(&*access.memory);
            }
        }
        let demand = Demand { is_op, ..self.demand_for(device, outputs) };
        if refusable {
            self.admit_demand(demand, brought)?;
        }
        Ok(demand)
    }

    /// Refuses an op that also brings this many bytes of arrays, if the queue is full.
    pub fn admit_demand(&mut self, demand: Demand, brought: usize) -> Result<()> {
        self.admit_op()?;
        let bytes = brought + if demand.device.is_cpu() { demand.bytes } else { 0 };
        if self.byte_load() >= full_load(bytes) {
            self.refused_bytes = true;
            let (held, awaited) = (self.held, Device::Cpu.budget().pending_bytes());
            bail!(Backlog, "the queue is full: its ops hold {held} bytes and await {awaited}");
        }
        Ok(())
    }

    pub fn admit_op(&mut self) -> Result<()> {
        if self.queue_load() >= 1.0 {
            self.refused_bytes = false;
            let (ops, limit, logged) = (self.ops, self.limits.ops, self.logged);
            bail!(Backlog, "the queue is full: {ops} ops (max_pending_ops is {limit}) and {logged} bytes of writes");
        }
        Ok(())
    }

    pub fn add(&mut self, demand: Demand) {
        self.ops += demand.is_op as usize;
        self.outputs += demand.share;
        self.note_growth();
    }

    /// Takes back a demand whose task never started.
    pub fn remove(&mut self, demand: Demand) {
        self.ops -= demand.is_op as usize;
        self.note_started(demand);
    }

    pub fn note_growth(&mut self) {
        self.backlogged |= self.load() >= BACKLOGGED_FROM;
    }

    /// The task is about to allocate its output.
    pub fn note_started(&mut self, demand: Demand) {
        self.outputs -= demand.share;
    }

    /// The task will not allocate its output after all.
    pub fn forget_output(&mut self, demand: &mut Demand) {
        self.note_started(*demand);
        (demand.bytes, demand.share) = (0, 0);
    }

    /// Arrays older than this busy period were alive without the queue's help, so they count for nothing.
    pub fn share_held_by(&self, memory: &dyn Memory) -> usize {
        if memory.resource().is_young() { self.share_of(memory) } else { 0 }
    }

    pub fn share_of(&self, memory: &dyn Memory) -> usize {
        if memory.device().is_cpu() { memory.bytes().min(self.limits.held / LARGEST_SHARE) } else { 0 }
    }

    /// Whether a task that allocates this much should let older ones go first. One `is_early` if its result would
    /// only lie waiting for other tasks.
    pub fn discourages(&self, bytes: usize, is_early: bool) -> bool {
        bytes >= LIGHT_BYTES && self.held >= self.limits.held / if is_early { EARLY_SHARE } else { 1 }
    }

    pub fn is_backlogged(&self) -> bool {
        self.backlogged
    }

    fn is_not_full(&self) -> bool {
        self.queue_load() < 1.0 && !(self.refused_bytes && self.byte_load() >= 1.0)
    }

    pub fn when_not_full(&mut self) -> Arc<Signal> {
        if self.is_not_full() { Signal::fired() } else { self.not_full.get_or_insert_default().clone() }
    }

    pub fn when_relieved(&mut self) -> Arc<Signal> {
        if self.backlogged { self.relief.get_or_insert_default().clone() } else { Signal::fired() }
    }

    /// The signals to fire now that the backlog has shrunk.
    pub fn note_shrinkage(&mut self) -> impl Iterator<Item = Arc<Signal>> {
        self.backlogged = self.backlogged && self.load() > RELIEVED_AT;
        let is_not_full = self.not_full.is_some() && self.is_not_full();
        [self.not_full.take_if(|_| is_not_full), self.relief.take_if(|_| !self.backlogged)].into_iter().flatten()
    }

    pub fn set_limits(&mut self, limits: Limits) {
        self.limits = limits;
        self.measure_retained();
        self.note_growth();
    }
}

/// The load from which something of this size is kept out.
fn full_load(bytes: usize) -> f64 {
    if bytes < LIGHT_BYTES { FULL_FOR_LIGHT_TASKS } else { 1.0 }
}
