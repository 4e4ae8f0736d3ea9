//! Fused lazy arrays that the program has kept. Each keeps its inputs alive, which can be far more than its own size.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use belay_engine::{Lease, Memory, Scope, Signal};
use parking_lot::Mutex;

use super::{Registry, lock};
use crate::storage::{Snapshot, Storage};

/// Has the materializations that are under way, except those that wait for other work.
static SCOPE: Mutex<Weak<Scope>> = Mutex::new(Weak::new());

/// The call that made such an array is long over, and there is nothing left to pin for it.
struct NameOnly(&'static str, Option<Arc<Scope>>);

impl Lease for NameOnly {
    fn operation(&self) -> &'static str {
        self.0
    }

    fn origin(&self) -> String {
        self.0.into()
    }

    fn scope(&self) -> Option<&Arc<Scope>> {
        self.1.as_ref()
    }
}

/// Fires once [`materialize_retained`] has freed what it can without waiting for other work.
pub fn when_retained_freed() -> Arc<Signal> {
    SCOPE.lock().upgrade().map_or_else(Signal::fired, |scope| scope.watch.signal.clone())
}

/// Materializes the lazy arrays that would take less memory than their share of the inputs that only lazy arrays use.
/// Returns whether there were any. It is for just after a collection, when dead temporaries no longer look alive.
pub fn materialize_retained() -> bool {
    let mut registry = lock();
    let arrays = registry.all.live(Storage::is_lazy);
    let mut uses = HashMap::<usize, usize>::new();
    for storage in &arrays {
        storage.with_lazy(|lazy| {
            lazy.inputs.iter().for_each(|it| *uses.entry(it.view.lock().storage_id()).or_default() += 1)
        });
    }
    let share_of = |input: &Arc<Snapshot>| {
        let view = input.view.lock();
        let uses = uses.get(&view.storage_id()).filter(|&&uses| uses == Arc::strong_count(&view.storage));
        uses.map_or(0, |uses| view.storage_bytes() / uses)
    };
    let is_wasteful = |storage: &Arc<Storage>| {
        storage.with_lazy(|lazy| lazy.inputs.iter().map(share_of).sum::<usize>() > storage.bytes()) == Some(true)
    };
    let wasteful: Vec<_> = arrays.into_iter().filter(is_wasteful).collect();
    wasteful.iter().filter_map(|storage| queue_if_it_fits(&registry, storage)).count() > 0
}

fn queue_if_it_fits(registry: &Registry, storage: &Arc<Storage>) -> Option<()> {
    let (operation, can_start) = storage.with_lazy(|lazy| (lazy.operation, lazy.can_start()))?;
    let lease: Arc<dyn Lease> = Arc::new(NameOnly(operation, can_start.then(shared_scope)));
    storage.restore_inputs(|| lease.clone()).ok()?;
    storage.reserve().or_else(|_| storage.allocate_with_slack()).ok()?;
    registry.queue(None, storage, || Some(lease));
    Some(())
}

fn shared_scope() -> Arc<Scope> {
    let mut shared = SCOPE.lock();
    let scope = shared.upgrade().unwrap_or_else(|| Scope::open(None));
    *shared = Arc::downgrade(&scope);
    scope
}
