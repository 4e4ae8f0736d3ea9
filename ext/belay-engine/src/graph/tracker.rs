//! Which queued tasks use which regions of one resource.

use std::sync::Arc;

use belay_core::{Device, Region};

use super::log::Log;
use crate::replay::Replay;
use crate::resource::Memory;
use crate::work::{Lease, TaskId};

/// Beyond this many, the oldest uses are merged into one. That costs precision, and keeps each op's cost constant.
const MOST_USES: usize = 24;

/// A queued task's claim on a region.
#[derive(Clone, Copy)]
pub struct Use {
    pub task: TaskId,
    pub sequence: u64,
    pub region: Region,
    pub writes: bool,
    /// The sequence of the last batch that was made to wait for it.
    pub blocks_batch: u64,
}

impl Use {
    #[inline]
    pub fn conflicts(&self, region: &Region, writes: bool) -> bool {
        (self.writes || writes) && self.region.overlaps(region)
    }
}

/// What is queued on one resource. It exists only while something is.
pub struct Tracker {
    pub memory: Arc<dyn Memory>,
    pub device: Device,
    /// Oldest first. A use that a later write covers is left out, as waiting for that write implies it.
    pub uses: Vec<Use>,
    pub log: Option<Box<Log>>,
    pub tasks: usize,
    /// Its share of the backlog's held bytes.
    pub held: usize,
}

impl Tracker {
    pub fn new(memory: Arc<dyn Memory>) -> Self {
        Self { device: memory.device(), memory, uses: Vec::new(), log: None, tasks: 0, held: 0 }
    }

    /// The tasks that an access must wait for.
    #[inline]
    pub fn blockers(&self, region: &Region, writes: bool) -> impl Iterator<Item = TaskId> {
        let logged = self.log.iter().filter(|log| log.regions.overlaps(region)).map(|log| log.last_task);
        self.uses.iter().filter(move |used| used.conflicts(region, writes)).map(|used| used.task).chain(logged)
    }

    #[inline]
    pub fn conflicts(&self, region: &Region, writes: bool) -> bool {
        self.blockers(region, writes).next().is_some()
    }

    /// The work of applying the sealed batch of this sequence.
    pub fn replay(&self, sequence: u64, lease: Arc<dyn Lease>) -> Replay {
        let batch = self.log.as_ref().expect("a batch's tracker has a log").sealed_batch(sequence);
        Replay { memory: self.memory.clone(), batch, lease }
    }

    pub fn record(&mut self, new: Use) {
        if let Some(log) = &mut self.log {
            log.seal();
        }
        if new.writes {
            self.uses.retain(|old| !new.region.contains(&old.region));
        }
        self.uses.push(new);
    }

    /// If there are too many uses, replaces the oldest of the commoner kind by one that `join` must make a task for.
    pub fn thin_out(&mut self, join: impl FnOnce(&[Use]) -> TaskId) {
        if self.uses.len() <= MOST_USES {
            return;
        }
        let writes = self.uses.iter().filter(|used| used.writes).count() * 2 > self.uses.len();
        let mut merged: Vec<Use> = Vec::with_capacity(MOST_USES / 2);
        self.uses.retain(|used| {
            let merges = used.writes == writes && merged.len() < MOST_USES / 2;
            merged.extend(merges.then_some(*used));
            !merges
        });
        let region = merged.iter().fold(Region::EMPTY, |all, used| all.union(&used.region, 1));
        let sequence = merged.iter().map(|used| used.sequence).max().unwrap_or(0);
        self.uses.insert(0, Use { task: join(&merged), sequence, region, writes, blocks_batch: 0 });
    }
}
