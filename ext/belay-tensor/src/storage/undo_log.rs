//! The values that small writes have replaced, kept for the snapshots that were taken before them.
//!
//! A snapshot's values are those in memory, except where the log has an entry of its version or a later one. There the
//! first such entry counts. Each write adds its entry before it stores anything, so the entries for one element are in
//! the order of the program.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};

use belay_core::{Device, Region, Result, with_word};
use belay_cpu::memory::Block;
use belay_engine::Errors;
use parking_lot::{Mutex, RwLock, RwLockReadGuard};

use super::{Run, Storage};

/// An entry starts with its version, and the offset, count and stride of its elements.
const HEADER_BYTES: usize = size_of::<[usize; 4]>();
/// Roughly what a version's lazy arrays take until they are collected.
const VERSION_BYTES: usize = 1 << 10;

/// A copy of this many bytes is worth a garbage collection, which usually shows that nothing needs it.
pub const COLLECTED_FROM: usize = 4 << 20;
/// A log may take one part in this many of what a copy would. Filling it then takes about as long as the copy.
pub const LOG_SHARE: usize = 12;

/// Set when a large array's log is filling up, for whoever collects garbage to clear.
pub static IS_COLLECTION_WANTED: AtomicBool = AtomicBool::new(false);

/// What so many runs take in a log, if they have so many bytes of values in all.
#[inline]
pub fn log_bytes(runs: usize, bytes: usize) -> usize {
    runs.saturating_mul(HEADER_BYTES).saturating_add(bytes)
}

/// The snapshots keep it alive.
pub struct UndoLog(RwLock<Contents>);

pub struct Contents {
    block: Block,
    /// Where the block's entries lie among all that the log has ever had.
    span: Range<usize>,
    /// Bytes that queued writes are yet to add.
    promised: usize,
    element_size: usize,
    /// Whether it has been three quarters full since it last was not.
    was_filling: bool,
    /// With the start of each.
    versions: VecDeque<(Weak<Version>, usize)>,
}

/// What the snapshots that were taken between the same two writes share.
pub struct Version {
    log: Arc<UndoLog>,
    pub number: usize,
    /// None of its entries lies before this.
    pub start: usize,
    /// The storage's errors just before the first write, once that write's turn has come.
    pub errors: OnceLock<Option<Errors>>,
    /// The regions that have been restored.
    pub restored: Mutex<HashMap<Region, Weak<Storage>>>,
}

impl Version {
    pub fn log(&self) -> RwLockReadGuard<'_, Contents> {
        self.log.0.read()
    }
}

/// Adds the entries of the writes that are called between two versions.
pub struct Recorder {
    log: Weak<UndoLog>,
    version: usize,
}

impl UndoLog {
    /// Its memory is taken at once, since a write that is running cannot be refused.
    pub fn new(bytes: usize, element_size: usize) -> Result<Arc<Self>> {
        let block = Block::new(Device::Cpu.budget().reserve_and_allocate(bytes)?)?;
        Ok(Arc::new(Self(
            Contents { block, span: 0..0, promised: 0, element_size, was_filling: false, versions: VecDeque::new() }
                .into(),
        )))
    }

    /// `number` must be above those of its earlier versions.
    pub fn add_version(self: &Arc<Self>, number: usize) -> (Arc<Version>, Arc<Recorder>) {
        let (mut contents, (errors, restored)) = (self.0.write(), Default::default());
        let start = contents.span.end;
        let version = Arc::new(Version { log: self.clone(), number, start, errors, restored });
        contents.versions.push_back((Arc::downgrade(&version), start));
        (version, Arc::new(Recorder { log: Arc::downgrade(self), version: number }))
    }

    /// Whether it can take one more version and `bytes` of entries, and stay within `most`.
    pub fn has_room(&self, bytes: usize, most: usize) -> bool {
        self.0.write().make_room(bytes + VERSION_BYTES, most)
    }

    /// Sets aside `bytes` for a write's entries, unless that would take the log beyond `most`.
    #[inline]
    pub fn promise(&self, bytes: usize, most: usize) -> bool {
        let mut contents = self.0.write();
        contents.make_room(bytes, most).then(|| contents.promised += bytes).is_some()
    }
}

impl Contents {
    #[inline]
    fn make_room(&mut self, bytes: usize, most: usize) -> bool {
        let most = most.min(self.block.bytes());
        let (fits, is_filling) = (|load: usize| load.saturating_add(bytes) <= most, self.load() > most / 4 * 3);
        let has_begun_filling = !std::mem::replace(&mut self.was_filling, is_filling) && is_filling;
        if has_begun_filling && self.trim() > most / 2 && most >= COLLECTED_FROM / LOG_SHARE {
            IS_COLLECTION_WANTED.store(true, Relaxed);
        }
        // Unless trimming frees much, it would soon be done again.
        fits(self.load()) || Some(self.trim()).is_some_and(|load| load <= most / 2 && fits(load))
    }

    fn load(&self) -> usize {
        self.span.len() + self.promised + self.versions.len() * VERSION_BYTES
    }

    /// Drops what only dead versions need, and returns the load that is left.
    #[cold]
    fn trim(&mut self) -> usize {
        self.versions.retain(|(version, _)| version.strong_count() > 0);
        let start = self.versions.front().map_or(self.span.end, |&(_, start)| start);
        let dropped = start - std::mem::replace(&mut self.span.start, start);
        // SAFETY: both ranges lie in the block, which this has to itself.
        unsafe { self.block.as_ptr().copy_from(self.block.as_ptr().add(dropped), self.span.len()) };
        self.load()
    }

    /// Where the next entry will lie.
    pub fn end(&self) -> usize {
        self.span.end
    }

    /// Tells `found` of the offset and the bytes of each value within `offsets` that the entry at `at` has for a version.
    /// Returns where the next entry lies.
    pub fn visit(
        &self,
        at: usize,
        version: &Version,
        offsets: &Range<usize>,
        mut found: impl FnMut(usize, &[u8]),
    ) -> usize {
        // SAFETY: these bytes of the block have been written, and none is while the contents are borrowed.
        let all = unsafe { std::slice::from_raw_parts(self.block.as_ptr(), self.span.len()) };
        let (header, values) = all[at - self.span.start..].split_at(HEADER_BYTES);
        let [number, offset, count, stride] = std::array::from_fn(|at| usize::from_ne_bytes(header.as_chunks().0[at]));
        let (run, size) = (Run { offset, count, stride: stride as isize }, self.element_size);
        if number >= version.number {
            run.steps_within(offsets).for_each(|step| found(run.offset_at(step), &values[step * size..][..size]));
        }
        at + log_bytes(1, count * size)
    }
}

impl Recorder {
    pub fn log(&self) -> Option<Arc<UndoLog>> {
        self.log.upgrade()
    }

    /// Adds an entry that has been promised.
    ///
    /// # Safety
    /// The storage is the one that gave this recorder. The elements exist and are allocated, and nothing is writing them.
    pub unsafe fn record(&self, storage: &Storage, Run { offset, count, stride }: Run) {
        let Some(log) = self.log() else { return };
        let (mut contents, bytes) = (log.0.write(), log_bytes(1, count * storage.dtype.size()));
        assert!(bytes <= contents.promised && contents.span.len() + bytes <= contents.block.bytes());
        let entry = contents.block.as_ptr().wrapping_add(contents.span.len());
        // SAFETY: the entry fits the block, which this has to itself, and the caller guarantees the elements.
        unsafe {
            entry.cast::<[usize; 4]>().write_unaligned([self.version, offset, count, stride as usize]);
            with_word!(storage.dtype.width(), W => {
                let (from, to) = (storage.base().cast::<W>().add(offset), entry.add(HEADER_BYTES).cast::<W>());
                (0..count).for_each(|at| to.add(at).write_unaligned(from.offset(at as isize * stride).read_unaligned()))
            });
        }
        contents.span.end += bytes;
        contents.promised -= bytes;
    }
}
