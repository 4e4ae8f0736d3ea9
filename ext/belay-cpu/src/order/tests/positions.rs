use belay_core::order::Side;
use belay_core::{DType, Element, Layout, Shape, with_element};

use super::{Value, patterned, values};
use crate::index::{Ends, ScatterJob, Selection, Selector};
use crate::order::{NonzeroJob, OneHotJob, SearchJob};
use crate::testing::{Array, Dice, run_scrambled, run_while_changing};

/// Mostly small, and sometimes enough for several chunks.
fn any_shape(dice: &mut Dice, large: usize) -> Shape {
    let mut shape: Shape = (0..dice.below(3)).map(|_| dice.pick(&[0, 1, 2, 3, 17])).collect();
    if dice.below(40) == 0 {
        shape = [2, large][..].into();
    }
    shape
}

#[test]
fn searching_counts_the_elements_before_each_value() {
    let dice = &mut Dice(5);
    for _ in 0..1000 {
        let (dtype, length, shape) = (dice.pick(&DType::REAL), dice.below(70), any_shape(dice, 5000));
        let (layout, side) = (dice.layout(&shape), dice.pick(&[Side::Left, Side::Right]));
        let (pool, wanted) = (patterned(dice, dtype, Layout::contiguous(&[length])), patterned(dice, dtype, layout));
        let (elements, mut order) = (values(&pool), (0..length).collect::<Vec<_>>());
        order.sort_by(|&a, &b| elements[a].compare(&elements[b]));
        let sorted = with_element!(dtype, T => Array::new(dtype, dice.layout(&[length]), |at| pool.at::<T>(order[at])));
        let output = Array::blank(DType::I64, Layout::contiguous(&shape));
        let mut job = SearchJob::over(sorted.input(), wanted.input(), side, output.output());
        run_scrambled(&mut job).unwrap();
        let before = |value: &Value| {
            let orders = elements.iter().map(|element| element.compare(value));
            orders.filter(|order| order.is_lt() || (order.is_eq() && side == Side::Right)).count() as i64
        };
        assert_eq!(output.values::<i64>(), values(&wanted).iter().map(before).collect::<Vec<_>>());
    }
}

#[test]
fn nonzero_lists_each_axis_in_row_major_order() {
    let dice = &mut Dice(6);
    for _ in 0..400 {
        let (shape, rarity) = ([&any_shape(dice, 40_000)[..], &[dice.below(4)]].concat(), dice.pick(&[1, 2, 50]));
        let flags = Array::new(DType::Bool, dice.layout(&shape), |_| (dice.below(rarity) == 0) as u8);
        let axis = dice.below(shape.len());
        let set = flags.values::<u8>().into_iter().enumerate().filter(|(_, flag)| *flag == 1);
        let inner: usize = shape[axis + 1..].iter().product();
        let expected: Vec<_> = set.map(|(flat, _)| (flat / inner % shape[axis]) as i64).collect();
        let output = Array::blank(DType::I64, Layout::contiguous(&[expected.len()]));
        run_scrambled(&mut NonzeroJob::over(flags.input(), axis, output.output())).unwrap();
        assert_eq!(output.values::<i64>(), expected);
    }
}

#[test]
fn nonzero_lists_as_many_as_it_counted_though_the_flags_change() {
    for (before, after, expected) in [(3, 1, [0, 1, 2, 3]), (3, 10, [0, 10, 0, 0])] {
        let flags = Array::new(DType::Bool, Layout::contiguous(&[12]), |at| (at % before == 0) as u8);
        let output = Array::blank(DType::I64, Layout::contiguous(&[4]));
        let mut job = NonzeroJob::over(flags.input(), 0, output.output());
        run_while_changing(&mut job, |_| flags.assign(|at| (at % after == 0) as u8)).unwrap();
        assert_eq!(output.values::<i64>(), expected);
    }
}

#[test]
fn one_hot_sets_each_label_or_names_the_first_bad_one() {
    let dice = &mut Dice(7);
    for _ in 0..400 {
        let (shape, depth, rarity) = (any_shape(dice, 40_000), 1 + dice.below(7), dice.pick(&[9, 30_000, usize::MAX]));
        let label_dtype = dice.pick(&[DType::I8, DType::U16, DType::I64, DType::U64]);
        let labels = Array::new(label_dtype, dice.layout(&shape), |_| match dice.below(rarity) {
            0 => dice.pick(&[-1, depth as i64, 100]),
            _ => dice.below(depth) as i64,
        });
        let output = Array::blank(dice.pick(&DType::REAL), Layout::contiguous(&[&shape[..], &[depth]].concat()));
        let outcome = run_scrambled(&mut OneHotJob::over(labels.input(), output.output()));
        let labels = values(&labels).into_iter().map(|it| if it.integer == 0 { it.float as i128 } else { it.integer });
        match labels.clone().find(|label| !(0..depth as i128).contains(label)) {
            Some(bad) => assert!(outcome.unwrap_err().message().starts_with(&format!("label {bad} is out"))),
            None => {
                let rows = labels.flat_map(|label| (0..depth as i128).map(move |at| (at == label) as i64));
                assert!(outcome.is_ok() && rows.eq(output.values::<i64>()));
            }
        }
    }
}

#[test]
fn scattered_additions_round_in_the_order_of_their_indices() {
    let dice = &mut Dice(8);
    for _ in 0..600 {
        let dtype = dice.pick(&DType::REAL);
        let wide = if dtype.is_float() { dtype.promote(dice.pick(&[dtype, DType::F32, DType::F64])) } else { dtype };
        let ([outer, length, inner], index_shape) = ([0; 3].map(|_| dice.pick(&[1, 2, 5])), any_shape(dice, 9000));
        let shape = [&[outer], &index_shape[..], &[inner]].concat();
        let array = Array::new(dtype, dice.layout(&[outer, length, inner]), |at| at as i64);
        let addends = Array::new(wide, dice.layout(&shape), |_| dice.below(2000) as f64 / 7.0 - 140.0);
        let positions =
            Array::new(DType::I16, dice.layout(&index_shape), |_| dice.below(2 * length) as i64 - length as i64);

        let (mut expected, at) = (array.values::<f64>(), positions.values::<i64>());
        let mut wrapping = array.values::<u64>();
        for (flat, (float, integer)) in addends.values::<f64>().into_iter().zip(addends.values::<u64>()).enumerate() {
            let row = flat / inner / at.len() * length + at[flat / inner % at.len()].rem_euclid(length as i64) as usize;
            let place = row * inner + flat % inner;
            let exact = expected[place] + float;
            let sum = if wide == DType::F64 { exact } else { exact as f32 as f64 };
            wrapping[place] = wrapping[place].wrapping_add(integer);
            expected[place] = with_element!(dtype, T => match dtype.is_integer() {
                true => T::from_u64(wrapping[place]).cast(),
                false => T::from_f64(sum).cast(),
            });
        }

        let layout = &array.view.layout;
        let selector = Selector::Positions { positions: positions.input(), axis: 1, length, stride: layout.strides[1] };
        let rest = layout.permuted(&[0, 2]);
        let selection = Selection { rest, selectors: vec![selector], position: 1, observer: None };
        run_scrambled(&mut ScatterJob::over(selection, Ends::Add(array.output(), addends.input()))).unwrap();
        assert_eq!(array.values::<f64>(), expected, "{wide} into {dtype}");
    }
}
