//! Replacing a map's lazy inputs by their expressions.

use std::sync::{Arc, Weak};

use belay_core::{Expr, NodeId};
use smallvec::SmallVec;

use super::{LazyArray, Registry, lock};
use crate::Array;
use crate::primitive::{Inputs, Map};
use crate::storage::Storage;

/// A chain stops growing at these sizes, where its values would no longer stay in the first-level cache.
const MOST_NODES: usize = 40;
const MOST_INPUTS: usize = 8;
/// A lazy array that more expressions than this want is materialized instead, even if none of them has run yet.
const MOST_FUSIONS: u32 = 3;

/// The lazy arrays that an expression has fused, directly or within another, each with its operation's name.
#[derive(Default)]
pub struct Parts(Vec<(Weak<Storage>, &'static str)>);

/// The lazy inputs that are left must be materialized.
#[inline]
pub fn fuse(map: &mut Map, inputs: &mut Inputs) -> Parts {
    if !inputs.iter().any(|input| input.storage.is_lazy()) {
        return Parts::default();
    }
    let (_registry, size, mut fused) = (lock(), map.shape.iter().product::<usize>(), Fusion::default());
    // Inputs that no node uses are kept too, and in order: they decide which failure the result gets.
    let nodes = inputs.iter().enumerate().map(|(at, input)| {
        let to_come = (map.expr.nodes().len(), inputs.len() - at - 1);
        // Under a broadcast each of its elements would be computed many times.
        let is_used_once = input.size() == size;
        let graft =
            |lazy: &mut LazyArray| (is_used_once && fused.fits(lazy, input, to_come)).then(|| fused.graft(lazy, input));
        input.storage.with_lazy(graft).flatten().unwrap_or_else(|| fused.input(input))
    });
    let nodes: SmallVec<[NodeId; MOST_INPUTS]> = nodes.collect();
    let root = fused.expr.graft(&map.expr, map.expr.root(), |_, index| nodes[index]);
    (map.expr, *inputs) = (fused.expr.into_rooted_at(root), fused.inputs);
    fused.parts
}

#[derive(Default)]
struct Fusion {
    expr: Expr,
    inputs: Inputs,
    parts: Parts,
}

impl Fusion {
    fn position_of(&self, array: &Array) -> Option<usize> {
        self.inputs.iter().position(|input| input.is_same_view(array))
    }

    fn input(&mut self, array: &Array) -> NodeId {
        let index = self.position_of(array).unwrap_or_else(|| {
            self.inputs.push(array.clone());
            self.inputs.len() - 1
        });
        self.expr.input(index, array.dtype())
    }

    fn fits(&self, lazy: &LazyArray, view: &Array, (nodes_to_come, inputs_to_come): (usize, usize)) -> bool {
        let new_inputs = lazy.inputs.iter().filter(|input| self.position_of(&input.view.lock()).is_none()).count();
        view.shape() == &lazy.map.shape[..]
            && view.is_contiguous()
            && !lazy.was_computed
            && !lazy.is_stale()
            && lazy.fusions < MOST_FUSIONS
            && self.expr.nodes().len() + lazy.map.expr.nodes().len() + nodes_to_come <= MOST_NODES
            && self.parts.0.len() + lazy.parts.0.len() < MOST_NODES
            && self.inputs.len() + new_inputs + inputs_to_come <= MOST_INPUTS
    }

    fn graft(&mut self, lazy: &mut LazyArray, view: &Array) -> NodeId {
        lazy.fusions += 1;
        for part in lazy.parts.0.iter().chain([&(Arc::downgrade(&view.storage), lazy.operation)]) {
            if !self.parts.0.iter().any(|other| other.0.ptr_eq(&part.0)) {
                self.parts.0.push(part.clone());
            }
        }
        let nodes: SmallVec<[NodeId; MOST_INPUTS]> = lazy.inputs.iter().map(|it| self.input(&it.view.lock())).collect();
        self.expr.graft(&lazy.map.expr, lazy.map.expr.root(), |_, index| nodes[index])
    }
}

impl Parts {
    /// For when the kernel that computes them has been launched.
    #[inline]
    pub fn commit(&self) {
        if !self.0.is_empty() {
            self.release(&lock(), true);
        }
    }

    /// They leave the backlog and give up their pins, once what fused them has been accepted.
    pub(super) fn release(&self, _: &Registry, are_computed: bool) {
        for storage in self.0.iter().filter_map(|(storage, _)| storage.upgrade()) {
            storage.with_lazy(|lazy| {
                lazy.was_computed |= are_computed;
                lazy.pending.take().inspect(|_| storage.unreserve())
            });
        }
    }

    /// The name of the kernel that ends in `operation`, for a profile.
    pub fn name_with(&self, operation: &'static str) -> String {
        let names: Vec<_> = self.0.iter().map(|part| part.1).chain([operation]).collect();
        if self.0.is_empty() { operation.into() } else { format!("fused({})", names.join(" ")) }
    }
}
