//! Building the primitive of an elementwise op or a reduction: an expression, and the arrays that it reads.

use std::cell::RefCell;
use std::sync::Arc;

use belay_core::{DType, Device, Expr, NodeId, Result, Shape, Term, bail, broadcast_shapes, copy_of};

use crate::dispatch::{apply_on, only};
use crate::primitive::{Inputs, Map, Primitive};
use crate::{Array, Call, Operand};

#[derive(Clone, Default)]
pub struct FusedExpr {
    pub expr: Expr,
    /// The node whose values it stands for.
    pub root: NodeId,
    pub inputs: Inputs,
    /// What the inputs broadcast to.
    pub shape: Shape,
}

impl FusedExpr {
    pub fn of_shape(shape: &[usize]) -> Self {
        Self { shape: copy_of(shape), ..Self::default() }
    }

    /// The elements of one array, cast to `dtype`.
    pub fn of(array: &Array, dtype: DType) -> Self {
        let mut fused = Self::of_shape(array.shape());
        fused.root = fused.input(array);
        fused.cast(dtype)
    }

    /// The row-major position of each element, as an int64.
    pub fn positions(shape: &[usize]) -> Self {
        let mut fused = Self::of_shape(shape);
        fused.root = fused.expr.position();
        fused
    }

    /// An expression over arrays that broadcast together, with their floats and complex numbers in `dtype`.
    pub fn over<const N: usize>(
        dtype: DType,
        arrays: [&Array; N],
        build: impl for<'a> FnOnce([Term<'a>; N]) -> Term<'a>,
    ) -> Result<Self> {
        let (mut fused, mut nodes) = (Self::default(), [0; N]);
        for (node, array) in nodes.iter_mut().zip(arrays) {
            *node = fused.array(array, if array.dtype().is_inexact() { dtype } else { array.dtype() })?;
        }
        Ok(fused.build(nodes, build))
    }

    /// Makes the root from some of its nodes.
    pub fn build<const N: usize>(
        self,
        nodes: [NodeId; N],
        build: impl for<'a> FnOnce([Term<'a>; N]) -> Term<'a>,
    ) -> Self {
        let expr = RefCell::new(self.expr);
        let root = build(nodes.map(|node| Term::new(&expr, node))).node;
        Self { expr: expr.into_inner(), root, ..self }
    }

    pub fn map(self, build: impl for<'a> FnOnce(Term<'a>) -> Term<'a>) -> Self {
        let root = self.root;
        self.build([root], |[it]| build(it))
    }

    /// As `map`, with the elements of one more array, in their own dtype.
    pub fn zip(mut self, array: &Array, build: impl for<'a> FnOnce(Term<'a>, Term<'a>) -> Term<'a>) -> Result<Self> {
        let nodes = [self.root, self.array(array, array.dtype())?];
        Ok(self.build(nodes, |[it, other]| build(it, other)))
    }

    pub fn cast(mut self, dtype: DType) -> Self {
        self.root = self.expr.cast(self.root, dtype);
        self
    }

    pub fn dtype(&self) -> DType {
        self.expr.dtype_of(self.root)
    }

    /// Reads an array that already fits the shape.
    pub fn input(&mut self, array: &Array) -> NodeId {
        // An array and its detached twin get different gradients.
        let grad_fn = |array: &Array| array.grad_fn.as_ref().map(|it| Arc::as_ptr(it).cast::<()>());
        let is_same =
            |input: &Array| input.is_same_view(array) && grad_fn(input) == grad_fn(array) && input.tag == array.tag;
        let index = self.inputs.iter().position(is_same).unwrap_or_else(|| {
            self.inputs.push(array.clone());
            self.inputs.len() - 1
        });
        self.expr.input(index, array.dtype())
    }

    pub fn array(&mut self, array: &Array, dtype: DType) -> Result<NodeId> {
        self.shape = broadcast_shapes(&self.shape, array.shape())?;
        let node = self.input(array);
        Ok(self.expr.cast(node, dtype))
    }

    /// One operand's values, in `dtype`.
    pub fn with_operand(mut self, operand: &Operand, dtype: DType) -> Result<Self> {
        self.root = self.operand(operand, dtype)?;
        Ok(self)
    }

    pub fn operand(&mut self, operand: &Operand, dtype: DType) -> Result<NodeId> {
        match operand {
            Operand::Array(array) => self.array(array, dtype),
            Operand::Number(number) => Ok(self.expr.constant(number.to_word(dtype)?, dtype)),
            Operand::Literal(literal) => self.array(&literal.to_argument(dtype)?, dtype),
        }
    }

    /// A power of values that are never negative, for a statistic whose gradient is taken to be 0 where they are 0.
    pub fn power(self, call: &Call, power: f64) -> Self {
        self.map(|base| {
            let raised = if power == 0.5 { base.sqrt() } else { base.pow(power) };
            if call.is_recording() { raised.unless(base.eq(0.0), 0_f64.powf(power)) } else { raised }
        })
    }

    /// Its values: in a new array, or in `out`, to which they must cast as `same_kind` allows.
    #[inline]
    pub fn evaluate(self, call: &Call, out: Option<&Array>) -> Result<Array> {
        let Some(out) = out else { return self.create(call, call.device()) };
        check_same_kind(self.dtype(), out)?;
        if broadcast_shapes(&self.shape, out.shape()).ok().as_deref() != Some(out.shape()) {
            bail!(Shape, "a result of shape {:?} does not fit an output of shape {:?}", self.shape, out.shape());
        }
        self.store(call, out).map(|()| out.clone())
    }

    #[inline]
    pub fn create(self, call: &Call, device: Device) -> Result<Array> {
        self.apply(call, device, Primitive::Map, None)
    }

    /// Writes its values, cast and broadcast, over `destination`, which the inputs may overlap.
    pub fn store(mut self, call: &Call, destination: &Array) -> Result<()> {
        if self.expr.can_fail() && destination.storage.keeps_values() {
            // Bad data is found only as the kernel writes.
            let values = self.create(call, destination.device())?;
            self = Self::of(&values, values.dtype());
        }
        self.shape = destination.shape().into();
        self.cast(destination.dtype()).apply(call, destination.device(), Primitive::Map, Some(destination)).map(drop)
    }

    #[inline]
    pub fn apply(
        self,
        call: &Call,
        device: Device,
        primitive: impl FnOnce(Map) -> Primitive,
        out: Option<&Array>,
    ) -> Result<Array> {
        let map = Map { expr: self.expr.into_rooted_at(self.root), shape: self.shape };
        apply_on(call, device, primitive(map), self.inputs, out).map(only)
    }
}

pub fn check_same_kind(result: DType, out: &Array) -> Result<()> {
    if !result.casts_same_kind(out.dtype()) {
        let remedy = if result.is_complex() { "take real or abs first" } else { "use astype" };
        bail!(DType, "a result of {result} cannot be stored in an array of {}; {remedy}", out.dtype());
    }
    Ok(())
}
