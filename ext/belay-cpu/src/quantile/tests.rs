use belay_core::{DType, Layout};

use super::*;
use crate::testing::{Array, Dice, run_scrambled, run_while_changing};

fn quantiles_of(source: &Array, lane_axes: usize, quantiles: &[f64], skip_nan: bool, dtype: DType) -> Vec<f64> {
    let shape = &source.view.layout.shape;
    let shape = [&[quantiles.len()], &shape[..shape.len() - lane_axes]].concat();
    let output = Array::blank(dtype, Layout { offset: 1, ..Layout::contiguous(&shape) });
    let mut job = QuantileJob::over(source.input(), lane_axes, quantiles.to_vec(), skip_nan, output.output());
    run_scrambled(&mut job).unwrap();
    output.values()
}

/// Compares with sorting each lane.
fn check(source: &Array, lane_axes: usize, quantiles: &[f64], skip_nan: bool) {
    let (values, shape) = (source.values::<f64>(), &source.view.layout.shape);
    let (leading, lane) = shape.split_at(shape.len() - lane_axes);
    let (lanes, length): (usize, usize) = (leading.iter().product(), lane.iter().product());
    let results = quantiles_of(source, lane_axes, quantiles, skip_nan, DType::F64);
    for lane in 0..lanes {
        let mut sorted: Vec<_> = values[lane * length..][..length].iter().copied().filter(|x| !x.is_nan()).collect();
        sorted.sort_unstable_by(f64::total_cmp);
        for (number, quantile) in quantiles.iter().enumerate() {
            let result = results[number * lanes + lane];
            if sorted.is_empty() || (sorted.len() < length && !skip_nan) {
                assert!(result.is_nan());
                continue;
            }
            let place = quantile * (sorted.len() - 1) as f64;
            let (low, high) = (sorted[place.floor() as usize], sorted[place.ceil() as usize]);
            let expected = low + (high - low) * place.fract();
            let close = (result - expected).abs() <= 1e-15 * low.abs().max(high.abs());
            assert!(close, "quantile {quantile} of {shape:?} is {expected}, not {result}");
        }
    }
}

fn evenly_spaced(count: usize) -> Vec<f64> {
    (0..=count).rev().map(|step| step as f64 / count as f64).collect()
}

#[test]
fn short_lanes_match_sorting() {
    let dice = &mut Dice(3);
    for _ in 0..1500 {
        let shape: Vec<_> = (0..dice.below(4)).map(|_| dice.pick(&[0, 1, 2, 3, 4, 7, 30])).collect();
        let (dtype, nans) = (dice.pick(&DType::REAL), dice.pick(&[0, 0, 5, 100]));
        let source = Array::new(dtype, dice.layout(&shape), |_| match dice.below(100) < nans {
            true => dice.pick(&[f64::NAN, -f64::NAN]),
            false => dice.below(1000) as f64 / 4.0 - 120.0,
        });
        let quantiles: Vec<_> = (0..dice.pick(&[0, 1, 1, 3, 16, 40])).map(|_| dice.below(21) as f64 / 20.0).collect();
        check(&source, dice.below(shape.len() + 1), &quantiles, dice.below(2) == 0);
    }
}

#[test]
fn long_lanes_match_sorting_however_their_values_are_spread() {
    let spreads: [fn(&mut Dice) -> f64; 7] = [
        |dice| dice.below(1 << 30) as f64,
        |dice| dice.below(1 << 30) as f64 - 5e8,
        |_| 4.5,
        |dice| dice.below(3) as f64,
        |dice| if dice.below(1000) == 0 { dice.pick(&[1e300, -1e300]) } else { 1.0 + dice.below(9999) as f64 * 2e-16 },
        |dice| dice.pick(&[1e-9, 1.0, 1e9, -1.0, -1e9]) * (1.0 + dice.below(1 << 20) as f64 * 1e-9),
        |dice| if dice.below(3) == 0 { f64::NAN } else { dice.below(1 << 30) as f64 },
    ];
    let dice = &mut Dice(4);
    for spread in spreads {
        for shape in [[2, 7, 10_001], [1, 1, 400_000]] {
            let source = Array::new(DType::F64, dice.layout(&shape), |_| spread(dice));
            check(&source, 2, &[0.5], false);
            check(&source, 2, &evenly_spaced(4999), true);
        }
    }
}

#[test]
fn very_many_quantiles_or_lanes_match_sorting() {
    let dice = &mut Dice(5);
    for (shape, count) in [([2, 100], 140_000), ([1, 70_000], 140_000), ([20_000, 3], 2)] {
        let source = Array::new(DType::F32, dice.layout(&shape), |_| dice.below(1 << 20) as f64);
        check(&source, 1, &evenly_spaced(count), false);
    }
}

#[test]
fn a_long_lane_that_changes_after_any_phase_still_gives_results() {
    let changes: [fn(usize) -> f64; 3] = [|_| 150_000.5, |_| f64::NAN, |at| (at % 9) as f64 * 1e5];
    for (change, when) in changes.into_iter().flat_map(|change| (0..5).map(move |when| (change, when))) {
        let clustered = |at: usize| if at < 200_000 { at as f64 * 1e-3 } else { at as f64 };
        let source = Array::new(DType::F64, Layout::contiguous(&[300_000]), clustered);
        let output = Array::blank(DType::F64, Layout::contiguous(&[101]));
        let mut job = QuantileJob::over(source.input(), 1, evenly_spaced(100), true, output.output());
        let outcome = run_while_changing(&mut job, |phase| _ = (phase == when).then(|| source.assign(change)));
        assert_eq!(outcome, Ok(()), "after phase {when}");
    }
}

#[test]
fn extremes_do_not_overflow() {
    let (inf, max) = (f64::INFINITY, f64::MAX);
    let cases: [(&[f64], f64); 6] = [
        (&[1.0, inf, inf], inf),
        (&[max, max], max),
        (&[-max, max], 0.0),
        (&[1.0, inf], inf),
        (&[-inf, 1.0], -inf),
        (&[1.0, 2.0, inf], 2.0),
    ];
    for (values, median) in cases {
        assert_eq!(quantiles_of(&Array::of(&[values.len()], values), 1, &[0.5], false, DType::F64), [median]);
    }
}

#[test]
fn results_take_any_float_dtype() {
    for dtype in [DType::F16, DType::BF16, DType::F32] {
        assert_eq!(quantiles_of(&Array::of(&[4], &[4i8, 1, 3, 2]), 1, &[0.5, 0.25], false, dtype), [2.5, 1.75]);
    }
}
