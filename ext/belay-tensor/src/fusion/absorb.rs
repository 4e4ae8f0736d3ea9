//! Replacing a formula's deferred inputs by their recipes.

use std::sync::{Arc, Weak};

use belay_core::NodeId;
use smallvec::SmallVec;

use super::TURN;
use super::links::Recipe;
use crate::Array;
use crate::formula::Formula;
use crate::storage::Storage;

/// A chain stops growing at these sizes, where its values would no longer stay in the first-level cache.
const MOST_NODES: usize = 40;
const MOST_INPUTS: usize = 8;
/// A recipe that more formulas than this want is stored instead, even if none of them has run yet.
const MOST_ABSORPTIONS: u32 = 3;

/// A recipe that a formula has absorbed, directly or within another.
#[derive(Clone)]
pub struct Part {
    storage: Weak<Storage>,
    pub operation: &'static str,
}

/// Returns the node that takes the place of `root`. Deferred inputs that are left must be forced.
pub fn absorb(formula: &mut Formula, root: NodeId) -> NodeId {
    if !formula.inputs.iter().any(|input| input.storage.links.is_deferred()) {
        return root;
    }
    let _turn = TURN.lock();
    let outer = std::mem::replace(formula, Formula::of_shape(&formula.shape));
    let mut nodes = SmallVec::<[NodeId; MOST_INPUTS]>::new();
    // Inputs that no node uses are kept too, and in order: they decide which failure the result gets.
    for (at, input) in outer.inputs.iter().enumerate() {
        let to_come = (outer.expr.nodes().len(), outer.inputs.len() - at - 1);
        let absorbed = input
            .storage
            .links
            .with_recipe(|recipe| fits(recipe, input, formula, to_come).then(|| graft(recipe, input, formula)));
        nodes.push(absorbed.flatten().unwrap_or_else(|| formula.input(input)));
    }
    formula.expr.graft(&outer.expr, root, |_, index| nodes[index])
}

fn fits(recipe: &Recipe, view: &Array, formula: &Formula, (nodes_to_come, inputs_to_come): (usize, usize)) -> bool {
    let own = &recipe.formula;
    let is_whole = view.shape() == &own.shape[..] && view.is_contiguous();
    // Under a broadcast each of its elements would be computed many times.
    let is_used_once = view.size() == formula.shape.iter().product::<usize>();
    let new_inputs =
        own.inputs.iter().filter(|input| !formula.inputs.iter().any(|other| other.is_same_view(input))).count();
    is_whole
        && is_used_once
        && !recipe.was_computed
        && recipe.absorptions < MOST_ABSORPTIONS
        && formula.expr.nodes().len() + own.expr.nodes().len() + nodes_to_come <= MOST_NODES
        && formula.parts.len() + own.parts.len() < MOST_NODES
        && formula.inputs.len() + new_inputs + inputs_to_come <= MOST_INPUTS
}

fn graft(recipe: &mut Recipe, view: &Array, formula: &mut Formula) -> NodeId {
    recipe.absorptions += 1;
    let own = &recipe.formula;
    let itself = Part { storage: Arc::downgrade(&view.storage), operation: recipe.operation };
    for part in own.parts.iter().chain([&itself]) {
        if !formula.parts.iter().any(|other| other.storage.ptr_eq(&part.storage)) {
            formula.parts.push(part.clone());
        }
    }
    let inputs: SmallVec<[NodeId; MOST_INPUTS]> = own.inputs.iter().map(|input| formula.input(input)).collect();
    formula.expr.graft(&own.expr, own.expr.root(), |_, index| inputs[index])
}

/// For a formula whose kernel has been launched.
pub fn commit(parts: &[Part]) {
    if !parts.is_empty() {
        let _turn = TURN.lock();
        release(parts, true);
    }
}

/// Absorbed recipes leave the backlog and give up their pins, once what absorbed them has been accepted.
pub(super) fn release(parts: &[Part], are_computed: bool) {
    for storage in parts.iter().filter_map(|part| part.storage.upgrade()) {
        storage.links.with_recipe(|recipe| {
            recipe.was_computed |= are_computed;
            recipe.held.take().inspect(|_| storage.unreserve())
        });
    }
}
