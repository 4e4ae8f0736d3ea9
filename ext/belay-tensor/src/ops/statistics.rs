//! The reductions that take several passes, and those that pass over NaN.

use belay_core::{DType, Layout, Number, Reduction, Result, bail};

use super::complex;
use super::recent_means::{self, Recipe};
use super::reduce::{self, Axes};
use crate::fused::FusedExpr;
use crate::{Array, Call, Operand};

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
        if !dtype.is_inexact() {
            bail!(DType, "a mean or variance needs a float or complex dtype, not {dtype}");
        }
        Ok(Self { array, axes, dtype, skips_nan })
    }

    pub fn mean(&self, call: &Call) -> Result<Array> {
        let mean = self.average(call, self.axes, FusedExpr::of(self.array, self.dtype.widened()), 0.0, self.dtype)?;
        recent_means::remember(call, self.array, || self.recipe(self.dtype), &mean);
        Ok(mean)
    }

    pub fn variance(&self, call: &Call, ddof: f64) -> Result<Array> {
        self.average(call, self.axes, self.squared_deviations(call)?, ddof, self.dtype.part())
    }

    pub fn deviation(&self, call: &Call, ddof: f64) -> Result<Array> {
        let variance =
            self.average(call, self.axes, self.squared_deviations(call)?, ddof, self.dtype.part().widened())?;
        FusedExpr::of(&variance, variance.dtype()).power(call, 0.5).cast(self.dtype.part()).evaluate(call, None)
    }

    /// Measured from the mean, found in an earlier pass, so that a large offset costs no accuracy.
    fn squared_deviations(&self, call: &Call) -> Result<FusedExpr> {
        let wide = if self.array.dtype().is_complex() { self.dtype.to_complex() } else { self.dtype.widened() };
        let axes = self.axes.keeping_dims();
        let mean = match recent_means::find(call, self.array, || self.recipe(wide), &axes.result_shape()) {
            Some(mean) => mean,
            None => self.average(call, &axes, FusedExpr::of(self.array, wide), 0.0, wide)?,
        };
        FusedExpr::of(self.array, wide).zip(&mean, |x, mean| complex::squared_abs(x - mean))
    }

    fn recipe(&self, dtype: DType) -> Recipe {
        let (layout, reduced) = (self.array.layout.clone(), self.axes.reduced.clone());
        Recipe { layout, reduced, dtype, skips_nan: self.skips_nan }
    }

    /// The sum of the terms that count, over their number less `ddof`.
    fn average(&self, call: &Call, axes: &Axes, terms: FusedExpr, ddof: f64, dtype: DType) -> Result<Array> {
        if !self.skips_nan || !self.array.dtype().is_inexact() {
            let freedom = axes.count() as f64 - ddof;
            // With no freedom left, NumPy's `var` divides by 0 and its `nanvar` gives NaN.
            let divisor = if self.skips_nan && freedom <= 0.0 { f64::NAN } else { freedom.max(0.0) };
            return axes.reduce_and_divide(call, Reduction::Sum, terms, dtype, Some(divisor));
        }
        let sum = axes.reduce(call, Reduction::Sum, instead_of_nan(self.array, terms, 0.0), dtype.widened())?;
        let means = FusedExpr::of(&sum, dtype.promote(DType::F64)).zip(
            &count_numbers(call, self.array, axes)?,
            |sum, count| {
                let count = count.cast(DType::F64);
                sum.constant(f64::NAN).unless(count.gt(ddof), sum / (count - ddof))
            },
        );
        means?.cast(dtype).evaluate(call, None)
    }
}

/// The terms, with `neutral` wherever `array` holds NaN.
fn instead_of_nan(array: &Array, mut terms: FusedExpr, neutral: f64) -> FusedExpr {
    let nodes = [terms.root, terms.input(array)];
    terms.build(nodes, |[term, x]| term.unless(x.is_nan(), neutral))
}

fn count_numbers(call: &Call, array: &Array, axes: &Axes) -> Result<Array> {
    axes.reduce(call, Reduction::Sum, FusedExpr::of(array, array.dtype()).map(|x| x.eq(x).cast(DType::I64)), DType::I64)
}

pub fn nansum(call: &Call, array: &Array, axes: &Axes, dtype: Option<DType>) -> Result<Array> {
    let dtype = dtype.unwrap_or(reduce::total_dtype(array.dtype()));
    if !dtype.is_inexact() {
        // A cast to an integer dtype makes NaN 0 by itself.
        return reduce::total(call, Reduction::Sum, array, axes, Some(dtype));
    }
    axes.reduce(call, Reduction::Sum, instead_of_nan(array, FusedExpr::of(array, dtype), 0.0), dtype)
}

/// `nanmin` or `nanmax`: NaN only where there is nothing else.
pub fn nan_extreme(call: &Call, reduction: Reduction, array: &Array, axes: &Axes) -> Result<Array> {
    let dtype = array.dtype();
    if !dtype.is_float() {
        return reduce::extreme(call, reduction, array, axes);
    }
    axes.check_not_empty()?;
    let neutral = if reduction == Reduction::Min { f64::INFINITY } else { f64::NEG_INFINITY };
    let extreme = axes.reduce(call, reduction, instead_of_nan(array, FusedExpr::of(array, dtype), neutral), dtype)?;
    let extreme = FusedExpr::of(&extreme, dtype);
    let result = if call.is_recording() {
        // At `neutral` the NaNs' stand-ins tie, and would take shares of the gradient. The mean is the same value there.
        extreme.zip(&Sample::new(array, axes, Some(dtype), true)?.mean(call)?, |x, mean| x.unless(x.eq(neutral), mean))
    } else {
        extreme.zip(&count_numbers(call, array, axes)?, |x, count| x.constant(f64::NAN).unless(count, x))
    };
    result?.evaluate(call, None)
}

pub fn logsumexp(call: &Call, array: &Array, axes: &Axes) -> Result<Array> {
    let dtype = array.dtype().to_float();
    let (wide, kept) = (dtype.widened(), axes.keeping_dims());
    // Shifting by the maximum keeps `exp` in range. An infinite one is left in, to give the right infinity.
    let shift = if axes.count() > 0 {
        let greatest = call.unrecorded(|| reduce::extreme(call, Reduction::Max, array, &kept))?;
        FusedExpr::of(&greatest, wide).map(|x| x.only_if(x.is_finite())).evaluate(call, None)?
    } else {
        super::create::full(call, &kept.result_shape(), &Operand::Number(Number::Int(0)), Some(wide))?
    };
    let terms = FusedExpr::of(array, wide).zip(&shift, |x, shift| (x - shift).exp())?;
    let sum = axes.reduce(call, Reduction::Sum, terms, wide)?;
    let shift = shift.viewed(Layout::contiguous(sum.shape()));
    FusedExpr::of(&sum, wide).zip(&shift, |sum, shift| sum.log() + shift)?.cast(dtype).evaluate(call, None)
}
