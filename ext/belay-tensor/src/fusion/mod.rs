//! Fusion without reference counts.
//!
//! A large elementwise op returns a *recipe*: a storage with a formula and no memory. Ops that consume it absorb the
//! formula, and it stays computable in case somebody reads it, since Ruby cannot say that a temporary is dead. A recipe
//! that nothing absorbs is *held*: it counts as a queued op, and is started when it is needed or a moment later.
//!
//! The ticker starts held recipes from its own thread, so recipes change only under one lock, the turn. It only ever
//! adds tasks that write a deferred storage and read storages marked as having readers, so a call that finds neither
//! mark may go on without the turn.

mod absorb;
mod links;
mod preserve;
mod survivors;

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use belay_core::{Layout, Result, Step};
use belay_engine::{self as engine, Lease};
use parking_lot::Mutex;

pub use absorb::{Part, absorb, commit};
pub use links::Links;
pub use preserve::{can_swap_out, preserve, swap_out};
pub use survivors::start_survivors;

use crate::formula::Formula;
use crate::launch::Reach;
use crate::storage::Storage;
use crate::{Array, Call, device};
use links::{Recipe, Recipes};

/// A held recipe is started on the second tick after it was made, by when the call that absorbs it has come or won't.
const TICKS_HELD: u64 = 2;
/// A recipe may keep this many times its own size alive, or `RETAINED_ALWAYS` if that is more.
const RETAINED_PER_BYTE: usize = 32;
const RETAINED_ALWAYS: usize = 32 << 20;

struct Turn {
    ticks: u64,
    held: VecDeque<(u64, Weak<Storage>)>,
    recipes: Recipes,
}

static TURN: Mutex<Turn> = Mutex::new(Turn { ticks: 0, held: VecDeque::new(), recipes: Recipes::new() });
static IS_ENABLED: AtomicBool = AtomicBool::new(true);

pub fn set_enabled(enabled: bool) {
    IS_ENABLED.store(enabled, Relaxed);
}

/// Whether a finished formula, too large to run inline, may wait to be absorbed.
pub fn can_defer(formula: &Formula, output: &Array) -> bool {
    let nodes = formula.expr.nodes();
    let is_bare_copy = matches!(nodes, [node] if matches!(node.step, Step::Input(_)));
    let retained: usize = formula.inputs.iter().map(Array::storage_bytes).sum();
    let half_of_memory = device::memory_limit(output.device()).unwrap_or(0) / 2;
    IS_ENABLED.load(Relaxed)
        && !is_bare_copy
        && !formula.expr.can_fail()
        && nodes.iter().all(|node| node.step != Step::Position)
        && !formula.inputs.iter().any(|input| input.storage.is_argument() || input.storage.custody.is_foreign())
        && retained <= output.nbytes().saturating_mul(RETAINED_PER_BYTE).max(RETAINED_ALWAYS).min(half_of_memory)
}

/// Makes `formula` the recipe of `output`, a new array.
pub fn defer(call: &Call, formula: Formula, output: &Array) -> Result<()> {
    output.storage.reserve()?;
    let hold = engine::reserve_slot(output.device(), output.nbytes(), !call.is_admitted())?;
    call.admit();
    formula.inputs.iter().try_for_each(|input| force(call, &input.storage))?;
    let lease = call.lease();
    let mut turn = TURN.lock();
    formula.inputs.iter().for_each(|input| input.storage.links.add_reader(&output.storage, input.region()));
    absorb::release(&formula.parts, false);
    let (operation, held) = (lease.operation(), Some((hold, lease)));
    output.storage.links.defer(Recipe { formula, operation, held, absorptions: 0, was_computed: false });
    let due = turn.ticks + TICKS_HELD;
    turn.held.push_back((due, Arc::downgrade(&output.storage)));
    turn.recipes.add(&output.storage);
    drop(turn);
    engine::keep_ticking(tick);
    Ok(())
}

/// Queues the task that computes a storage, if it is deferred.
#[inline]
pub fn force(call: &Call, storage: &Arc<Storage>) -> Result<()> {
    if storage.links.is_deferred() { force_in_turn(call, storage, &TURN.lock()) } else { Ok(()) }
}

fn force_in_turn(call: &Call, storage: &Arc<Storage>, turn: &Turn) -> Result<()> {
    if storage.links.with_recipe(|recipe| recipe.held.is_none()) == Some(true) {
        storage.reserve()?;
    }
    start(storage, turn, || Some(call.lease()));
    Ok(())
}

/// As [`force`], even if memory looks short.
pub fn force_regardless(call: &Call, storage: &Arc<Storage>) {
    if storage.links.is_deferred() {
        start(storage, &TURN.lock(), || Some(call.lease()));
    }
}

/// A held recipe has its own lease. Any other is started only if `lease` gives one.
fn start(storage: &Arc<Storage>, _: &Turn, lease: impl FnOnce() -> Option<Arc<dyn Lease>>) {
    let held = storage.links.with_recipe(|recipe| recipe.held.take());
    let (hold, lease) = match held {
        Some(Some((hold, lease))) => (Some(hold), Some(lease)),
        Some(None) => (None, lease()),
        None => return,
    };
    let Some(lease) = lease else { return };
    storage.links.settle(|Recipe { formula, operation, .. }| {
        absorb::release(&formula.parts, true);
        let output = Array::over(storage.clone(), Layout::contiguous(&formula.shape));
        let (mut launch, kernel) = formula.into_launch(&output, Reach::Whole);
        launch.operation = Some(operation);
        launch.queue(lease, hold, kernel).expect("the inputs were brought to the new output's device and shape");
    });
}

fn start_held(is_due: impl Fn(u64, &Turn) -> bool) -> bool {
    let mut turn = TURN.lock();
    turn.ticks += 1;
    while turn.held.front().is_some_and(|(due, _)| is_due(*due, &turn)) {
        if let Some(storage) = turn.held.pop_front().and_then(|(_, storage)| storage.upgrade()) {
            start(&storage, &turn, || None);
        }
    }
    !turn.held.is_empty()
}

fn tick() -> bool {
    start_held(|due, turn| due <= turn.ticks)
}

/// Starts every held recipe, so that waiting for the engine covers all calls so far.
pub fn start_all() {
    start_held(|_, _| true);
}
