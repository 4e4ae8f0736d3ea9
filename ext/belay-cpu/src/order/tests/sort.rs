use belay_core::order::Ranking;
use belay_core::{DType, Job};

use super::{Value, patterned, values};
use crate::order::SortJob;
use crate::order::lanes::Lanes;
use crate::order::sort::method;
use crate::order::sorting::longest_run;
use crate::testing::{Array, Dice, run_scrambled};

/// Sorts a random array of this shape in a random way. `longest_run` replaces the real one, so that small lanes merge.
fn check(dice: &mut Dice, dtype: DType, shape: &[usize], longest_run: Option<usize>) {
    let (&length, leading) = shape.split_last().unwrap();
    let ranking = Ranking { descending: dice.below(2) == 0, gives_positions: dice.below(3) > 0 };
    let few = [length, length, dice.below(length + 1), dice.below(length / 30 + 2).min(length)];
    let kept = if ranking.gives_positions { dice.pick(&few) } else { length };
    let (layout, places) = (dice.layout(shape), dice.layout(&[leading, &[kept]].concat()));
    let source = patterned(dice, dtype, layout);
    let output = Array::blank(if ranking.gives_positions { DType::I64 } else { dtype }, places);
    let lanes = Lanes::new(source.input(), ranking, output.output());
    let mut job: Box<dyn Job> = match (longest_run, dtype.size().max(4) << ranking.gives_positions as usize) {
        (None, _) => Box::new(SortJob::over(source.input(), ranking, output.output())),
        (Some(run), 4) => method::<i32>(lanes, run),
        (Some(run), 8) if !ranking.gives_positions || dice.below(4) > 0 => method::<i64>(lanes, run),
        (Some(run), _) => method::<i128>(lanes, run),
    };
    run_scrambled(&mut *job).unwrap();

    let (given, found) = (values(&source), values(&output));
    for (lane, found) in given.chunks(length.max(1)).zip(found.chunks(kept.max(1))) {
        let mut order: Vec<usize> = (0..length).collect();
        order.sort_by(|&a, &b| if ranking.descending { lane[b].compare(&lane[a]) } else { lane[a].compare(&lane[b]) });
        let result = |&at: &usize| {
            if ranking.gives_positions { Value { float: at as f64, integer: at as i128 } } else { lane[at] }
        };
        let wrong = order.iter().map(result).zip(found).position(|(a, b)| a.identity() != b.identity());
        assert_eq!(wrong, None, "{kept} of {dtype} {shape:?}, {ranking:?}, in runs of {longest_run:?}");
    }
}

#[test]
fn every_short_length_matches_a_stable_sort() {
    let dice = &mut Dice(1);
    for length in 0..600 {
        for dtype in [DType::F32, DType::U64, dice.pick(&DType::REAL), dice.pick(&DType::REAL)] {
            check(dice, dtype, &[2, length], None);
        }
    }
}

#[test]
fn any_shape_matches_a_stable_sort() {
    let dice = &mut Dice(2);
    for _ in 0..1000 {
        let mut shape: Vec<_> = (0..dice.below(3)).map(|_| dice.pick(&[0, 1, 2, 3, 5])).collect();
        shape.push(dice.pick(&[0, 1, 2, 7, 33, 300, 1500]));
        let dtype = dice.pick(&DType::REAL);
        check(dice, dtype, &shape, None);
    }
    for shape in [[20_000, 3], [40, 1000]] {
        (0..8).for_each(|_| check(dice, DType::F32, &shape, None));
    }
}

#[test]
fn merged_lanes_match_a_stable_sort() {
    let dice = &mut Dice(3);
    for _ in 0..600 {
        let (run, dtype) = (dice.pick(&[1, 5, 64, 100, 700]), dice.pick(&DType::REAL));
        let shape = [dice.pick(&[0, 1, 1, 3, 9]), run + 1 + dice.below(9 * run)];
        check(dice, dtype, &shape, Some(run));
    }
}

#[test]
fn long_lanes_match_a_stable_sort() {
    let dice = &mut Dice(4);
    for dtype in [DType::F32, DType::F32, DType::F32, DType::F64, DType::I64, DType::U8, DType::BF16] {
        check(dice, dtype, &[2 * longest_run::<i32>() + 77], None);
    }
}

#[test]
fn lanes_of_several_batches_are_counted_or_else_sorted() {
    let dice = &mut Dice(9);
    for _ in 0..150 {
        let dtype = dice.pick(&[DType::F32, DType::F64, DType::F16, DType::Bool, DType::U32]);
        check(dice, dtype, &[2, 9001], Some(5000));
    }
}
