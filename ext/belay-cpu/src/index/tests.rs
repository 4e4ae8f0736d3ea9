use std::sync::Arc;

use belay_core::{Bool, DType, ErrorKind, Layout, Result, Shape, bail, broadcast_shapes};
use parking_lot::Mutex;

use super::selection::Checked;
use super::*;
use crate::testing::{Array, Dice, run_scrambled, run_while_changing};

/// What indexes some leading axes of those that are left.
enum Index {
    All,
    Positions(Array),
    Mask(Array),
}

fn select(array: &Array, indices: &[Index], position: usize) -> Checked {
    let layout = &array.view.layout;
    let (mut rest, mut selectors, mut axes) = (Layout::at(layout.offset), Vec::new(), layout.axes().enumerate());
    for index in indices {
        match index {
            Index::All => axes.next().into_iter().for_each(|(_, (length, stride))| rest.push(length, stride)),
            Index::Positions(positions) => {
                let (axis, (length, stride)) = axes.next().unwrap();
                selectors.push(Selector::Positions { positions: positions.input(), axis, length, stride });
            }
            Index::Mask(mask) => {
                let strides = axes.by_ref().take(mask.view.layout.ndim()).map(|(_, (_, stride))| stride).collect();
                selectors.push(Selector::Mask { mask: mask.input(), strides });
            }
        }
    }
    axes.for_each(|(_, (length, stride))| rest.push(length, stride));
    Selection { rest, selectors, position, observer: None }
}

/// The selection's shape and its elements' offsets, one at a time.
fn reference(array: &Array, indices: &[Index], position: usize) -> Result<(Shape, Vec<usize>)> {
    let selection = select(array, indices, position);
    let arrays = indices.iter().filter_map(|index| match index {
        Index::All => None,
        Index::Positions(array) | Index::Mask(array) => Some(array),
    });
    let mut lists: Vec<(Layout, Vec<usize>)> = Vec::new();
    for (selector, array) in selection.selectors.iter().zip(arrays) {
        let (values, shape) = (array.values::<i64>().into_iter(), array.view.layout.shape.clone());
        lists.push(match selector {
            &Selector::Positions { length, stride, .. } => {
                let offsets = values.map(|at| (at.rem_euclid(length as i64) as isize * stride) as usize);
                (Layout::contiguous(&shape), offsets.collect())
            }
            Selector::Mask { strides, .. } => {
                let all = Layout { shape, strides: strides.clone(), offset: 0 }.offsets();
                let set: Vec<_> = all.zip(values).filter(|&(_, flag)| flag != 0).map(|(offset, _)| offset).collect();
                (Layout::contiguous(&[set.len()]), set)
            }
        });
    }
    let index_shape =
        lists.iter().try_fold(Shape::new(), |shape, (layout, _)| broadcast_shapes(&shape, &layout.shape))?;
    let mut whole = selection.rest.clone();
    whole.shape.insert_from_slice(position, &index_shape);
    whole.strides.insert_many(position, index_shape.iter().map(|_| 0));
    let mut offsets: Vec<_> = whole.offsets().collect();
    for (mut layout, list) in lists {
        (position..selection.rest.ndim()).for_each(|_| layout.push(1, 0));
        for (offset, at) in offsets.iter_mut().zip(layout.broadcast_to(&whole.shape)?.offsets()) {
            *offset = offset.wrapping_add(list[at]);
        }
    }
    Ok((whole.shape, offsets))
}

fn gather(array: &Array, selection: Checked, shape: &[usize]) -> Result<Vec<i64>> {
    let output = Array::blank(array.view.dtype, Layout { offset: 1, ..Layout::contiguous(shape) });
    run_scrambled(&mut GatherJob::over(selection, array.input(), output.output()))?;
    Ok(output.values())
}

fn scatter(array: &Array, selection: Checked, values: &Array) -> Result<usize> {
    run_scrambled(&mut ScatterJob::over(selection, Ends::Scatter(array.output(), values.input())))
}

fn noise(dice: &mut Dice, dtype: DType, shape: &[usize]) -> Array {
    Array::new(dtype, dice.layout(shape), |_| dice.below(1 << 30) as i64)
}

fn positions(dice: &mut Dice, shape: &[usize], length: usize) -> Index {
    use DType::*;
    let dtype = dice.pick(if length < 100 { &[I8, I16, I32, I64, U8, U16, U32, U64] } else { &[I32, I64, U32, U64] });
    let back = if matches!(dtype, I8 | I16 | I32 | I64) { length } else { 0 };
    Index::Positions(Array::new(dtype, dice.layout(shape), |_| dice.below(length + back) as i64 - back as i64))
}

fn mask(dice: &mut Dice, shape: &[usize]) -> Index {
    let percent = dice.pick(&[2, 50, 50, 100]);
    Index::Mask(Array::new(DType::Bool, dice.layout(shape), |_| Bool::from(dice.below(100) < percent)))
}

fn check(dice: &mut Dice, shape: &[usize], indices: &[Index], position: usize) {
    let dtype = dice.pick(&[DType::U8, DType::I16, DType::I32, DType::I64]);
    let array = noise(dice, dtype, shape);
    let Ok((shape, offsets)) = reference(&array, indices, position) else {
        return assert_eq!(
            gather(&array, select(&array, indices, position), &[]).unwrap_err().kind(),
            ErrorKind::Index
        );
    };
    let expected: Vec<i64> = offsets.iter().map(|&offset| array.at(offset)).collect();
    assert!(gather(&array, select(&array, indices, position), &shape).unwrap() == expected, "gathering {shape:?}");

    let skipped = dice.pick(&[0, 0, 1, 9]);
    let given: Vec<_> = shape.iter().skip(skipped).map(|&length| dice.pick(&[length, length, length, 1])).collect();
    let values = noise(dice, dtype, &given);
    let mut expected: Vec<i64> = (0..array.whole_storage().len()).map(|offset| array.at(offset)).collect();
    for (&to, from) in offsets.iter().zip(values.view.layout.broadcast_to(&shape).unwrap().offsets()) {
        expected[to] = values.at(from);
    }
    scatter(&array, select(&array, indices, position), &values).unwrap();
    assert!((0..expected.len()).all(|offset| array.at::<i64>(offset) == expected[offset]), "scattering {shape:?}");
}

#[test]
fn small_selections_match_the_reference() {
    let dice = &mut Dice(1);
    for _ in 0..5000 {
        let shape: Vec<_> = (0..dice.below(5)).map(|_| dice.pick(&[0, 1, 2, 2, 3, 3, 4, 5, 18])).collect();
        let index_shape: Vec<_> = (0..dice.below(3)).map(|_| dice.pick(&[0, 1, 2, 2, 3, 3, 7])).collect();
        let (mut indices, mut axis, mut kept) = (Vec::new(), 0, 0);
        while axis < shape.len() {
            let kind = dice.below(6);
            let axes = if kind == 0 { dice.below(3).min(shape.len() - axis) } else { 1 };
            indices.push(match kind {
                0 => mask(dice, &shape[axis..axis + axes]),
                1..=2 if shape[axis] > 0 => {
                    let own: Vec<_> = index_shape.iter().skip(dice.below(2)).map(|&n| dice.pick(&[n, n, 1])).collect();
                    positions(dice, &own, shape[axis])
                }
                _ => {
                    kept += 1;
                    Index::All
                }
            });
            axis += axes;
        }
        let position = dice.below(kept + 1);
        check(dice, &shape, &indices, position);
    }
}

#[test]
fn selections_of_many_chunks_match_the_reference() {
    let dice = &mut Dice(2);
    for _ in 0..4 {
        let cases = [
            (vec![1000], vec![positions(dice, &[150_000], 1000)], 0),
            (vec![3, 600_000], vec![positions(dice, &[2], 3)], 0),
            (vec![50, 9], vec![positions(dice, &[20_000], 50)], 0),
            (vec![30_000, 5], vec![Index::All, positions(dice, &[3], 5)], 1),
            (vec![3, 40, 2], vec![Index::All, positions(dice, &[20_000], 40)], 1),
            (vec![70, 80], vec![positions(dice, &[300, 1], 70), positions(dice, &[200], 80)], 0),
            (vec![500, 301], vec![mask(dice, &[500, 301])], 0),
            (vec![2, 140_000, 2], vec![Index::All, mask(dice, &[140_000])], 1),
        ];
        cases.iter().for_each(|(shape, indices, position)| check(dice, shape, indices, *position));
    }
}

#[test]
fn the_first_bad_position_is_reported_before_anything_is_written() {
    let array = Array::of(&[3], &[1i64, 2, 3]);
    let mut wanted = vec![-3i64; 300_000];
    (wanted[70_000], wanted[70_001], wanted[299_999]) = (9, i64::MIN, 3);
    let indices = [Index::Positions(Array::of(&[300_000], &wanted))];
    let error = scatter(&array, select(&array, &indices, 0), &Array::of(&[], &[7i64])).unwrap_err();
    assert_eq!((error.kind(), error.message()), (ErrorKind::Index, "index 9 is out of range for axis 0 of length 3"));
    assert_eq!(array.values::<i64>(), [1, 2, 3]);
}

#[test]
fn extreme_positions_are_out_of_range_even_for_an_empty_result() {
    let array = Array::of::<i64>(&[0, 3], &[]);
    let signed = [3, -4, i64::MIN, i64::MAX].map(|at| (Array::of(&[1], &[at]), at as i128));
    for (wanted, at) in signed.into_iter().chain([3, 1 << 63, u64::MAX].map(|at| (Array::of(&[1], &[at]), at as i128)))
    {
        let error = gather(&array, select(&array, &[Index::All, Index::Positions(wanted)], 1), &[0, 1]).unwrap_err();
        assert_eq!(error.message(), format!("index {at} is out of range for axis 1 of length 3"));
    }
}

#[test]
fn positions_that_change_once_checked_stay_on_their_axis() {
    for (wild, place) in [(3, 2), (-4, 2), (i64::MIN, 2), (i64::MAX, 2), (-3, 0)] {
        let (array, output) = (Array::of(&[3], &[10i64, 11, 12]), Array::of(&[2], &[7i64; 2]));
        let indices = [Index::Positions(Array::of(&[2], &[1i64; 2]))];
        let [Index::Positions(positions)] = &indices else { unreachable!() };
        let mut job = GatherJob::over(select(&array, &indices, 0), array.input(), output.output());
        run_while_changing(&mut job, |_| positions.assign(|at| [1, wild][at])).unwrap();
        assert_eq!(output.values::<i64>(), [11, 10 + place]);
    }
}

#[test]
fn a_mask_that_changes_once_counted_picks_as_many_as_before() {
    for (width, flag) in [(1, 0u8), (1, 1), (2, 0), (2, 1)] {
        let array = Array::new(DType::I64, Layout::contiguous(&[150_000, width]), |at| (at / width) as i64);
        let output = Array::blank(DType::I64, Layout::contiguous(&[75_000, width]));
        let indices = [Index::Mask(Array::new(DType::Bool, Layout::contiguous(&[150_000]), |at| at as u8 % 2))];
        let [Index::Mask(mask)] = &indices else { unreachable!() };
        let mut job = GatherJob::over(select(&array, &indices, 0), array.input(), output.output());
        run_while_changing(&mut job, |_| mask.assign(|_| flag)).unwrap();
        let picked = output.values::<i64>();
        assert!(picked.is_sorted() && picked.iter().all(|row| (0..150_000).contains(row)));
    }
}

#[test]
fn mismatched_shapes_are_named() {
    let array = Array::of(&[2, 2], &[1i64, 2, 3, 4]);
    let both = || Index::Mask(Array::of(&[2], &[Bool(1); 2]));
    let error =
        gather(&array, select(&array, &[both(), Index::Positions(Array::of(&[3], &[0i8; 3]))], 0), &[3]).unwrap_err();
    assert_eq!(error.message(), "index arrays of shapes [2] and [3] cannot be broadcast together");
    assert_eq!(gather(&array, select(&array, &[both()], 0), &[3]).unwrap_err().kind(), ErrorKind::Shape);
    let error = scatter(&array, select(&array, &[both()], 0), &Array::of(&[2, 1, 2], &[0i64; 4])).unwrap_err();
    assert_eq!(error.message(), "values of shape [2, 1, 2] cannot be broadcast to a selection of shape [2, 2]");
    scatter(&array, select(&array, &[both()], 0), &Array::of(&[1, 1, 1, 2], &[8i64, 9])).unwrap();
    assert_eq!(array.values::<i64>(), [8, 9, 8, 9]);
}

#[test]
fn a_huge_broadcast_selection_is_refused() {
    let array = Array::of(&[1, 1], &[1i64]);
    let zeros = |shape: &[usize]| {
        let mut zero = Array::of(&[], &[0i8]);
        zero.view.layout = zero.view.layout.broadcast_to(shape).unwrap();
        Index::Positions(zero)
    };
    let error =
        scatter(&array, select(&array, &[zeros(&[1 << 40, 1]), zeros(&[1 << 40])], 0), &Array::of(&[], &[7i64]));
    assert_eq!(error.unwrap_err().kind(), ErrorKind::Shape);
}

#[test]
fn an_observer_sees_each_element_and_can_end_the_job() {
    let array = Array::of(&[3, 2], &[0i64, 1, 2, 3, 4, 5]);
    let indices = [Index::Positions(Array::of(&[2], &[-1i8, 0]))];
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    let note: Observer = Box::new(move |offset| {
        log.lock().push(offset);
        Ok(())
    });
    gather(&array, Selection { observer: Some(note), ..select(&array, &indices, 0) }, &[2, 2]).unwrap();
    assert_eq!(*seen.lock(), [4, 5, 0, 1]);
    let refuse: Observer = Box::new(|offset| bail!(Range, "saw {offset}"));
    let error =
        scatter(&array, Selection { observer: Some(refuse), ..select(&array, &indices, 0) }, &Array::of(&[], &[7i64]));
    assert_eq!(error.unwrap_err().message(), "saw 4");
}
