//! Values as of one moment. A snapshot is a view of the storage until a write is about to change that, and
//! `copy_on_write` then points it at the old values.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use belay_core::Region;
use parking_lot::Mutex;

use super::{Array, Storage, WeakList};

/// Who wants the values.
pub enum Holder {
    /// A lazy array, which can be computed instead.
    Lazy(Weak<Storage>),
    Tape,
    /// Code outside the engine. It has the address of the values, so those must stay where they are.
    Export,
}

pub struct Snapshot {
    pub view: Mutex<Array>,
    pub holder: Holder,
}

impl Snapshot {
    pub fn new(array: &Array, holder: Holder) -> Arc<Self> {
        // The tape and exports last long, so they move at any write, and the writes after it are as quick as ever.
        let region = if let Holder::Lazy(_) = holder { array.region() } else { array.storage.region() };
        // With a `grad_fn`, a node that saves its own result would keep itself alive.
        let snapshot = Arc::new(Self { view: Array::over(array.storage.clone(), array.layout.clone()).into(), holder });
        let mut list = array.storage.snapshots.list.lock();
        let (members, covered) = &mut **list.get_or_insert_with(|| Box::new((WeakList::new(), region)));
        members.push(&snapshot);
        *covered = covered.union(&region, 1);
        array.storage.snapshots.exist.store(true, Relaxed);
        snapshot
    }

    pub fn get(&self) -> Array {
        self.view.lock().clone()
    }
}

/// The snapshots that are still views of one storage. Only calls change it.
#[derive(Default)]
pub struct Snapshots {
    exist: AtomicBool,
    /// How often they have moved away.
    moves: AtomicU32,
    list: Mutex<Option<Box<List>>>,
}

/// With a region that holds all that they read.
type List = (WeakList<Snapshot>, Region);

impl Snapshots {
    #[inline]
    pub fn exist(&self) -> bool {
        self.exist.load(Relaxed)
    }

    /// The same for all that are taken between two writes.
    pub fn generation(&self) -> u32 {
        self.moves.load(Relaxed)
    }

    /// All of them, if any may read from `region`.
    pub fn all_if_overlapping(&self, region: &Region) -> Option<Vec<Arc<Snapshot>>> {
        self.list.lock().as_mut().filter(|list| list.1.overlaps(region)).map(|list| list.0.live(|_| true))
    }

    /// For when all have moved away.
    pub fn clear(&self) {
        *self.list.lock() = None;
        self.moves.store(self.generation().wrapping_add(1), Relaxed);
        self.exist.store(false, Relaxed);
    }
}

impl Storage {
    /// As [`Array::region`], for all of it.
    pub(crate) fn region(&self) -> Region {
        Region::span(0, self.length().max(1))
    }
}
