//! Where an array's lanes lie, and copying strips of them to and from rows of a wide type.

use std::ops::Deref;

use belay_core::{Element, Layout, with_element};

use super::elements::{Elements, Input, Output};
use crate::simd::prefetch_run;

/// The strips in a row: enough to hide the latency of the arithmetic.
pub const SLOTS: usize = 16;
/// Strips that are not neighbours take turns of this many elements, so that the rows being filled stay in cache.
const TURN: usize = 8;
/// The CPU's own prefetching follows neither so many short strips nor long strides.
const STEPS_AHEAD: isize = 32;

/// Successive positions of one lane.
#[derive(Clone, Copy, Default)]
pub struct Strip {
    pub lane: usize,
    pub start: usize,
    pub length: usize,
}

pub struct Lanes<A> {
    array: A,
    /// The first element of each lane.
    heads: Layout,
    /// From one position in a lane to the next.
    stride: isize,
    count: usize,
    length: usize,
}

impl Lanes<Input> {
    /// Puts each strip in its slot of the rows, and leaves the other cells as they were.
    pub fn load<T: Element, const N: usize>(&self, strips: &[Strip], rows: &mut [[T; N]]) {
        with_element!(self.array.dtype, E => {
            // This also keeps the loops that it rules out from being compiled.
            assert!(T::DTYPE.is_float() || !E::DTYPE.is_float());
            // SAFETY: `pair` gives only addresses of the array's elements, whose type this is.
            self.pair(strips, rows, |at: *mut E, cell| *cell = unsafe { *at }.cast())
        })
    }
}

impl Lanes<Output> {
    pub fn store<T: Element, const N: usize>(&self, strips: &[Strip], rows: &mut [[T; N]]) {
        with_element!(self.array.dtype, E => {
            // As in `load`.
            assert_eq!(E::DTYPE.is_float(), T::DTYPE.is_float());
            // SAFETY: as in `load`.
            self.pair(strips, rows, |at: *mut E, cell| unsafe { *at = cell.cast() })
        })
    }
}

impl<A: Deref<Target = Elements>> Lanes<A> {
    pub fn new(array: A, axis: usize) -> Self {
        let mut heads = array.layout.clone();
        let (length, stride) = (heads.shape.remove(axis), heads.strides.remove(axis));
        Self { count: heads.size(), heads: heads.collapsed(), stride, length, array }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn length(&self) -> usize {
        self.length
    }

    #[inline(always)]
    fn first(&self, strip: &Strip) -> *mut u8 {
        assert!(strip.lane < self.count && strip.start.saturating_add(strip.length) <= self.length);
        let head = match self.heads.strides[..] {
            [step] => self.heads.offset.wrapping_add_signed(strip.lane as isize * step),
            [] => self.heads.offset,
            _ => self.heads.offset_of(strip.lane),
        };
        self.array.at(head.wrapping_add_signed(strip.start as isize * self.stride))
    }

    /// Visits the address of each element of the strips, with its cell. Panics at a strip that leaves its lane.
    #[inline(always)]
    fn pair<E, T, const N: usize>(&self, strips: &[Strip], rows: &mut [[T; N]], visit: impl Fn(*mut E, &mut T)) {
        let (mut firsts, mut lengths, stride) = ([std::ptr::null_mut::<E>(); N], [0; N], self.stride);
        let (mut shortest, mut longest, mut are_adjacent) = (usize::MAX, 0, strips.len() == N);
        for (slot, strip) in strips.iter().enumerate() {
            (firsts[slot], lengths[slot]) = (self.first(strip).cast(), strip.length);
            (shortest, longest) = (shortest.min(lengths[slot]), longest.max(lengths[slot]));
            are_adjacent &= firsts[slot] == firsts[0].wrapping_add(slot);
        }
        let at = |slot: usize, step: usize| firsts[slot].wrapping_offset(step as isize * stride);
        let ahead = |slot, step| at(slot, step).wrapping_offset(STEPS_AHEAD.wrapping_mul(stride)).cast();
        let (rows, mut done) = (&mut rows[..longest], 0);

        if N == 1 && stride == 1 {
            (0..longest).for_each(|step| visit(firsts[0].wrapping_add(step), &mut rows[step][0]));
            return;
        }
        while are_adjacent && done < shortest {
            prefetch_run(ahead(0, done), N * size_of::<E>());
            (0..N).for_each(|slot| visit(at(0, done).wrapping_add(slot), &mut rows[done][slot]));
            done += 1;
        }
        while done + TURN <= shortest.min(longest) {
            let rows = &mut rows[done..done + TURN];
            for (slot, _) in strips.iter().enumerate() {
                prefetch_run(ahead(slot, done), 1);
                (0..TURN).for_each(|step| visit(at(slot, done + step), &mut rows[step][slot]));
            }
            done += TURN;
        }
        for (step, row) in (done..).zip(&mut rows[done..]) {
            (0..N).filter(|&slot| step < lengths[slot]).for_each(|slot| visit(at(slot, step), &mut row[slot]));
        }
    }
}
