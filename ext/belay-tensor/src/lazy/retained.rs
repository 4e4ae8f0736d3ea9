//! Fused lazy arrays that the program has kept. Each keeps its inputs alive, which can be far more than its own size.

use std::collections::HashMap;
use std::sync::Arc;

use belay_engine::{Lease, Memory};

use super::lock;
use crate::storage::{Snapshot, Storage};

/// The call that made such an array is long over, and there is nothing left to pin for it.
struct NameOnly(&'static str);

impl Lease for NameOnly {
    fn operation(&self) -> &'static str {
        self.0
    }

    fn origin(&self) -> String {
        self.0.into()
    }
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
    let if_wasteful = |storage: Arc<Storage>| {
        let (kept, operation) =
            storage.with_lazy(|it| (it.inputs.iter().map(share_of).sum::<usize>(), it.operation))?;
        (kept > storage.bytes()).then_some((storage, operation))
    };
    let wasteful: Vec<_> = arrays.into_iter().filter_map(if_wasteful).collect();
    let mut has_queued = false;
    let fits = |storage: &Storage| storage.reserve().or_else(|_| storage.allocate_with_slack()).is_ok();
    for (storage, operation) in wasteful.iter().filter(|(storage, _)| fits(storage)) {
        registry.queue(None, storage, || Some(Arc::new(NameOnly(operation))));
        has_queued = true;
    }
    has_queued
}
