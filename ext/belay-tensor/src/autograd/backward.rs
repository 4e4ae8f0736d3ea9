//! A backward pass. It is made of small steps, any of which can be refused and tried again, as a call can.

use std::collections::HashMap;
use std::sync::Arc;

use belay_core::{Layout, Number, Result, bail};

use super::expiry::{Sweep, unnoticed};
use super::graph::{Edge, Node, Source};
use super::tally::{Tally, is_all_of};
use crate::formula::Formula;
use crate::{Array, Call, Operand};

/// A node that the heads depend on.
struct Visit {
    /// As it was when the pass began, since another thread's pass may spend it meanwhile.
    source: Source,
    edges_in: usize,
    edges_heard: usize,
    tally: Tally,
}

enum Move {
    Seed(Array, Arc<Node>, Operand),
    /// Takes the gradient of a result to one of its inputs.
    Pull(Arc<[Edge]>, usize, Array),
    /// Adds the gradient of a view to its node's.
    Deliver(Arc<Node>, Layout, Array),
    /// Passes on a gradient that is complete.
    Leave(Arc<Node>),
    /// Ends the gradients that have been applied and not replaced.
    Sweep,
}

pub struct Backward {
    /// By the node's address. The pass keeps each node alive until it leaves it.
    visits: HashMap<*const Node, Visit>,
    moves: Vec<Move>,
    retains: bool,
    /// Whether its gradients may go on to be part of a loss.
    is_nested: bool,
    sweep: Sweep,
}

impl Backward {
    /// Each head comes with its gradient. All that can be wrong with the recording is found here.
    pub fn new(heads: Vec<(Array, Operand)>, retains: bool) -> Result<Self> {
        let (mut moves, mut unseen) = (vec![Move::Sweep], Vec::new());
        for (head, seed) in heads {
            let Some(node) = head.node() else {
                bail!(Gradient, "this array was not computed inside Belay.record from one that has attach_grad")
            };
            if Layout::contiguous(seed.shape()).broadcast_to(head.shape()).is_err() {
                bail!(Shape, "a seed of shape {:?} does not fit an array of shape {:?}", seed.shape(), head.shape());
            }
            unseen.push(node.clone());
            moves.push(Move::Seed(head, node, seed));
        }
        let mut visits = HashMap::<_, Visit>::new();
        while let Some(node) = unseen.pop() {
            if let Some(visit) = visits.get_mut(&Arc::as_ptr(&node)) {
                visit.edges_in += 1;
                continue;
            }
            let source = node.source.lock().clone();
            check(&source)?;
            unseen.extend(source.inputs());
            visits.insert(Arc::as_ptr(&node), Visit { source, edges_in: 1, edges_heard: 0, tally: Tally::default() });
        }
        Ok(Self { visits, moves, retains, is_nested: retains, sweep: Sweep::default() })
    }

    /// Returns whether there is more to do.
    pub fn step(&mut self, call: &Call) -> Result<bool> {
        if let Some(next) = self.moves.pop() {
            self.is_nested |= call.is_recording();
            let outcome = unnoticed(|| call.unrecorded(|| self.make(call, &next)));
            outcome.inspect_err(|_| self.moves.push(next))?;
        }
        Ok(!self.moves.is_empty())
    }

    /// Changes nothing until all that can fail has succeeded.
    fn make(&mut self, call: &Call, next: &Move) -> Result<()> {
        match next {
            Move::Seed(head, node, seed) => {
                call.move_to(head.device());
                // The head is an input, so that its failure becomes the gradients'.
                let (mut formula, _) = Formula::of(head, head.dtype());
                let root = formula.operand(seed, head.dtype())?;
                let gradient = formula.evaluate(call, root, None)?;
                self.moves.push(Move::Deliver(node.clone(), head.layout.clone(), gradient));
            }
            Move::Pull(edges, at, gradient) => {
                let edge = &edges[*at];
                call.move_to(gradient.device());
                let gradient = (edge.pull)(call, gradient, self.sole_target(edge).as_ref())?;
                self.moves.push(Move::Deliver(edge.node.clone(), edge.layout.clone(), gradient));
            }
            Move::Deliver(node, view, gradient) => {
                self.visit(node).tally.add(call, node, view, gradient)?;
                self.hear(node);
            }
            Move::Leave(node) => {
                call.move_to(node.device);
                self.leave(call, node)?;
                let source = self.visits.remove(&Arc::as_ptr(node)).map(|visit| visit.source);
                if !self.retains && !matches!(source, Some(Source::Leaf(_))) {
                    *node.source.lock() = Source::Spent;
                }
            }
            Move::Sweep => self.sweep.finish(call)?,
        }
        Ok(())
    }

    fn leave(&mut self, call: &Call, node: &Arc<Node>) -> Result<()> {
        let Visit { source, tally, .. } = self.visit(node);
        match source.clone() {
            Source::Leaf(Some(target)) => {
                let gradient = tally.total(call, node)?;
                target.receive(call, gradient, self.is_nested)?;
                self.sweep.note_delivered(&target);
            }
            Source::Operation(edges) => {
                let gradient = tally.total(call, node)?;
                self.moves.extend((0..edges.len()).map(|at| Move::Pull(edges.clone(), at, gradient.clone())));
            }
            Source::Patch { old, place, values } => {
                let all = tally.total_in_parts(call, node)?;
                let written = all.viewed(place);
                let taken = values.map(|values| Ok((values, written.copy(call)?))).transpose()?;
                if old.is_some() {
                    written.assign(call, &Operand::Number(Number::Int(0)))?;
                }
                self.moves.extend(taken.map(|(values, it)| Move::Deliver(values, it.layout.clone(), it)));
                old.inspect(|old| self.hand_down(old, all));
            }
            _ => {}
        }
        Ok(())
    }

    /// The array itself goes on if it can, so that each of many small writes costs only its own size.
    fn hand_down(&mut self, node: &Arc<Node>, all: Array) {
        match &mut self.visit(node).tally.parts {
            Some(_) => self.moves.push(Move::Deliver(node.clone(), all.layout.clone(), all)),
            none => {
                *none = Some(all);
                self.hear(node);
            }
        }
    }

    fn hear(&mut self, node: &Arc<Node>) {
        let visit = self.visit(node);
        visit.edges_heard += 1;
        if visit.edges_heard == visit.edges_in {
            self.moves.push(Move::Leave(node.clone()));
        }
    }

    fn visit(&mut self, node: &Arc<Node>) -> &mut Visit {
        self.visits.get_mut(&Arc::as_ptr(node)).expect("a node is left after its last edge")
    }

    /// A leaf's own gradient in the edge's shape, if this edge is all that goes into it.
    fn sole_target(&mut self, edge: &Edge) -> Option<Array> {
        match self.visit(&edge.node) {
            Visit { source: Source::Leaf(Some(target)), edges_in: 1, .. }
                if !target.adds && edge.layout.size() > 0 && is_all_of(&edge.node, &edge.layout) =>
            {
                Some(target.gradient.viewed(target.gradient.layout.reshaped(&edge.layout.shape)?))
            }
            _ => None,
        }
    }
}

fn check(source: &Source) -> Result<()> {
    match source {
        Source::Opaque(name) => bail!(Gradient, "{name} has no gradient; detach its arguments or its result"),
        Source::Gradient => bail!(
            Gradient,
            "this depends on a gradient from a backward inside Belay.record or with retain: true, and there are no \
             second derivatives; to use that gradient as a constant, detach it"
        ),
        Source::Overwritten => bail!(
            Gradient,
            "an array that was computed inside Belay.record was then changed in place without being recorded; \
             change a dup of it, or use its detach"
        ),
        Source::Spent => bail!(
            Gradient,
            "backward has already been through these operations, or was stopped among them, and freed their values; \
             record them again, pass retain: true to the first call, or detach what you carry over from it"
        ),
        _ => Ok(()),
    }
}
