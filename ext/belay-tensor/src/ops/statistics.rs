//! The reductions that take several passes, and those that pass over NaN.

use belay_core::{DType, Layout, NodeId, Op, Reduction, Result, bail};

use super::reduce::{self, Axes};
use crate::formula::Formula;
use crate::{Array, Call};

/// The values that a statistic is taken over.
pub struct Sample<'a> {
    array: &'a Array,
    axes: &'a Axes,
    /// The result's dtype.
    dtype: DType,
    skips_nan: bool,
}

impl<'a> Sample<'a> {
    pub fn new(array: &'a Array, axes: &'a Axes, dtype: Option<DType>, skips_nan: bool) -> Result<Self> {
        let dtype = dtype.unwrap_or(reduce::mean_dtype(array.dtype()));
        if !dtype.is_float() {
            bail!(DType, "a mean or variance needs a float dtype, not {dtype}");
        }
        Ok(Self { array, axes, dtype, skips_nan })
    }

    pub fn mean(&self, call: &Call) -> Result<Array> {
        self.average(call, self.axes, Formula::of(self.array, self.dtype.widened()), 0.0, self.dtype)
    }

    pub fn variance(&self, call: &Call, ddof: f64) -> Result<Array> {
        self.average(call, self.axes, self.squared_deviations(call)?, ddof, self.dtype)
    }

    pub fn deviation(&self, call: &Call, ddof: f64) -> Result<Array> {
        let variance = self.average(call, self.axes, self.squared_deviations(call)?, ddof, self.dtype.widened())?;
        let (mut formula, variance) = Formula::of(&variance, variance.dtype());
        let root = formula.power_of(call, variance, 0.5);
        let root = formula.expr.cast(root, self.dtype);
        formula.evaluate(call, root, None)
    }

    /// Measured from the mean, found in a pass of its own, so that a large offset costs no accuracy.
    fn squared_deviations(&self, call: &Call) -> Result<(Formula, NodeId)> {
        let wide = self.dtype.widened();
        let mean = self.average(call, &self.axes.keeping_dims(), Formula::of(self.array, wide), 0.0, wide)?;
        let (mut formula, value) = Formula::of(self.array, wide);
        let mean = formula.array(&mean, wide)?;
        let deviation = formula.apply(Op::Subtract, [value, mean]);
        let squared = formula.apply(Op::Square, [deviation]);
        Ok((formula, squared))
    }

    /// The sum of the terms that count, over their number less `ddof`.
    fn average(&self, call: &Call, axes: &Axes, terms: (Formula, NodeId), ddof: f64, dtype: DType) -> Result<Array> {
        if !self.skips_nan || !self.array.dtype().is_float() {
            let freedom = axes.count() as f64 - ddof;
            // With no freedom left, NumPy's `var` divides by 0 and its `nanvar` gives NaN.
            let divisor = if self.skips_nan && freedom <= 0.0 { f64::NAN } else { freedom.max(0.0) };
            return axes.fold_and_divide(call, Reduction::Sum, terms, dtype, Some(divisor));
        }
        let sum = axes.fold(call, Reduction::Sum, instead_of_nan(self.array, terms, 0.0), dtype.widened())?;
        let (mut formula, sum) = Formula::of(&sum, DType::F64);
        let count = formula.array(&count_numbers(call, self.array, axes)?, DType::F64)?;
        let [ddof, nan] = [ddof, f64::NAN].map(|value| formula.float(value, DType::F64));
        let (has_freedom, divisor) =
            (formula.apply(Op::Greater, [count, ddof]), formula.apply(Op::Subtract, [count, ddof]));
        let quotient = formula.apply(Op::Divide, [sum, divisor]);
        let root = formula.expr.select(has_freedom, quotient, nan);
        let root = formula.expr.cast(root, dtype);
        formula.evaluate(call, root, None)
    }
}

/// The terms, with `neutral` wherever `array` holds NaN.
fn instead_of_nan(array: &Array, (mut formula, term): (Formula, NodeId), neutral: f64) -> (Formula, NodeId) {
    let (value, neutral) = (formula.input(array), formula.float(neutral, formula.expr.dtype_of(term)));
    let is_nan = formula.apply(Op::IsNan, [value]);
    let root = formula.expr.select(is_nan, neutral, term);
    (formula, root)
}

fn count_numbers(call: &Call, array: &Array, axes: &Axes) -> Result<Array> {
    let (mut formula, value) = Formula::of(array, array.dtype());
    let is_number = formula.apply(Op::Equal, [value, value]);
    let root = formula.expr.cast(is_number, DType::I64);
    axes.fold(call, Reduction::Sum, (formula, root), DType::I64)
}

pub fn nansum(call: &Call, array: &Array, axes: &Axes, dtype: Option<DType>) -> Result<Array> {
    let dtype = dtype.unwrap_or(reduce::total_dtype(array.dtype()));
    if !dtype.is_float() {
        // A cast to an integer dtype makes NaN 0 by itself.
        return reduce::total(call, Reduction::Sum, array, axes, Some(dtype));
    }
    axes.fold(call, Reduction::Sum, instead_of_nan(array, Formula::of(array, dtype), 0.0), dtype)
}

/// `nanmin` or `nanmax`: NaN only where there is nothing else.
pub fn nan_extreme(call: &Call, reduction: Reduction, array: &Array, axes: &Axes) -> Result<Array> {
    let dtype = array.dtype();
    if !dtype.is_float() {
        return reduce::extreme(call, reduction, array, axes);
    }
    axes.check_not_empty()?;
    let neutral = if reduction == Reduction::Min { f64::INFINITY } else { f64::NEG_INFINITY };
    let extreme = axes.fold(call, reduction, instead_of_nan(array, Formula::of(array, dtype), neutral), dtype)?;
    let (mut formula, extreme) = Formula::of(&extreme, dtype);
    let root = if call.is_recording() {
        // At `neutral` the NaNs' stand-ins tie, and would take shares of the gradient. The mean is the same value there.
        let mean = formula.array(&Sample::new(array, axes, Some(dtype), true)?.mean(call)?, dtype)?;
        let neutral = formula.float(neutral, dtype);
        let is_neutral = formula.apply(Op::Equal, [extreme, neutral]);
        formula.expr.select(is_neutral, mean, extreme)
    } else {
        let (has_numbers, nan) =
            (formula.array(&count_numbers(call, array, axes)?, DType::Bool)?, formula.float(f64::NAN, dtype));
        formula.expr.select(has_numbers, extreme, nan)
    };
    formula.evaluate(call, root, None)
}

pub fn logsumexp(call: &Call, array: &Array, axes: &Axes) -> Result<Array> {
    let dtype = array.dtype().to_float();
    let wide = dtype.widened();
    // Shifting by the maximum keeps `exp` in range. An infinite one is left in, to give the right infinity.
    let mut shift = Formula::of_shape(&axes.keeping_dims().result_shape());
    let mut root = shift.float(0.0, wide);
    if axes.count() > 0 {
        let greatest = call.unrecorded(|| reduce::extreme(call, Reduction::Max, array, &axes.keeping_dims()))?;
        let greatest = shift.array(&greatest, wide)?;
        let is_finite = shift.apply(Op::IsFinite, [greatest]);
        root = shift.expr.select(is_finite, greatest, root);
    }
    let shift = shift.evaluate(call, root, None)?;

    let (mut terms, value) = Formula::of(array, wide);
    let operands = [value, terms.array(&shift, wide)?];
    let shifted = terms.apply(Op::Subtract, operands);
    let term = terms.apply(Op::Exp, [shifted]);
    let sum = axes.fold(call, Reduction::Sum, (terms, term), wide)?;

    let (mut formula, total) = Formula::of(&sum, wide);
    let operands = [formula.apply(Op::Log, [total]), formula.input(&shift.viewed(Layout::contiguous(sum.shape())))];
    let root = formula.apply(Op::Add, operands);
    let root = formula.expr.cast(root, dtype);
    formula.evaluate(call, root, None)
}
