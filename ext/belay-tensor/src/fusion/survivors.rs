//! Absorbed recipes that the program has kept. Each keeps its inputs alive, which can be far more than its own size.

use std::collections::HashMap;
use std::sync::Arc;

use belay_engine::{Lease, Memory};

use super::{TURN, start};
use crate::storage::Storage;

/// The call that made a survivor is long over, and there is nothing left to pin for it.
struct Unprompted(&'static str);

impl Lease for Unprompted {
    fn operation(&self) -> &'static str {
        self.0
    }

    fn origin(&self) -> String {
        self.0.into()
    }
}

/// Starts the recipes that would take less memory computed than their share of the inputs that only recipes use.
/// Returns whether there were any. It is for just after a collection, when dead temporaries no longer look alive.
pub fn start_survivors() -> bool {
    let mut turn = TURN.lock();
    let recipes = turn.recipes.alive();
    let mut uses = HashMap::<*const Storage, usize>::new();
    for storage in &recipes {
        storage.links.with_recipe(|recipe| {
            recipe.formula.inputs.iter().for_each(|input| *uses.entry(Arc::as_ptr(&input.storage)).or_default() += 1);
        });
    }
    let share_of = |input: &Arc<Storage>| {
        let uses = uses.get(&Arc::as_ptr(input)).filter(|&&uses| uses == Arc::strong_count(input));
        uses.map_or(0, |uses| input.bytes() / uses)
    };
    let if_wasteful = |storage: Arc<Storage>| {
        let (kept, operation) = storage.links.with_recipe(|recipe| {
            (recipe.formula.inputs.iter().map(|input| share_of(&input.storage)).sum::<usize>(), recipe.operation)
        })?;
        (kept > storage.bytes()).then_some((storage, operation))
    };
    let wasteful: Vec<_> = recipes.into_iter().filter_map(if_wasteful).collect();
    let mut has_started = false;
    let fits = |storage: &Storage| storage.reserve().or_else(|_| storage.overdraw()).is_ok();
    for (storage, operation) in wasteful.iter().filter(|(storage, _)| fits(storage)) {
        start(storage, &turn, || Some(Arc::new(Unprompted(operation))));
        has_started = true;
    }
    has_started
}
