//! The rows that reduce.

use belay_core::{DType, Reduction};
use belay_tensor::ops::quantile::quantile;
use belay_tensor::ops::reduce::{self, Axes};
use belay_tensor::ops::statistics::{self, Sample};
use belay_tensor::{Array, Call};

use super::{Invocation, Rows, Scope};
use crate::ruby::Result;
use crate::{decode, handle, operand, reading};

const PLAIN: &str = "array, axis:, keepdims:, out:";
const TYPED: &str = "array, axis:, keepdims:, dtype:, out:";
const SPREAD: &str = "array, axis:, keepdims:, ddof:, dtype:, out:";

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
        let wider = out.filter(|out| out.is_float() && array.dtype().is_float()).map(|out| out.promote(array.dtype()));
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
    ("sum", TYPED, |call, it| reduce::total(call, Reduction::Sum, &it.array, &it.axes, it.dtype)),
    ("prod", TYPED, |call, it| reduce::total(call, Reduction::Prod, &it.array, &it.axes, it.dtype)),
    ("min", PLAIN, |call, it| reduce::extreme(call, Reduction::Min, &it.array, &it.axes)),
    ("max", PLAIN, |call, it| reduce::extreme(call, Reduction::Max, &it.array, &it.axes)),
    ("argmin", PLAIN, |call, it| reduce::extreme(call, Reduction::ArgMin, &it.array, &it.axes)),
    ("argmax", PLAIN, |call, it| reduce::extreme(call, Reduction::ArgMax, &it.array, &it.axes)),
    ("all", PLAIN, |call, it| reduce::all(call, &it.array, &it.axes)),
    ("any", PLAIN, |call, it| reduce::any(call, &it.array, &it.axes)),
    ("count_nonzero", PLAIN, |call, it| reduce::count_nonzero(call, &it.array, &it.axes)),
    ("logsumexp", PLAIN, |call, it| statistics::logsumexp(call, &it.array, &it.axes)),
    ("mean", TYPED, |call, it| it.sample(false)?.mean(call)),
    ("var", SPREAD, |call, it| it.sample(false)?.variance(call, it.ddof)),
    ("std", SPREAD, |call, it| it.sample(false)?.deviation(call, it.ddof)),
    ("median", PLAIN, |call, it| quantile(call, &it.array, &it.axes, (&[], &[0.5]), false)),
    ("nansum", TYPED, |call, it| statistics::nansum(call, &it.array, &it.axes, it.dtype)),
    ("nanmin", PLAIN, |call, it| statistics::nan_extreme(call, Reduction::Min, &it.array, &it.axes)),
    ("nanmax", PLAIN, |call, it| statistics::nan_extreme(call, Reduction::Max, &it.array, &it.axes)),
    ("nanmean", TYPED, |call, it| it.sample(true)?.mean(call)),
    ("nanvar", SPREAD, |call, it| it.sample(true)?.variance(call, it.ddof)),
    ("nanstd", SPREAD, |call, it| it.sample(true)?.deviation(call, it.ddof)),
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
    rows.operation("quantile", "array, q, axis:, keepdims:, out:", |it| {
        let (Reducing { array, axes, .. }, q) = (Reducing::decode(it)?, it.operand_at(1)?);
        let fractions = it.numbers(&q, |number| Ok(number.to_f64()))?;
        it.compute(|call| quantile(call, &array, &axes, (q.shape(), &fractions), false))
    });
    for (name, reduction) in [("all?", Reduction::Prod), ("any?", Reduction::Sum)] {
        rows.add(Scope::Method, name, "array", move |it| {
            let array = it.array()?;
            reading::predicate(it.frame, |call| {
                reduce::total(call, reduction, &array, &Axes::all(&array), Some(DType::Bool))
            })
        });
    }
}
