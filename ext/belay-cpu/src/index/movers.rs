//! The loops that copy selected elements, or add to them one at a time and in order.

use std::ops::Range;

use belay_core::{BF16, Bool, DType, Element, F16, Kind, Width, with_element, with_float, with_word};

use crate::access::{Elements, Input, Output};
use crate::runs::Run;
use crate::simd::{prefetch_run, vectorized};

/// The CPU cannot guess where a selected row begins, so this much of each is asked for this many indices early.
const HEAD_BYTES: usize = 256;
const ROWS_AHEAD: usize = 4;

/// The indexed array, and then the values that a gather writes or a scatter reads.
pub enum Ends {
    Gather(Input, Output),
    Scatter(Output, Input),
    /// The values have the array's dtype, or else a wider one of its kind, in which each sum is taken before it is rounded.
    Add(Output, Input),
}

impl Ends {
    pub fn arrays(&self) -> [&Elements; 2] {
        match self {
            Self::Gather(array, output) => [array, output],
            Self::Scatter(array, values) | Self::Add(array, values) => [array, values],
        }
    }

    pub fn dtypes_agree(&self) -> bool {
        let [array, values] = self.arrays().map(|array| array.dtype);
        let is_wider = matches!(values.part(), DType::F32 | DType::F64) && array.kind() == values.kind();
        array == values || (matches!(self, Self::Add(..)) && is_wider && array != DType::C128)
    }

    pub fn mover(&self) -> Mover<'_> {
        fn widening<T: Element>(values: DType) -> Loop {
            if values == DType::F32 { add::<T, f32, 1> } else { add::<T, f64, 1> }
        }
        assert!(self.dtypes_agree());
        let [array, values] = self.arrays().map(|array| array.dtype);
        let run: Loop = match self {
            Self::Gather(..) => copy_loop::<true>(array.width()),
            Self::Scatter(..) => copy_loop::<false>(array.width()),
            Self::Add(..) if array == DType::Bool => add::<Bool, Bool, 1>,
            Self::Add(..) if values == DType::C64 => add::<f32, f32, 2>,
            Self::Add(..) if array == DType::C64 => add::<f32, f64, 2>,
            Self::Add(..) if array == DType::C128 => add::<f64, f64, 2>,
            // Integers wrap alike whatever their sign.
            Self::Add(..) if array == values => with_element!(
                array.to_unsigned(), T => add::<T, T, 1>;
                U8 u8, U16 u16, U32 u32, U64 u64, F16 F16, BF16 BF16, F32 f32, F64 f64;
                other => unreachable!("{other} has an unsigned form")
            ),
            Self::Add(..) => with_float!(array, widening(values)),
        };
        Mover { arrays: self.arrays(), run }
    }
}

/// The offsets that some indices select in the array, which may stand for negative distances.
#[derive(Clone, Copy)]
pub struct Offsets<'a> {
    list: &'a [usize],
    /// None is below the first or above the second.
    bounds: [i128; 2],
}

impl<'a> Offsets<'a> {
    pub fn new(list: &'a [usize]) -> Self {
        let bounds = vectorized!({
            let (mut least, mut greatest) = (isize::MAX, isize::MIN);
            for &offset in list {
                (least, greatest) = (least.min(offset as isize), greatest.max(offset as isize));
            }
            [least, greatest]
        });
        Self { list, bounds: bounds.map(|bound| bound as i128) }
    }

    pub fn part(self, indices: Range<usize>) -> Self {
        Self { list: &self.list[indices], ..self }
    }
}

/// Takes the array with its indices' offsets, and the values with their run of as many indices. All the elements that
/// those reach are within the two arrays, which are the ends that it was chosen for.
type Loop = unsafe fn(Side, &[usize], Side, Run);

pub struct Mover<'a> {
    arrays: [&'a Elements; 2],
    run: Loop,
}

impl Mover<'_> {
    /// Each side has an outer run, its indices, and an inner run. None is empty.
    #[inline]
    pub fn run(&self, array: [Run; 2], offsets: Offsets, values: [Run; 2], indices: Run) {
        let lengths = |[outer, inner]: [Run; 2], indices: usize| [outer.length, indices, inner.length];
        assert!(lengths(array, offsets.list.len()) == lengths(values, indices.length));
        let checked = |elements: &Elements, [outer, inner]: [Run; 2], indices: [i128; 2]| {
            let (outer_bounds, inner_bounds) = (outer.bounds(), inner.bounds());
            elements.check([0, 1].map(|end| outer_bounds[end] + indices[end] + inner_bounds[end]));
            Side { base: elements.base, outer, inner }
        };
        let array = checked(self.arrays[0], array, offsets.bounds);
        let values = checked(self.arrays[1], values, indices.bounds());
        // SAFETY: both sides have just been checked.
        unsafe { (self.run)(array, offsets.list, values, indices) }
    }
}

#[derive(Clone, Copy)]
struct Side {
    base: *mut u8,
    outer: Run,
    inner: Run,
}

impl Side {
    #[inline(always)]
    fn origin<T>(self, outer: usize) -> *mut T {
        self.base.cast::<T>().wrapping_add(self.outer.offset(outer)).wrapping_add(self.inner.start)
    }
}

fn copy_loop<const GATHER: bool>(width: Width) -> Loop {
    with_word!(width, T => copy::<T, GATHER>)
}

/// # Safety
/// As for [`Loop`].
unsafe fn copy<T: Copy, const GATHER: bool>(array: Side, offsets: &[usize], values: Side, indices: Run) {
    let length = array.inner.length;
    let (from_stride, to_stride) =
        if GATHER { (array.inner.stride, values.inner.stride) } else { (values.inner.stride, array.inner.stride) };
    macro_rules! each_row {
        ($(if $looks_ahead:expr;)? |$from:ident, $to:ident| $body:expr) => {
            for outer in 0..array.outer.length {
                let (origin, mut theirs) =
                    (array.origin::<T>(outer), values.origin::<T>(outer).wrapping_add(indices.start));
                for (_index, &offset) in offsets.iter().enumerate() {
                    $(if let Some(&later) = offsets.get(_index + ROWS_AHEAD).filter(|_| $looks_ahead) {
                        prefetch_run(origin.wrapping_add(later).cast(), HEAD_BYTES);
                    })?
                    let ours = origin.wrapping_add(offset);
                    let ($from, $to) = if GATHER { (ours, theirs) } else { (theirs, ours) };
                    $body;
                    theirs = theirs.wrapping_offset(indices.stride);
                }
            }
        };
    }
    // SAFETY: each row has `length` elements at these strides, and the two sides do not alias.
    unsafe {
        match (length, from_stride, to_stride) {
            (1, _, _) => each_row!(|from, to| *to = *from),
            (_, 1, 1) => {
                each_row!(if length * size_of::<T>() >= HEAD_BYTES; |from, to| to.copy_from_nonoverlapping(from, length))
            }
            (_, 0, 1) => each_row!(|from, to| std::slice::from_raw_parts_mut(to, length).fill(*from)),
            _ => each_row!(|from, to| for step in 0..length as isize {
                *to.offset(step * to_stride) = *from.offset(step * from_stride);
            }),
        }
    }
}

#[inline(always)]
fn sum<T: Element, V: Element>(element: T, value: V) -> T {
    match V::DTYPE.kind() {
        Kind::Float if V::DTYPE == DType::F64 => T::from_f64(element.cast::<f64>() + value.cast::<f64>()),
        Kind::Float => T::from_f32(element.cast::<f32>() + value.cast::<f32>()),
        Kind::Bool => T::from_word(element.to_word() | value.to_word()),
        _ => T::from_word(element.to_word().wrapping_add(value.to_word())),
    }
}

/// A complex element has two `PARTS`.
///
/// # Safety
/// As for [`Loop`].
unsafe fn add<T: Element, V: Element, const PARTS: usize>(array: Side, offsets: &[usize], values: Side, indices: Run) {
    let (length, strides) = (array.inner.length as isize, (array.inner.stride, values.inner.stride));
    for outer in 0..array.outer.length {
        let (rows, addends) = (array.origin::<[T; PARTS]>(outer), values.origin::<[V; PARTS]>(outer));
        for (index, &offset) in offsets.iter().enumerate() {
            let (row, addends) = (rows.wrapping_add(offset), addends.wrapping_add(indices.offset(index)));
            // SAFETY: each row has `length` elements at these strides, and the two sides do not alias.
            let add_at = |to, from| unsafe {
                for part in 0..PARTS {
                    (*row.offset(to))[part] = sum((*row.offset(to))[part], (*addends.offset(from))[part]);
                }
            };
            match (length, strides) {
                (1, _) => add_at(0, 0),
                (_, (1, 1)) => (0..length).for_each(|step| add_at(step, step)),
                _ => (0..length).for_each(|step| add_at(step * strides.0, step * strides.1)),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn elements_of_every_width_are_gathered_and_scattered_whole() {
        for width in Width::ALL {
            let mut buffers = [[0u128; 4]; 3];
            buffers[0] = [1, 2, 3, 4].map(|at| 0x0102_0304_0506_0708_090a_0b0c_0d0e_0f10 * at);
            let single = Run::adjacent(0, 1);
            let [array, selected, back] =
                buffers.each_mut().map(|it| Side { base: it.as_mut_ptr().cast(), outer: single, inner: single });
            // SAFETY: each buffer has four elements of any width.
            unsafe {
                copy_loop::<true>(width)(array, &[3, 1], selected, Run::adjacent(0, 2));
                copy_loop::<false>(width)(back, &[0, 2], selected, Run::adjacent(0, 2));
            }
            let [array, _, back] = buffers.map(|it| it.map(u128::to_ne_bytes).concat());
            let [array, back] = [&array, &back].map(|it| it.chunks(width.bytes()).collect::<Vec<_>>());
            assert_eq!(back[..4], [array[3], &[0; 16][..width.bytes()], array[1], &[0; 16][..width.bytes()]]);
        }
    }
}
