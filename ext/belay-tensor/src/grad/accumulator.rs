//! Adding up a node's gradient from those of its views. Each method changes nothing unless it succeeds.
//! Sums of 16-bit floats are kept wide, and rounded once.

use std::cmp::Reverse;

use belay_core::{Layout, Op, Reduction, Region, Result, Shape};

use crate::fused::FusedExpr;
use crate::ops::elementwise;
use crate::ops::reduce::Axes;
use crate::tape::Node;
use crate::{Array, Call, Operand};

#[derive(Default)]
pub struct Accumulator {
    /// From the views that have each of the node's elements once, in its shape. Others may be using it.
    whole: Option<Array>,
    /// From the other views, laid out as the storage is from the node's first element to its last.
    pub parts: Option<Array>,
}

impl Accumulator {
    /// `gradient` has the view's shape, or one that the view broadcasts to.
    pub fn add(&mut self, call: &Call, node: &Node, view: &Layout, gradient: &Array) -> Result<()> {
        let mut view = view.broadcast_to(gradient.shape())?;
        if view.size() == 0 {
            return Ok(());
        }
        call.move_to(gradient.device());
        let gradient = sum_repeats(call, node, &mut view, gradient)?.to(call, node.device)?;
        call.move_to(node.device);

        let Some(order) = order_in_node(node, &view) else { return self.add_part(call, node, view, &gradient) };
        let in_order = if order.is_sorted() { gradient } else { gradient.permuted(&order) };
        self.whole = Some(plus(call, node, self.whole.as_ref(), in_order.reshaped(call, &node.layout.shape)?)?);
        Ok(())
    }

    fn add_part(&mut self, call: &Call, node: &Node, view: Layout, gradient: &Array) -> Result<()> {
        let parts = self.parts(call, node)?;
        let place = within(node, &view);
        if place.has_distinct_elements() {
            return add_into(call, &parts.viewed(place), gradient);
        }
        let span = Region::of(&place).bounds();
        let sums = zeros(call, node, &[span.len()])?;
        add_overlapping(call, &sums.viewed(Layout { offset: place.offset - span.start, ..place }), gradient)?;
        add_into(call, &parts.sliced(0, span.start, span.len()), &sums)
    }

    fn parts(&mut self, call: &Call, node: &Node) -> Result<Array> {
        if self.parts.is_none() {
            self.parts = Some(zeros(call, node, &[Region::of(&node.layout).bounds().len()])?);
        }
        Ok(self.parts.clone().expect("they were just made"))
    }

    /// The sum, in the node's shape.
    pub fn total(&self, call: &Call, node: &Node) -> Result<Array> {
        let total = match (&self.parts, &self.whole) {
            (Some(parts), whole) => plus(call, node, whole.as_ref(), parts.viewed(within(node, &node.layout)))?,
            (None, Some(whole)) => whole.clone(),
            (None, None) => zeros(call, node, &[])?.broadcast(&node.layout.shape)?,
        };
        total.cast(call, node.dtype)
    }

    /// The sum, laid out as `parts` is, in an array that nobody else uses.
    pub fn total_in_parts(&mut self, call: &Call, node: &Node) -> Result<Array> {
        if let Some(whole) = self.whole.clone() {
            self.add_part(call, node, node.layout.clone(), &whole)?;
            self.whole = None;
        }
        self.parts(call, node)
    }
}

/// An order of a view's axes in which it has the node's elements in their own order, if there is one.
pub fn order_in_node(node: &Node, view: &Layout) -> Option<Shape> {
    let is_all_of_node = |view: &Layout| *view == node.layout || view.collapsed() == node.layout.collapsed();
    let mut order: Shape = (0..view.ndim()).collect();
    if !is_all_of_node(view) {
        order.sort_by_key(|&axis| Reverse(view.strides[axis]));
        return is_all_of_node(&view.permuted(&order)).then_some(order);
    }
    Some(order)
}

fn within(node: &Node, view: &Layout) -> Layout {
    Layout { offset: view.offset - Region::of(&node.layout).bounds().start, ..view.clone() }
}

/// Sums over the axes on which the view is broadcast.
fn sum_repeats(call: &Call, node: &Node, view: &mut Layout, gradient: &Array) -> Result<Array> {
    let repeats = view.axes().enumerate().filter(|(_, (length, stride))| *length > 1 && *stride == 0);
    let repeats: Vec<_> = repeats.map(|(axis, _)| axis as i64).collect();
    if repeats.is_empty() {
        return Ok(gradient.clone());
    }
    repeats.iter().for_each(|&axis| view.shape[axis as usize] = 1);
    let terms = FusedExpr::of(gradient, gradient.dtype().promote(node.dtype));
    Axes::new(gradient, Some(&repeats), true)?.reduce(call, Reduction::Sum, terms, node.dtype.widened())
}

fn zeros(call: &Call, node: &Node, shape: &[usize]) -> Result<Array> {
    super::terms::full(call, shape, 0, node.dtype.widened())
}

fn plus(call: &Call, node: &Node, sum: Option<&Array>, term: Array) -> Result<Array> {
    let Some(sum) = sum else { return Ok(term) };
    FusedExpr::over(node.dtype.widened(), [sum, &term], |[sum, term]| sum + term)?.evaluate(call, None)
}

fn add_into(call: &Call, sum: &Array, term: &Array) -> Result<()> {
    elementwise::apply(call, Op::Add, &[sum.clone(), term.clone()].map(Operand::Array), Some(sum)).map(drop)
}

/// Adds to a view whose positions share elements, in as few slices as it can that each have distinct ones.
fn add_overlapping(call: &Call, sum: &Array, term: &Array) -> Result<()> {
    if sum.layout.has_distinct_elements() {
        return add_into(call, sum, term);
    }
    let cost = |&axis: &usize| (!sum.layout.sliced(axis, 0, 1, 1).has_distinct_elements(), sum.shape()[axis]);
    let axis = (0..sum.ndim()).filter(|&axis| sum.shape()[axis] > 1).min_by_key(cost).expect("one axis overlaps");
    (0..sum.shape()[axis]).try_for_each(|at| add_overlapping(call, &sum.sliced(axis, at, 1), &term.sliced(axis, at, 1)))
}
