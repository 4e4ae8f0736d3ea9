//! Random shapes, layouts, dtypes and widths, against models that take one element or one window at a time.

use belay_core::scan::{Accumulation, Rolling, Statistic};
use belay_core::{DType, Element, Layout, with_element};

use super::{AccumulateJob, RollingJob};
use crate::testing::{Array, Dice, run_scrambled};

const FLOATS: [DType; 4] = [DType::F16, DType::BF16, DType::F32, DType::F64];

/// A shape whose lanes are this long, and their axis.
fn shape_around(dice: &mut Dice, length: usize) -> (Vec<usize>, usize) {
    let mut shape = dice.pick::<&[usize]>(&[&[], &[], &[0], &[3], &[16], &[37], &[2, 5], &[3, 19]]).to_vec();
    if shape.iter().product::<usize>() * length > 150_000 {
        shape.truncate(usize::from(shape[0] < 4));
    }
    let axis = dice.below(shape.len() + 1);
    shape.insert(axis, length);
    (shape, axis)
}

/// Multiples of 1/8 that may be far from 0, with a few spikes, infinities and NaNs.
fn noise(dice: &mut Dice, dtype: DType, shape: &[usize]) -> Array {
    let (layout, mean, rarity) = (dice.layout(shape), dice.pick(&[0.0, 0.0, 1e12]), dice.pick(&[300, 5000, 1 << 30]));
    Array::new(dtype, layout, |_| match dice.below(rarity) {
        0 => dice.pick(&[1e18, -1e18, f64::INFINITY, f64::NEG_INFINITY, f64::NAN]),
        _ => mean + (dice.below(1600) as f64 - 800.0) / 8.0,
    })
}

fn lanes<V: Element>(array: &Array, axis: usize) -> Vec<Vec<V>> {
    let layout = &array.view.layout;
    let order: Vec<_> = (0..layout.ndim()).filter(|&other| other != axis).chain([axis]).collect();
    let values: Vec<V> = layout.permuted(&order).offsets().map(|offset| array.at(offset)).collect();
    values.chunks(layout.shape[axis].max(1)).map(<[V]>::to_vec).collect()
}

fn rounded<V: Element>(value: V, dtype: DType) -> V {
    with_element!(dtype, T => value.cast::<T>().cast())
}

fn assert_only_elements_written(output: &Array) {
    let found = output.whole_storage();
    let mut expected = Array::blank(output.view.dtype, output.view.layout.clone()).whole_storage();
    output.view.layout.offsets().for_each(|offset| expected[offset] = found[offset]);
    assert!(found == expected, "{:?}", output.view.layout);
}

fn accumulated(dice: &mut Dice, accumulation: Accumulation, source: &Array, axis: usize) -> Array {
    let output = Array::blank(source.view.dtype, dice.layout(&source.view.layout.shape));
    let mut job = AccumulateJob::over(accumulation, source.input(), axis, output.output());
    run_scrambled(&mut job).unwrap();
    assert_only_elements_written(&output);
    output
}

fn running<V: Copy>(lane: &[V], next: impl Fn(V, V) -> V) -> impl Iterator<Item = V> {
    lane.iter().scan(None, move |last: &mut Option<V>, &x| Some(*last.insert(last.map_or(x, |y| next(y, x)))))
}

fn unless_nan(a: f64, b: f64, extreme: fn(f64, f64) -> f64) -> f64 {
    if a.is_nan() || b.is_nan() { f64::NAN } else { extreme(a, b) }
}

const LENGTHS: [usize; 10] = [0, 1, 2, 9, 64, 65, 700, 1025, 4100, 140_000];

#[test]
fn floats_accumulate_strictly_in_order() {
    type Next = fn(f64, f64) -> f64;
    let models: [(_, Next); 5] = [
        (Accumulation::Sum, |y, x| y + x),
        (Accumulation::Prod, |y, x| y * x),
        (Accumulation::Min, |y, x| unless_nan(y, x, f64::min)),
        (Accumulation::Max, |y, x| unless_nan(y, x, f64::max)),
        (Accumulation::Average { alpha: 0.3 }, |y, x| 0.3 * x + 0.7 * y),
    ];
    for seed in 0..200 {
        let dice = &mut Dice(seed);
        let ((accumulation, next), dtype, length) = (dice.pick(&models), dice.pick(&FLOATS), dice.pick(&LENGTHS));
        let (shape, axis) = shape_around(dice, length);
        let source = noise(dice, dtype, &shape);
        let output = accumulated(dice, accumulation, &source, axis);
        for (lane, results) in lanes(&source, axis).iter().zip(lanes::<f64>(&output, axis)) {
            for (wanted, found) in running(lane, next).map(|y| rounded(y, dtype)).zip(results) {
                assert!(found == wanted || found.is_nan() && wanted.is_nan(), "seed {seed}: {found} for {wanted}");
            }
        }
    }
}

#[test]
fn integers_wrap_and_compare_by_value() {
    for seed in 0..200 {
        let dice = &mut Dice(seed);
        let (dtype, length) = (dice.pick(&DType::REAL[1..9]), dice.pick(&LENGTHS));
        let value = |bits: i64| if dtype == DType::U64 { bits as u64 as i128 } else { bits as i128 };
        let accumulation = dice.pick(&[Accumulation::Sum, Accumulation::Prod, Accumulation::Min, Accumulation::Max]);
        let next = |y: i64, x: i64| match accumulation {
            Accumulation::Sum => y.wrapping_add(x),
            Accumulation::Prod => y.wrapping_mul(x),
            Accumulation::Min => value(y).min(value(x)) as i64,
            _ => value(y).max(value(x)) as i64,
        };
        let (shape, axis) = shape_around(dice, length);
        let source = Array::new(dtype, dice.layout(&shape), |_| (dice.below(1 << 32) * 0x1_0000_0001) as u64 | 1);
        let output = accumulated(dice, accumulation, &source, axis);
        for (lane, results) in lanes(&source, axis).iter().zip(lanes::<i64>(&output, axis)) {
            assert!(running(lane, next).map(|y| rounded(y, dtype)).eq(results), "seed {seed}");
        }
    }
}

/// The statistic, and the size that its error is measured against.
fn model(Rolling { statistic, ddof, .. }: Rolling, window: &[f64]) -> (f64, f64) {
    let (values, count) = (|| window.iter().copied(), window.len() as f64);
    let (sum, magnitude) = (values().sum::<f64>(), values().map(f64::abs).sum::<f64>());
    let mut sorted = window.to_vec();
    let median = *sorted.select_nth_unstable_by(window.len() / 2, f64::total_cmp).1;
    let mean = values().map(|x| x - median).sum::<f64>() / count;
    let variance = values().map(|x| (x - median - mean).powi(2)).sum::<f64>() / (count - ddof);
    match statistic {
        Statistic::Sum => (sum, magnitude),
        Statistic::Mean => (sum / count, magnitude / count),
        Statistic::Min => (values().reduce(|a, b| unless_nan(a, b, f64::min)).unwrap(), 0.0),
        Statistic::Max => (values().reduce(|a, b| unless_nan(a, b, f64::max)).unwrap(), 0.0),
        Statistic::Variance => (variance, variance),
        Statistic::Deviation => (variance.sqrt(), variance.sqrt()),
    }
}

fn rolled(rolling: Rolling, source: &Array, axis: usize, layout: Layout) -> Array {
    let output = Array::blank(DType::F64, layout);
    run_scrambled(&mut RollingJob::over(rolling, source.input(), axis, output.output())).unwrap();
    assert_only_elements_written(&output);
    output
}

#[test]
fn each_window_has_the_statistic_of_its_own_elements() {
    use Statistic::*;
    for seed in 0..400 {
        let dice = &mut Dice(seed);
        let any = 1 + dice.below(1500);
        let width = dice.pick(&[1, 2, 3, 20, 255, 256, 257, 511, 512, 513, 767, 768, 2304, 2560, 7000, any, any]);
        let length = width - 1 + dice.pick(&[0, 1, 2, 256, 257, any, 9000, 70_000]) - dice.below(2).min(width - 1);
        let statistic = dice.pick(&[Sum, Mean, Min, Max, Variance, Variance, Deviation]);
        let (rolling, (shape, axis)) =
            (Rolling { statistic, width, ddof: dice.pick(&[0.0, 1.0]) }, shape_around(dice, length));
        let other = dice.pick(&DType::REAL);
        let dtype = dice.pick(&[DType::F64, other]);
        let source = noise(dice, dtype, &shape);
        let output = rolled(rolling, &source, axis, dice.layout(&shape));
        // The model is quadratic, so it checks a sample, which has each lane's last window.
        let step = 1 + shape.iter().product::<usize>() * width / 200_000;
        for (lane, results) in lanes::<f64>(&source, axis).iter().zip(lanes::<f64>(&output, axis)) {
            let (blanks, results) = results.split_at(rolling.blanks(length));
            assert!(blanks.iter().all(|blank| blank.is_nan()), "seed {seed}");
            for (window, &found) in lane.windows(width).zip(results).rev().step_by(step) {
                let (wanted, scale) = model(rolling, window);
                let is_close = wanted.is_finite() && (found - wanted).abs() <= 1e-12 * scale;
                let is_same = found == wanted || found.is_nan() && wanted.is_nan();
                assert!(is_close || is_same, "seed {seed}, {rolling:?} of {shape:?}: {found} for {wanted}");
            }
        }
    }
}

#[test]
fn every_window_of_a_ramp_has_its_exact_sum() {
    let (shape, ramp) = ([6000, 3], |flat: usize| flat as f64);
    let source = Array::new(DType::F64, Layout::contiguous(&shape), ramp);
    for width in (1..40).chain((40..=6000).step_by(37)) {
        let rolling = Rolling { statistic: Statistic::Sum, width, ddof: 0.0 };
        let sums = rolled(rolling, &source, 0, Layout::contiguous(&shape)).values::<f64>();
        for (flat, sum) in sums.into_iter().enumerate().skip(3 * (width - 1)) {
            assert_eq!(sum, (ramp(flat) + ramp(flat - 3 * (width - 1))) * width as f64 / 2.0, "width {width}");
        }
    }
}
