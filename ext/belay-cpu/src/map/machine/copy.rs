//! Moves boxes of elements between any two sets of strides.

use belay_core::{Scalar, Width, with_word};
use smallvec::SmallVec;

use super::transpose::{self, transpose};
use crate::map::axis::{Axis, UNIT};
use crate::simd::{copy_past_cache, vectorized};

/// Rows shorter than this cost more to start than to copy.
const SHORT_ROW: usize = 8;

/// Writes `count` copies of the element whose bits are `word`.
///
/// # Safety
/// `target` is aligned and has space for them.
pub(super) unsafe fn fill(target: *mut u8, word: Scalar, width: Width, count: usize) {
    // SAFETY: the caller guarantees it.
    unsafe { with_word!(width, T => vectorized!(fill_row(target.cast(), word as T, count))) }
}

/// # Safety
/// `target` has space for `count` elements.
#[inline(always)]
unsafe fn fill_row<T: Copy>(target: *mut T, value: T, count: usize) {
    // SAFETY: the caller guarantees it.
    (0..count).for_each(|index| unsafe { target.add(index).write(value) });
}

/// Copies a box of elements. With no `width` it writes the source's addresses, as int64s.
///
/// # Safety
/// Both boxes are aligned and allocated, and they do not overlap. If it `bypasses` the cache, a fence follows.
pub(super) unsafe fn copy_box(
    width: Option<Width>,
    extents: &[usize],
    (target, to): (*mut u8, &[isize]),
    (source, from): (*const u8, &[isize]),
    bypasses: bool,
) {
    let mut axes = SmallVec::<[Axis; 4]>::new();
    for ((&length, &to), &from) in extents.iter().zip(to).zip(from).filter(|((length, _), _)| **length != 1) {
        match axes.last_mut() {
            Some(outer) if outer.to == to * length as isize && outer.from == from * length as isize => {
                *outer = Axis { length: outer.length * length, to, from };
            }
            _ => axes.push(Axis { length, to, from }),
        }
    }
    let last = axes.pop().unwrap_or(UNIT);
    let size = width.map_or(0, Width::bytes);
    let step = size as isize;
    let fills_vector = |axis: &Axis| axis.length * size >= transpose::VECTOR;
    if let Some(width) = width
        && last.to == step
        && last.from != 0
        && last.from != step
        && fills_vector(&last)
    {
        let across = axes.iter().position(|axis| axis.from == step && fills_vector(axis));
        if let Some(across) = across.map(|at| axes.remove(at)) {
            // SAFETY: each plane lies within the boxes.
            let plane = |to, from| unsafe { with_word!(width, T => copy_transposed::<T>(to, from, across, last)) };
            return for_each_plane(&axes, target, source, &plane);
        }
    }
    let longest = (0..axes.len()).max_by_key(|&at| axes[at].length);
    let (rows, row) = match longest.map_or(UNIT, |at| axes.remove(at)) {
        other if last.length < SHORT_ROW && other.length > last.length => (last, other),
        other => (other, last),
    };
    // SAFETY: each plane lies within the boxes.
    for_each_plane(&axes, target, source, &|target, source| unsafe {
        match width {
            None => number_rows(target, source, rows, row),
            _ if bypasses && row.to == step && row.from == step => {
                rows.for_each(target, source, |target, source| copy_past_cache(target, source, row.length * size));
            }
            Some(width) => with_word!(width, T => copy_rows::<T>(target, source, rows, row)),
        }
    });
}

/// Copies a plane whose source is adjacent along `across` and whose target is adjacent along `along`.
///
/// # Safety
/// As for [`copy_box`].
unsafe fn copy_transposed<T: Copy>(target: *mut u8, source: *const u8, across: Axis, along: Axis) {
    let side = transpose::VECTOR / size_of::<T>();
    let ((rows, last_rows), (columns, last_columns)) = (across.split(side), along.split(side));
    // SAFETY: the squares and the two margins lie within the planes.
    unsafe {
        transpose::<T>(target, source, rows, columns);
        if last_columns.length > 0 {
            let (target, source) = columns.past(target, source);
            copy_rows::<T>(target, source, last_columns, across);
        }
        if last_rows.length > 0 {
            let (target, source) = rows.past(target, source);
            copy_rows::<T>(target, source, last_rows, columns);
        }
    }
}

fn for_each_plane(axes: &[Axis], target: *mut u8, source: *const u8, plane: &dyn Fn(*mut u8, *const u8)) {
    match axes {
        [] => plane(target, source),
        [axis, inner @ ..] => {
            axis.for_each(target, source, |target, source| for_each_plane(inner, target, source, plane));
        }
    }
}

/// # Safety
/// As for [`copy_box`].
unsafe fn number_rows(target: *mut u8, first: *const u8, rows: Axis, row: Axis) {
    rows.for_each(target, first, |target: *mut i64, first| {
        let (count, first, step) = (row.length as isize, first.addr() as isize, row.from);
        // SAFETY: the caller guarantees it.
        let number =
            |index: isize, stride: isize| unsafe { *target.offset(index * stride) = (first + index * step) as i64 };
        match row.to / size_of::<i64>() as isize {
            1 => vectorized!((0..count).for_each(|index| number(index, 1))),
            stride => (0..count).for_each(|index| number(index, stride)),
        }
    });
}

/// # Safety
/// As for [`copy_box`].
pub(super) unsafe fn copy_rows<T: Copy>(target: *mut u8, source: *const u8, rows: Axis, row: Axis) {
    let (size, count) = (size_of::<T>() as isize, row.length);
    macro_rules! each_row {
        (|$target:ident, $source:ident| $body:expr) => {
            rows.for_each(
                target,
                source,
                #[inline(always)]
                |$target: *mut T, $source: *const T| $body,
            )
        };
    }
    // A stride that is known when compiling turns into shuffles.
    macro_rules! with_stride {
        ($stride:literal) => {{
            const STRIDE: isize = $stride;
            vectorized!(each_row!(|target, source| for index in 0..count {
                *target.add(index) = *source.offset(index as isize * STRIDE);
            }))
        }};
    }
    // SAFETY: the caller guarantees it.
    unsafe {
        match (row.to / size, row.from / size) {
            (1, 1) => each_row!(|target, source| target.copy_from_nonoverlapping(source, count)),
            (1, 0) => vectorized!(each_row!(|target, source| fill_row(target, *source, count))),
            (1, -1) => with_stride!(-1),
            (1, 2) => with_stride!(2),
            (1, 3) => with_stride!(3),
            _ => each_row!(|target, source| {
                row.for_each(target.cast(), source.cast(), |target: *mut T, source| *target = *source)
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::map::loops::select_kernel;
    use crate::simd::Isa;
    use crate::testing::Dice;

    fn elements(words: &[u128], width: Width) -> Vec<Vec<u8>> {
        words
            .iter()
            .flat_map(|word| word.to_ne_bytes())
            .collect::<Vec<_>>()
            .chunks(width.bytes())
            .map(Vec::from)
            .collect()
    }

    #[test]
    fn elements_of_every_width_are_copied_filled_and_selected_whole() {
        let dice = &mut Dice(1);
        for width in Width::ALL.into_iter().cycle().take(400) {
            let shape = [dice.pick(&[1, 2, 3]), dice.pick(&[1, 5, 33]), dice.pick(&[2, 17, 32])];
            let [from, to] = [true, false].map(|broadcasts| dice.awkward_layout(&shape, broadcasts));
            let length = from.offsets().chain(to.offsets()).max().unwrap() + 1;
            let source: Vec<u128> = (0..length).map(|_| (dice.word() as u128) << 64 | dice.word() as u128).collect();
            let (mut copied, mut filled, mut chosen) = (vec![0u128; length], vec![0u128; length], vec![0u128; length]);
            let (flags, word): (Vec<u8>, _) = ((0..length).map(|at| at as u8 % 3).collect(), source[0] as Scalar);
            let [from_strides, to_strides] =
                [&from, &to].map(|it| it.strides.iter().map(|stride| stride * width as isize).collect::<Vec<_>>());
            // SAFETY: each buffer has `length` elements of any width.
            unsafe {
                let target = (copied.as_mut_ptr().cast::<u8>().add(to.offset * width.bytes()), &to_strides[..]);
                let first = source.as_ptr().cast::<u8>().add(from.offset * width.bytes());
                copy_box(Some(width), &shape, target, (first, &from_strides), false);
                fill(filled.as_mut_ptr().cast(), word, width, length);
                let operands = [flags.as_ptr(), source.as_ptr().cast(), filled.as_ptr().cast()];
                select_kernel(width, Isa::current()).run(chosen.as_mut_ptr().cast(), operands, length).unwrap();
            }
            let [source, copied, filled, chosen] = [source, copied, filled, chosen].map(|it| elements(&it, width));
            assert!(from.offsets().zip(to.offsets()).all(|(from, to)| source[from] == copied[to]), "{width:?}");
            let constant = [&word.to_le_bytes()[..], &[0; 16]].concat();
            assert!(filled[..length].iter().all(|element| element[..] == constant[..width.bytes()]), "{width:?}");
            assert!((0..length).all(|at| chosen[at] == *if flags[at] != 0 { &source[at] } else { &filled[at] }));
        }
    }
}
