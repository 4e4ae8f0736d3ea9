//! The rows that reduce.

use belay_core::{DType, Reduction, bail};
use belay_tensor::ops::quantile::quantile;
use belay_tensor::ops::reduce::{self, Axes};
use belay_tensor::ops::statistics::{self, Sample};
use belay_tensor::{Array, Call};

use super::{Invocation, Rows, Scope};
use crate::ruby::{Result, Value};
use crate::{decode, handle, operand, reading};

const PLAIN: &str = "array, axis:, keepdims:, out:";
const TYPED: &str = "array, axis:, keepdims:, dtype:, out:";
const SPREAD: &str = "array, axis:, keepdims:, ddof:, dtype:, out:";
const RANKED: &str = "array, q, axis:, keepdims:, out:";

struct Reducing {
    array: Array,
    axes: Axes,
    dtype: Option<DType>,
    ddof: f64,
}

impl Reducing {
    fn decode(it: &Invocation) -> Result<Self> {
        operand::refuse_boolean(it.first(), "the array to reduce")?;
        let (array, axes) = (it.array()?, it.optional("axis", decode::axes)?);
        let axes = Axes::new(&array, axes.as_deref(), it.or("keepdims", false, decode::flag)?)?;
        // As in NumPy, a wider `out:` gets the digits that it can hold.
        let out = it.get("out").and_then(|out| handle::array_in(&out).map(Array::dtype));
        let wider = out
            .filter(|out| out.is_inexact() && array.dtype().is_inexact())
            .map(|out| out.part().promote(array.dtype()));
        Ok(Self {
            array,
            axes,
            dtype: it.optional("dtype", decode::dtype)?.or(wider),
            ddof: it.or("ddof", 0.0, decode::float)?,
        })
    }

    fn sample(&self, skips_nan: bool) -> belay_core::Result<Sample<'_>> {
        Sample::new(&self.array, &self.axes, self.dtype, skips_nan)
    }
}

type Reduce = fn(&Call, &Reducing) -> belay_core::Result<Array>;

const REDUCTIONS: &[(&str, &str, Reduce)] = &[
    //| # Reductions
    //| The sum of the elements. Integers and bools are added as 64-bit integers unless `dtype` is given.
    //|   Belay.array([[1, 2], [3, 4]]).sum.item # => 10
    //|   Belay.array([[1, 2], [3, 4]]).sum(axis: 0).to_a # => [4, 6]
    ("sum", TYPED, |call, it| reduce::total(call, Reduction::Sum, &it.array, &it.axes, it.dtype)),
    //| The product of the elements. Integers and bools are multiplied as 64-bit integers unless `dtype` is given.
    //|   Belay.array([[1, 2], [3, 4]]).prod(axis: 1).to_a # => [2, 12]
    ("prod", TYPED, |call, it| reduce::total(call, Reduction::Prod, &it.array, &it.axes, it.dtype)),
    //| The least element, or NaN if any is NaN.
    //|   Belay.array([[4, 2], [3, 5]]).min(axis: 0).to_a # => [3, 2]
    ("min", PLAIN, |call, it| reduce::extreme(call, Reduction::Min, &it.array, &it.axes)),
    //| The greatest element, or NaN if any is NaN.
    //|   Belay.array([[4, 2], [3, 5]]).max(axis: 1, keepdims: true).to_a # => [[4], [5]]
    ("max", PLAIN, |call, it| reduce::extreme(call, Reduction::Max, &it.array, &it.axes)),
    //| The position of the first least element, or of the first NaN. With no axis it counts in row-major order.
    //|   Belay.array([[4, 2], [1, 5]]).argmin.item # => 2
    ("argmin", PLAIN, |call, it| reduce::extreme(call, Reduction::ArgMin, &it.array, &it.axes)),
    //| The position of the first greatest element, or of the first NaN. With no axis it counts in row-major order.
    //|   Belay.array([[4, 2], [1, 5]]).argmax(axis: 1).to_a # => [0, 1]
    ("argmax", PLAIN, |call, it| reduce::extreme(call, Reduction::ArgMax, &it.array, &it.axes)),
    //| Whether every element is nonzero. With no keyword it waits, and gives Ruby's own `true` or `false`.
    //| @return bool if no keywords
    //|   Belay.array([[1, 0], [1, 1]]).all(axis: 1).to_a # => [false, true]
    ("all", PLAIN, |call, it| reduce::all(call, &it.array, &it.axes)),
    //| Whether some element is nonzero. With no keyword it waits, and gives Ruby's own `true` or `false`.
    //| @return bool if no keywords
    //|   Belay.array([[1, 0], [0, 0]]).any(axis: 1).to_a # => [true, false]
    ("any", PLAIN, |call, it| reduce::any(call, &it.array, &it.axes)),
    //| The number of elements that are not zero or false.
    //|   Belay.array([[1, 0], [2, 3]]).count_nonzero.item # => 3
    ("count_nonzero", PLAIN, |call, it| reduce::count_nonzero(call, &it.array, &it.axes)),
    //| Computes `log(sum(exp(x)))` without overflowing.
    //|   Belay.array([1000, 1000]).logsumexp.item # => 1000.6931
    ("logsumexp", PLAIN, |call, it| statistics::logsumexp(call, &it.array, &it.axes)),
    //| The arithmetic mean. Integers and bools give `:float64`.
    //|   Belay.array([[1, 2], [3, 5]]).mean(axis: 0).to_a # => [2.0, 3.5]
    ("mean", TYPED, |call, it| it.sample(false)?.mean(call)),
    //| The variance: the sum of the squared deviations from the mean, divided by their count less `ddof`.
    //|   Belay.array([1, 2, 3, 4]).var.item # => 1.25
    ("var", SPREAD, |call, it| it.sample(false)?.variance(call, it.ddof)),
    //| The standard deviation, which is the square root of `var`.
    //|   Belay.array([2, 4, 6]).std(ddof: 1).item # => 2.0
    ("std", SPREAD, |call, it| it.sample(false)?.deviation(call, it.ddof)),
    //| The middle value, or the mean of the two middle values. It is NaN if any element is.
    //|   Belay.array([7, 1, 2, 4]).median.item # => 3.0
    ("median", PLAIN, |call, it| quantile(call, &it.array, &it.axes, (&[], &[0.5]), false)),
    //| The sum of the elements that are not NaN, or 0 if there are none.
    //|   Belay.array([1, Float::NAN, 3]).nansum.item # => 4.0
    ("nansum", TYPED, |call, it| statistics::nansum(call, &it.array, &it.axes, it.dtype)),
    //| The least element that is not NaN, or NaN if all are.
    //|   Belay.array([1, Float::NAN, 3]).nanmin.item # => 1.0
    ("nanmin", PLAIN, |call, it| statistics::nan_extreme(call, Reduction::Min, &it.array, &it.axes)),
    //| The greatest element that is not NaN, or NaN if all are.
    //|   Belay.array([1, Float::NAN, 3]).nanmax.item # => 3.0
    ("nanmax", PLAIN, |call, it| statistics::nan_extreme(call, Reduction::Max, &it.array, &it.axes)),
    //| The mean of the elements that are not NaN.
    //|   Belay.array([1, Float::NAN, 3]).nanmean.item # => 2.0
    ("nanmean", TYPED, |call, it| it.sample(true)?.mean(call)),
    //| The variance of the elements that are not NaN.
    //|   Belay.array([1, Float::NAN, 5]).nanvar.item # => 4.0
    ("nanvar", SPREAD, |call, it| it.sample(true)?.variance(call, it.ddof)),
    //| The standard deviation of the elements that are not NaN.
    //|   Belay.array([1, Float::NAN, 5]).nanstd.item # => 2.0
    ("nanstd", SPREAD, |call, it| it.sample(true)?.deviation(call, it.ddof)),
    //| The median of the elements that are not NaN.
    //|   Belay.array([1, Float::NAN, 3, 10]).nanmedian.item # => 3.0
    ("nanmedian", PLAIN, |call, it| quantile(call, &it.array, &it.axes, (&[], &[0.5]), true)),
];

pub fn declare(rows: &mut Rows) {
    for &(name, signature, reduce) in REDUCTIONS {
        rows.operation(name, signature, move |it| {
            let reducing = Reducing::decode(it)?;
            // Any array is truthy, so these two give Ruby's own true or false where they can.
            if matches!(name, "all" | "any") && !it.has_keywords() {
                return reading::predicate(it.frame, |call| reduce(call, &reducing));
            }
            it.compute(|call| reduce(call, &reducing))
        });
    }
    //| The value that lies a fraction `q` of the way through the sorted elements, interpolated linearly.
    //| If `q` holds several fractions, its axes come first in the result. A `q` that is an NDArray is waited for.
    //|   Belay.array([0, 10, 20]).quantile([0.25, 1]).to_a # => [5.0, 20.0]
    rows.operation("quantile", RANKED, |it| quantiles(it, 1.0, false));
    //| The `quantile` of the elements that are not NaN.
    //|   Belay.array([0, Float::NAN, 20]).nanquantile(0.25).item # => 5.0
    rows.operation("nanquantile", RANKED, |it| quantiles(it, 1.0, true));
    //| As `quantile`, with `q` from 0 to 100.
    //|   Belay.array([0, 10, 20]).percentile([25, 100]).to_a # => [5.0, 20.0]
    rows.operation("percentile", RANKED, |it| quantiles(it, 100.0, false));
    //| Whether every element is nonzero. It waits for the answer.
    //| @return bool
    //|   Belay.array([1, 0]).all? # => false
    rows.add(Scope::Method, "all?", "array", |it| truth(it, Reduction::Prod));
    //| Whether some element is nonzero. It waits for the answer.
    //| @return bool
    //|   Belay.array([1, 0]).any? # => true
    rows.add(Scope::Method, "any?", "array", |it| truth(it, Reduction::Sum));
}

/// `whole` is the `q` of the greatest element.
fn quantiles<'gvl>(it: &Invocation<'gvl>, whole: f64, skips_nan: bool) -> Result<Value<'gvl>> {
    let (Reducing { array, axes, .. }, q) = (Reducing::decode(it)?, it.operand_at(1)?);
    let mut fractions = it.numbers(&q, |number| Ok(number.to_f64()))?;
    for fraction in &mut fractions {
        if !(0.0..=whole).contains(fraction) {
            let name = if whole == 1.0 { "quantile" } else { "percentile" };
            bail!(Argument, "a {name} must be from 0 to {whole}, not {fraction}");
        }
        *fraction /= whole;
    }
    it.compute(|call| quantile(call, &array, &axes, (q.shape(), &fractions), skips_nan))
}

fn truth<'gvl>(it: &Invocation<'gvl>, reduction: Reduction) -> Result<Value<'gvl>> {
    let array = it.array()?;
    reading::predicate(it.frame, |call| reduce::total(call, reduction, &array, &Axes::all(&array), Some(DType::Bool)))
}
