//! Running an operation in a call that records. The operation itself runs unrecorded.

use std::sync::Arc;

use belay_core::{Layout, Result, bail};

use super::graph::{Edge, Node, Pull, Source};
use crate::launch::{Launch, Reach};
use crate::{Array, Call, fusion};

type Tracked = Vec<(usize, Arc<Node>, Layout)>;

fn tracked<'a>(inputs: impl IntoIterator<Item = &'a Array>) -> Tracked {
    inputs.into_iter().enumerate().filter_map(|(at, input)| Some((at, input.node()?, input.layout.clone()))).collect()
}

fn operation(inputs: Tracked, mut rule: impl FnMut(usize) -> Result<Pull>) -> Result<Source> {
    // No pass can come through, so nothing is saved. Or else a running sum of gradients would keep every one.
    if inputs.iter().any(|(_, node, _)| matches!(*node.source.lock(), Source::Gradient)) {
        return Ok(Source::Gradient);
    }
    let edges = inputs.into_iter().map(|(at, node, layout)| Ok(Edge { node, layout, pull: rule(at)? }));
    edges.collect::<Result<_>>().map(Source::Operation)
}

/// In a call that records, `forward` gives all of a new, contiguous array. `rule` is given that, and in turn the
/// number of each input that needs a gradient.
#[inline]
pub fn record<'a>(
    call: &Call,
    inputs: impl IntoIterator<Item = &'a Array>,
    forward: impl FnOnce() -> Result<Array>,
    mut rule: impl FnMut(usize, &Array) -> Result<Pull>,
) -> Result<Array> {
    if !call.is_recording() {
        return forward();
    }
    call.unrecorded(|| {
        let (inputs, result) = (tracked(inputs), forward()?);
        if inputs.is_empty() || !result.dtype().is_float() {
            return Ok(result);
        }
        assert!(result.is_whole());
        let result = result.detached();
        result.set_node(Some(Node::of(&result, operation(inputs, |at| rule(at, &result))?)));
        Ok(result)
    })
}

/// `write` gives new values to every element of `destination`, which is among the inputs if they depend on the old.
pub fn record_write<'a>(
    call: &Call,
    destination: &Array,
    inputs: impl IntoIterator<Item = &'a Array>,
    write: impl FnOnce() -> Result<()>,
    rule: impl FnMut(usize) -> Result<Pull>,
) -> Result<()> {
    if !call.is_recording() {
        return write();
    }
    call.unrecorded(|| {
        let inputs = tracked(inputs);
        let is_constant = inputs.is_empty() || !destination.dtype().is_float();
        replace(call, destination, (!is_constant).then(|| operation(inputs, rule)).transpose()?, write)
    })
}

/// For a kernel that has no rule: a gradient that reaches its result is an error.
pub fn record_launch(call: &Call, launch: Launch, run: Box<dyn FnOnce(Launch) -> Result<()> + '_>) -> Result<()> {
    let output = launch.output.clone();
    let mut read = launch.inputs.iter().chain((launch.reach == Reach::Scatters).then_some(&output));
    let is_opaque = output.dtype().is_float() && read.any(Array::is_tracked);
    let source = is_opaque.then(|| Source::Opaque(call.lease().operation()));
    call.unrecorded(|| replace(call, &output, source, || run(launch)))
}

/// With no source, the new values are constant.
fn replace(call: &Call, destination: &Array, source: Option<Source>, write: impl FnOnce() -> Result<()>) -> Result<()> {
    let old = destination.node();
    if old.as_ref().is_some_and(|old| matches!(*old.source.lock(), Source::Leaf(_))) {
        bail!(Gradient, "an array that has attach_grad cannot be changed inside Belay.record; use Belay.pause or dup");
    }
    if old.is_none() && source.is_none() {
        return write();
    }
    let whole = Array::whole(destination.storage.clone());
    // A recorded result that kept its old values would give a loss, and gradients, for a program that was never run.
    let is_live = |old: &Arc<Node>| matches!(*old.source.lock(), Source::Operation(_) | Source::Patch { .. });
    let is_result = destination.lineage.is_some() && old.as_ref().is_some_and(is_live);
    let write = || if is_result { whole.storage.as_result(write) } else { write() };
    // The storage may come to own the new node, so no recipe that the node has saved may go on reading the storage.
    let outcome = fusion::preserve(call, &whole.storage, || whole.region()).and_then(|()| write());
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
    Ok(())
}
