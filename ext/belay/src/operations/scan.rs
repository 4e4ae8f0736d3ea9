//! The rows for scans, windows and covariances.

use std::sync::Arc;

use belay_core::scan::{Accumulation, Rolling, Statistic};
use belay_stats::{Fill, Quantile, Squares};
use belay_tensor::ops::scan::{self, Variables, Weighting};

use super::{Invocation, Rows, Scope};
use crate::decode;
use crate::ruby::Result;

const ACCUMULATIONS: [(&str, &str, Accumulation); 4] = [
    //| # Scans and windows
    //| The running sum along an axis.
    //| @param axis: Integer? = nil
    //|   Belay.array([[1, 2], [3, 4]]).cumsum.to_a # => [1, 3, 6, 10]
    ("cumsum", "array, axis:, dtype:, out:", Accumulation::Sum),
    //| The running product along an axis.
    //| @param axis: Integer? = nil
    //|   Belay.array([[1, 2], [3, 4]]).cumprod(axis: 0).to_a # => [[1, 2], [3, 8]]
    ("cumprod", "array, axis:, dtype:, out:", Accumulation::Prod),
    //| The least element so far along an axis. It is NaN from the first NaN on.
    //| @param axis: Integer? = nil
    //|   Belay.array([3, 4, 1, 2]).cummin.to_a # => [3, 3, 1, 1]
    ("cummin", "array, axis:, out:", Accumulation::Min),
    //| The greatest element so far along an axis. It is NaN from the first NaN on.
    //| @param axis: Integer? = nil
    //|   Belay.array([3, 1, 4, 2]).cummax.to_a # => [3, 3, 4, 4]
    ("cummax", "array, axis:, out:", Accumulation::Max),
];

const WINDOW: &str = "array, n, axis:, out:";
const SPREAD: &str = "array, n, axis:, ddof:, out:";
const STATISTICS: [(&str, &str, Statistic); 6] = [
    //| At each position, the sum of the `n` elements that end there, as a float. The first `n - 1` are NaN.
    //| @param axis: Integer = 0
    //|   Belay.array([1, 2, 4, 8]).rolling_sum(2).to_a # => [Float::NAN, 3.0, 6.0, 12.0]
    ("rolling_sum", WINDOW, Statistic::Sum),
    //| At each position, the mean of the `n` elements that end there. The first `n - 1` are NaN.
    //| @param axis: Integer = 0
    //|   Belay.array([1, 2, 4, 8]).rolling_mean(2).to_a # => [Float::NAN, 1.5, 3.0, 6.0]
    ("rolling_mean", WINDOW, Statistic::Mean),
    //| At each position, the variance of the `n` elements that end there. The first `n - 1` are NaN.
    //| @param axis: Integer = 0
    //|   Belay.array([1, 2, 4, 8]).rolling_var(2).to_a # => [Float::NAN, 0.25, 1.0, 4.0]
    ("rolling_var", SPREAD, Statistic::Variance),
    //| At each position, the standard deviation of the `n` elements that end there. The first `n - 1` are NaN.
    //| @param axis: Integer = 0
    //|   Belay.array([1, 2, 4, 8]).rolling_std(2).to_a # => [Float::NAN, 0.5, 1.0, 2.0]
    ("rolling_std", SPREAD, Statistic::Deviation),
    //| At each position, the least of the `n` elements that end there, as a float. The first `n - 1` are NaN.
    //| @param axis: Integer = 0
    //|   Belay.array([3, 1, 4, 2]).rolling_min(2).to_a # => [Float::NAN, 1.0, 1.0, 2.0]
    ("rolling_min", WINDOW, Statistic::Min),
    //| At each position, the greatest of the `n` elements that end there, as a float. The first `n - 1` are NaN.
    //| @param axis: Integer = 0
    //|   Belay.array([3, 1, 4, 2]).rolling_max(2).to_a # => [Float::NAN, 3.0, 4.0, 4.0]
    ("rolling_max", WINDOW, Statistic::Max),
];

pub fn declare(rows: &mut Rows) {
    for (name, signature, accumulation) in ACCUMULATIONS {
        rows.operation(name, signature, move |it| {
            let (array, axis) = (it.array()?, it.optional("axis", decode::integer)?);
            let dtype = it.optional("dtype", decode::dtype)?;
            it.compute_into(|call, out| scan::cumulative(call, accumulation, (&array, axis), dtype, out))
        });
    }
    for (name, signature, statistic) in STATISTICS {
        rows.operation(name, signature, move |it| {
            let (array, width, axis) = (it.array()?, it.required("n", decode::count)?, it.one_axis(0)?);
            let rolling = Rolling { statistic, width, ddof: it.or("ddof", 0.0, decode::float)? };
            it.compute_into(|call, out| scan::rolling(call, &array, rolling, axis, out))
        });
    }
    //| The exponentially weighted mean along an axis, for an `alpha` above 0 and at most 1.
    //| `y[0] = x[0]`, and then `y[i] = alpha * x[i] + (1 - alpha) * y[i - 1]`.
    //| NaN and infinities are passed over, as in pandas. With `skipna: false`, no result after one is finite.
    //| @param alpha: Numeric; axis: Integer = 0; skipna: bool = true
    //|   Belay.array([0, 8, 8, Float::NAN]).ewm_mean(alpha: 0.5).to_a # => [0.0, 4.0, 6.0, 6.0]
    rows.operation("ewm_mean", "array, alpha!, axis:, skipna:, out:", |it| {
        let (array, weighting, axis) = (it.array()?, weighting(it)?, it.one_axis(0)?);
        it.compute_into(|call, out| weighting.mean(call, &array, axis, out))
    });
    //| The exponentially weighted variance along an axis, with the weights of `ewm_mean`. It is corrected for bias, and
    //| so begins with NaN, unless `bias` is true.
    //| @param alpha: Numeric; axis: Integer = 0; skipna: bool = true; bias: bool = false
    //|   Belay.array([0, 4, 2]).ewm_var(alpha: 0.5, bias: true).to_a # => [0.0, 4.0, 2.0]
    rows.operation("ewm_var", "array, alpha!, axis:, skipna:, bias:, out:", |it| {
        let (array, weighting, axis) = (it.array()?, weighting(it)?, it.one_axis(0)?);
        let is_biased = it.or("bias", false, decode::flag)?;
        it.compute(|call| weighting.variance(call, &array, axis, is_biased))
    });
    declare_lane_kernels(rows);
    //| Each element less the one before it along an axis, taken `n` times, so the axis gets `n` shorter.
    //| @param n: Integer = 1; axis: Integer = -1
    //|   Belay.array([[1, 4, 9, 16]]).diff.to_a # => [[3, 5, 7]]
    rows.operation("diff", "array, n?, axis:, out:", |it| {
        let (array, order, axis) = (it.array()?, it.or("n", 1, decode::count)?, it.one_axis(-1)?);
        it.compute_into(|call, out| scan::diff(call, &array, order, axis, out))
    });
    //| A frozen view of every `n` successive elements: `axis` counts the windows, and a new last axis runs along each.
    //| @param axis: Integer = 0
    //|   Belay.arange(4).sliding_window(3).to_a # => [[0, 1, 2], [1, 2, 3]]
    rows.operation("sliding_window", WINDOW, |it| {
        let view = scan::sliding_window(&it.array()?, it.required("n", decode::count)?, it.one_axis(0)?)?;
        it.view(&view, true)
    });
    //| # Covariance
    //| The covariance of each pair of variables. Each row is a variable, or each column with `rowvar: false`.
    //| `y` adds more variables.
    //| @param ddof: Numeric = 1; dtype: dtype? = :float64
    //|   Belay.array([[1, 2, 3], [6, 4, 2]]).cov.to_a # => [[1.0, -2.0], [-2.0, 4.0]]
    rows.operation("cov", "array, y?, rowvar:, ddof:, dtype:, out:", |it| {
        let (variables, ddof) = (variables(it)?, it.or("ddof", 1.0, decode::float)?);
        it.compute_into(|call, out| variables.covariance(call, ddof, out))
    });
    //| The Pearson correlation of each pair of variables, from -1 to 1. The variables are given as to `cov`.
    //| @param dtype: dtype? = :float64
    //|   Belay.array([1, 2, 3]).corrcoef([1, 3, 2]).to_a # => [[1.0, 0.5], [0.5, 1.0]]
    rows.operation("corrcoef", "array, y?, rowvar:, dtype:, out:", |it| {
        let variables = variables(it)?;
        it.compute_into(|call, out| variables.correlation(call, out))
    });
}

/// lib/ has checked the arguments. All give float64.
fn declare_lane_kernels(rows: &mut Rows) {
    rows.add(Scope::Native, "fill_gaps", "array, limit, axis, backwards", |it| {
        let (array, limit, axis) = (it.array()?, it.required("limit", decode::count)?, it.one_axis(0)?);
        let is_backwards = it.required("backwards", decode::flag)?;
        it.compute(|call| scan::along_lanes(call, Arc::new(Fill { limit, is_backwards }), &[&array], axis))
    });
    rows.add(Scope::Native, "rolling_squares", "array, n, axis", |it| {
        let (array, width, axis) = (it.array()?, it.required("n", decode::count)?, it.one_axis(0)?);
        it.compute(|call| scan::along_lanes(call, Arc::new(Squares { width }), &[&array], axis))
    });
    rows.add(Scope::Native, "rolling_quantile", "array, n, axis, q, min_periods", |it| {
        let (array, width, axis) = (it.array()?, it.required("n", decode::count)?, it.one_axis(0)?);
        let (fraction, fewest) = (it.required("q", decode::float)?, it.required("min_periods", decode::count)?);
        it.compute(|call| scan::along_lanes(call, Arc::new(Quantile { width, fraction, fewest }), &[&array], axis))
    });
}

fn weighting(it: &Invocation) -> Result<Weighting> {
    Ok(Weighting::new(it.required("alpha", decode::float)?, it.or("skipna", true, decode::flag)?)?)
}

fn variables(it: &Invocation) -> Result<Variables> {
    let (first, second) = (it.operand_at(0)?, it.optional_operand("y")?);
    let (are_rows, dtype) = (it.or("rowvar", true, decode::flag)?, it.optional("dtype", decode::dtype)?);
    Ok(Variables::new(&first, second.as_ref(), are_rows, dtype)?)
}
