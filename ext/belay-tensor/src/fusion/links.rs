use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Weak};

use belay_core::Region;
use belay_engine::{Lease, QueueSlot};
use parking_lot::Mutex;

use crate::formula::Formula;
use crate::storage::Storage;

/// How to compute a deferred storage. Its inputs are never deferred themselves, so recipes form no chains.
pub struct Recipe {
    pub formula: Formula,
    pub operation: &'static str,
    /// Its place in the backlog and its pins, until it is absorbed.
    pub held: Option<(QueueSlot, Arc<dyn Lease>)>,
    pub absorptions: u32,
    /// Whether a kernel has already computed it on the way to something else.
    pub was_computed: bool,
}

/// Some recipes, which this does not keep alive. Those that are gone or have been started are dropped now and then.
pub(super) struct Recipes {
    storages: Vec<Weak<Storage>>,
    prune_at: usize,
}

impl Recipes {
    const FIRST_PRUNING: usize = 16;

    pub const fn new() -> Self {
        Self { storages: Vec::new(), prune_at: Self::FIRST_PRUNING }
    }

    /// The storage is deferred, or about to be.
    pub fn add(&mut self, storage: &Arc<Storage>) {
        if self.storages.len() >= self.prune_at {
            self.prune(Some(storage));
        }
        self.storages.push(Arc::downgrade(storage));
    }

    pub fn alive(&mut self) -> Vec<Arc<Storage>> {
        self.prune(None);
        self.storages.iter().filter_map(Weak::upgrade).collect()
    }

    fn prune(&mut self, new: Option<&Arc<Storage>>) {
        let is_new = |other: &Arc<Storage>| new.is_some_and(|new| Arc::ptr_eq(other, new));
        self.storages.retain(|other| other.upgrade().is_some_and(|it| it.links.is_deferred() || is_new(&it)));
        self.prune_at = Self::FIRST_PRUNING.max(2 * self.storages.len());
    }
}

/// The recipes that read a storage, and a region that holds all that they read.
struct Readers {
    recipes: Recipes,
    region: Region,
}

/// A storage's part in fusion. It is changed only in the turn.
#[derive(Default)]
pub struct Links {
    is_deferred: AtomicBool,
    has_readers: AtomicBool,
    state: Mutex<Option<Box<State>>>,
}

/// A deferred storage has no readers: they absorb it or force it.
#[expect(clippy::large_enum_variant, reason = "it is boxed whole")]
enum State {
    Deferred(Recipe),
    Read(Readers),
}

impl Links {
    /// Once this is false, the task that computes the storage can be seen in the engine.
    #[inline]
    pub fn is_deferred(&self) -> bool {
        self.is_deferred.load(Acquire)
    }

    #[inline]
    pub fn has_readers(&self) -> bool {
        self.has_readers.load(Relaxed)
    }

    pub(super) fn defer(&self, recipe: Recipe) {
        *self.state.lock() = Some(Box::new(State::Deferred(recipe)));
        self.is_deferred.store(true, Release);
    }

    pub(super) fn with_recipe<R>(&self, body: impl FnOnce(&mut Recipe) -> R) -> Option<R> {
        match self.state.lock().as_deref_mut() {
            Some(State::Deferred(recipe)) => Some(body(recipe)),
            _ => None,
        }
    }

    /// Hands the recipe to `queue`, and stays deferred until that returns.
    pub(super) fn settle(&self, queue: impl FnOnce(Recipe)) {
        let state = self.state.lock().take_if(|state| matches!(**state, State::Deferred(_)));
        if let Some(State::Deferred(recipe)) = state.map(|state| *state) {
            queue(recipe);
            self.is_deferred.store(false, Release);
        }
    }

    pub(super) fn add_reader(&self, reader: &Arc<Storage>, region: Region) {
        let mut state = self.state.lock();
        let none_yet = || Box::new(State::Read(Readers { recipes: Recipes::new(), region }));
        let State::Read(readers) = &mut **state.get_or_insert_with(none_yet) else { unreachable!("inputs are forced") };
        readers.recipes.add(reader);
        readers.region = readers.region.union(&region, 1);
        self.has_readers.store(true, Relaxed);
    }

    /// All the deferred readers, if any of them may read from `region`.
    pub(super) fn readers_if_overlapping(&self, region: &Region) -> Option<Vec<Arc<Storage>>> {
        let mut state = self.state.lock();
        let Some(State::Read(readers)) = state.as_deref_mut() else { return None };
        readers.region.overlaps(region).then(|| readers.recipes.alive())
    }

    pub(super) fn forget_readers(&self) {
        *self.state.lock() = None;
        self.has_readers.store(false, Relaxed);
    }
}
