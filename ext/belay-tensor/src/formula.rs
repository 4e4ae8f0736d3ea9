//! An expression together with the arrays that it reads: the form that every elementwise op and reduction takes.

use std::sync::Arc;

use belay_core::{DType, Device, Expr, NodeId, Number, Op, Reduction, Result, Shape, bail, broadcast_shapes};

use crate::autograd::{self, rules};
use crate::fusion::{self, Part};
use crate::kernels::{Map, Reduce};
use crate::launch::{INLINE_COST, Inputs, Launch, Reach};
use crate::{Array, Call, Operand};

#[derive(Clone, Default)]
pub struct Formula {
    pub expr: Expr,
    pub inputs: Inputs,
    /// What the inputs broadcast to.
    pub shape: Shape,
    pub parts: Vec<Part>,
}

/// A reduction over some axes of a formula.
pub struct Fold {
    pub reduction: Reduction,
    /// The order in which to walk the axes. It keeps the kept axes in their order.
    pub order: Shape,
    pub reduced: smallvec::SmallVec<[bool; 8]>,
    pub divisor: Option<f64>,
    pub dtype: DType,
}

impl Formula {
    pub fn of_shape(shape: &[usize]) -> Self {
        Self { shape: shape.into(), ..Self::default() }
    }

    /// The elements of one array, cast to `dtype`.
    pub fn of(array: &Array, dtype: DType) -> (Self, NodeId) {
        let mut formula = Self::of_shape(array.shape());
        let node = formula.input(array);
        let node = formula.expr.cast(node, dtype);
        (formula, node)
    }

    /// Reads an array that already fits the shape.
    pub fn input(&mut self, array: &Array) -> NodeId {
        // An array and its detached twin get different gradients.
        let lineage = |array: &Array| array.lineage.as_ref().map(Arc::as_ptr);
        let is_same = |input: &Array| input.is_same_view(array) && lineage(input) == lineage(array);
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

    pub fn number(&mut self, number: Number, dtype: DType) -> Result<NodeId> {
        Ok(self.expr.constant(number.to_word(dtype)?, dtype))
    }

    /// A constant of a float dtype.
    pub fn float(&mut self, value: f64, dtype: DType) -> NodeId {
        let wide = self.expr.constant(value.to_bits(), DType::F64);
        self.expr.cast(wide, dtype)
    }

    pub fn operand(&mut self, operand: &Operand, dtype: DType) -> Result<NodeId> {
        match operand {
            Operand::Array(array) => self.array(array, dtype),
            Operand::Number(number) => self.number(*number, dtype),
            Operand::Literal(literal) => self.array(&literal.to_argument(dtype)?, dtype),
        }
    }

    pub fn apply<const N: usize>(&mut self, op: Op, operands: [NodeId; N]) -> NodeId {
        self.expr.apply(op, &operands)
    }

    /// A power of a base that is never negative, for a statistic whose gradient is taken to be 0 where that is 0.
    pub fn power_of(&mut self, call: &Call, base: NodeId, power: f64) -> NodeId {
        let dtype = self.expr.dtype_of(base);
        let raised = if power == 0.5 {
            self.apply(Op::Sqrt, [base])
        } else {
            let power = self.float(power, dtype);
            self.apply(Op::Pow, [base, power])
        };
        if !call.is_recording() {
            return raised;
        }
        let [zero, at_zero] = [0.0, 0_f64.powf(power)].map(|value| self.float(value, dtype));
        let is_zero = self.apply(Op::Equal, [base, zero]);
        self.expr.select(is_zero, at_zero, raised)
    }

    /// The values of `root`: in a new array, or in `out`, to which they must cast as `same_kind` allows.
    pub fn evaluate(self, call: &Call, root: NodeId, out: Option<&Array>) -> Result<Array> {
        let Some(out) = out else { return self.create(call, root, call.device()) };
        check_same_kind(self.expr.dtype_of(root), out)?;
        if broadcast_shapes(&self.shape, out.shape()).ok().as_deref() != Some(out.shape()) {
            bail!(Shape, "a result of shape {:?} does not fit an output of shape {:?}", self.shape, out.shape());
        }
        self.store(call, root, out).map(|()| out.clone())
    }

    pub fn create(mut self, call: &Call, root: NodeId, device: Device) -> Result<Array> {
        if call.is_recording() {
            return rules::formula::create(call, self, root, device);
        }
        let output = Array::unwritten(&self.shape, self.expr.dtype_of(root), device)?;
        self.finish(call, root, device)?;
        if self.cost(Some(&output)) > INLINE_COST && fusion::can_defer(&self, &output) {
            fusion::defer(call, self, &output)?;
        } else {
            self.launch(call, &output, Reach::Whole)?;
        }
        Ok(output)
    }

    /// Writes the values of `root`, cast and broadcast, over `destination`, which the inputs may overlap. The shape
    /// must broadcast to the destination's.
    pub fn store(mut self, call: &Call, root: NodeId, destination: &Array) -> Result<()> {
        if call.is_recording() {
            return rules::formula::store(call, self, root, destination);
        }
        if self.expr.can_fail() && destination.storage.keeps_values() {
            // Bad data is found only as the kernel writes.
            let values = self.create(call, root, destination.device())?;
            let (formula, root) = Self::of(&values, values.dtype());
            return formula.store(call, root, destination);
        }
        if fusion::can_swap_out(destination) {
            autograd::before_write(call, &destination.storage)?;
            fusion::force(call, &destination.storage)?;
        } else {
            // First, so that recipes absorbed below read the copy that this makes, and need no other.
            fusion::preserve(call, &destination.storage, || destination.region())?;
        }
        let root = self.expr.cast(root, destination.dtype());
        self.shape = destination.shape().into();
        self.finish(call, root, destination.device())?;
        self.inputs.iter().try_for_each(|input| fusion::force(call, &input.storage))?;
        let old_values = fusion::swap_out(call, destination)?;
        for input in self.inputs.iter_mut().filter(|input| input.shares_storage(destination)) {
            match &old_values {
                Some(storage) => input.storage = storage.clone(),
                None if input.may_overlap(destination) && !input.is_same_view(destination) => {
                    *input = input.copy(call)?
                }
                None => {}
            }
        }
        let (launch, kernel) = self.into_launch(destination, Reach::Whole);
        Launch { old_values: old_values.map(Array::whole), ..launch }.run(call, kernel)
    }

    /// Computes the last node into an output of the formula's shape.
    pub fn launch(self, call: &Call, output: &Array, reach: Reach) -> Result<()> {
        let (launch, kernel) = self.into_launch(output, reach);
        launch.run(call, kernel)
    }

    pub fn into_launch(mut self, output: &Array, reach: Reach) -> (Launch, Map) {
        self.broadcast_inputs();
        let (cost, expr) = (self.cost(Some(output)), self.expr);
        (Launch { reach, parts: self.parts, ..Launch::new(self.inputs, output, cost) }, Map(expr))
    }

    /// Folds the values of `root` into a new array of the kept axes.
    pub fn fold(mut self, call: &Call, root: NodeId, fold: Fold) -> Result<Array> {
        if call.is_recording() {
            return rules::formula::fold(call, self, root, fold);
        }
        let kept: Shape =
            self.shape.iter().zip(&fold.reduced).filter(|(_, reduced)| !**reduced).map(|(&n, _)| n).collect();
        let output = Array::unwritten(&kept, fold.dtype, call.device())?;
        self.finish(call, root, call.device())?;
        self.broadcast_inputs();
        let cost = self.cost(None).max(output.size() as u64);
        self.inputs.iter_mut().for_each(|input| input.layout = input.layout.permuted(&fold.order));
        let shape: Shape = fold.order.iter().map(|&axis| self.shape[axis]).collect();
        let reduced: smallvec::SmallVec<[bool; 8]> = fold.order.iter().map(|&axis| fold.reduced[axis]).collect();
        let kernel = Reduce { reduction: fold.reduction, divisor: fold.divisor, expr: self.expr, shape, reduced };
        Launch { parts: self.parts, ..Launch::new(self.inputs, &output, cost) }.run(call, kernel)?;
        Ok(output)
    }

    /// Brings its inputs to the device, absorbs what recipes it can, and makes `root` the last node.
    fn finish(&mut self, call: &Call, root: NodeId, device: Device) -> Result<()> {
        for input in &mut self.inputs {
            // A recipe that kept a recording alive could be kept alive by it.
            input.lineage = None;
            input.bring_to(call, device)?;
        }
        let root = fusion::absorb(self, root);
        if !self.expr.is_rooted_at(root) {
            self.expr = self.expr.rooted_at(root);
        }
        Ok(())
    }

    fn broadcast_inputs(&mut self) {
        for input in self.inputs.iter_mut().filter(|input| input.layout.shape != self.shape) {
            input.layout = input.layout.broadcast_to(&self.shape).expect("the shape is what the inputs broadcast to");
        }
    }

    /// A guess at the nanoseconds that one pass takes.
    fn cost(&self, output: Option<&Array>) -> u64 {
        let traffic = |array: &Array| {
            let has_long_runs = || matches!(array.layout.collapsed().axes().next_back(), Some((16.., 0 | 1)));
            if array.is_contiguous() || has_long_runs() { 2 * array.dtype().size() } else { 100 }
        };
        let width = self.expr.nodes().iter().map(|node| node.dtype.size()).max().unwrap_or(1);
        let hundredths = self.expr.weight() * width + self.inputs.iter().chain(output).map(traffic).sum::<usize>();
        (self.shape.iter().product::<usize>() as u64).saturating_mul(hundredths as u64) / 100
    }
}

pub fn check_same_kind(result: DType, out: &Array) -> Result<()> {
    if !result.casts_same_kind(out.dtype()) {
        bail!(DType, "a result of {result} cannot be stored in an array of {}; use astype", out.dtype());
    }
    Ok(())
}
