//! Adding a primitive to the tape as it runs.

use std::sync::Arc;

use belay_core::{Layout, Result, bail};

use super::{Edge, Node, Operation, Source};
use crate::copy_on_write::{Entries, preserve};
use crate::primitive::{Inputs, Outputs, Primitive};
use crate::{Array, Call};

/// `execute` gives new, contiguous results. Or it writes all of `out`, or of the array that the primitive updates.
pub fn record(
    call: &Call,
    primitive: Primitive,
    inputs: Inputs,
    out: Option<&Array>,
    execute: impl FnOnce(Primitive, Inputs) -> Result<Outputs>,
) -> Result<Outputs> {
    let edges = Edge::all_of(&inputs);
    if let Some(destination) = out.or(inputs[..primitive.updated()].first()).cloned() {
        let is_constant = edges.is_empty() || !destination.dtype().is_inexact();
        let source = (!is_constant).then(|| Operation::record(call, primitive.clone(), (&inputs, None), edges));
        return replace(call, &destination, source.transpose()?, || execute(primitive, inputs));
    }
    if edges.is_empty() {
        return execute(primitive, inputs);
    }
    let mut results = execute(primitive.clone(), inputs.clone())?;
    if results[0].dtype().is_inexact() {
        let source = Operation::record(call, primitive, (&inputs, Some(&results[0])), edges)?;
        for result in &mut results {
            result.detach();
            result.set_node(Some(Node::of(result, source.clone())));
        }
    }
    Ok(results)
}

/// For a write that is no primitive: a gradient that reaches `output` is an error.
pub fn record_opaque(
    call: &Call,
    input: Option<&Array>,
    output: &Array,
    write: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let is_opaque = output.dtype().is_inexact() && input.is_some_and(Array::is_tracked);
    replace(call, output, is_opaque.then(|| Source::Opaque(call.name())), write)
}

/// With no source, the new values are constant.
fn replace<T>(
    call: &Call,
    destination: &Array,
    source: Option<Source>,
    write: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let old = destination.node();
    if old.as_ref().is_some_and(|old| matches!(*old.source.lock(), Source::Leaf(_))) {
        bail!(Gradient, "an array that has attach_grad cannot be changed inside Belay.record; use Belay.pause or dup");
    }
    if old.is_none() && source.is_none() {
        return write();
    }
    let whole = Array::whole(destination.storage.clone());
    old.is_none().then(|| whole.change_epoch());
    // A recorded result that kept its old values would give a loss, and gradients, for a program that was never run.
    let is_live = |old: &Arc<Node>| matches!(*old.source.lock(), Source::Operation(_) | Source::Patch { .. });
    let is_result = destination.grad_fn.is_some() && old.as_ref().is_some_and(is_live);
    let write = || if is_result { whole.storage.as_result(write) } else { write() };
    // The storage may come to own the new node, so nothing that the node has saved may go on reading the storage.
    // A traced write sees to that itself.
    let preserved = (!call.is_traced()).then(|| preserve(call, &whole.storage, || (whole.region(), Entries::None)));
    let outcome = preserved.transpose().and_then(|_| write());
    if outcome.is_err() {
        destination.set_node(old);
        return outcome;
    }
    let values =
        source.map(|source| Node::new(Layout::contiguous(destination.shape()), whole.dtype(), whole.device(), source));
    if destination.is_whole() {
        destination.set_node(values);
    } else {
        let old = old.filter(|_| destination.size() < whole.size());
        destination.set_node(Some(Node::of(&whole, Source::Patch { old, place: destination.layout.clone(), values })));
    }
    outcome
}
