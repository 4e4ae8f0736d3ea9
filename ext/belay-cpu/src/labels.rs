//! The class of each row. Unlike a position in an index, a negative label does not count from the end.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use belay_core::network::label_error;
use belay_core::{Element, Result, with_integer};

use crate::access::{Flat, Input};

/// Labels that are read at a time, on the stack.
const BATCH: usize = 128;
const ALL_VALID: usize = usize::MAX;

pub struct Labels {
    labels: Flat<Input>,
    pub classes: usize,
    /// The first row with a bad label, so that the error does not depend on the order of the chunks.
    first_bad: AtomicUsize,
}

impl Labels {
    /// `table` has the labels' shape and one more axis, of classes.
    pub fn new(labels: Input, table: &[usize]) -> Self {
        Self { classes: table[labels.layout.ndim()], labels: Flat::new(labels), first_bad: ALL_VALID.into() }
    }

    pub fn rows(&self) -> usize {
        self.labels.size()
    }

    /// Visits these rows with their classes, and stops early if one has none.
    #[inline(always)]
    pub fn each(&self, rows: Range<usize>, visit: impl Fn(usize, usize)) {
        let mut batch = [0; BATCH];
        for first in rows.clone().step_by(BATCH) {
            let Some(classes) = self.load(first, &mut batch[..BATCH.min(rows.end - first)]) else { return };
            (first..).zip(classes).for_each(|(row, &class)| visit(row, class));
        }
    }

    fn load<'a>(&self, first: usize, batch: &'a mut [usize]) -> Option<&'a [usize]> {
        let classes = self.classes;
        let bad = with_integer!(self.labels.array.dtype, T => self.labels.zip(first, batch, move |class, label: T| {
            // A negative label wraps, and so is above any class.
            *class = label.cast::<u64>() as usize;
            *class >= classes
        }));
        if bad > 0 {
            self.first_bad.fetch_min(first + batch.iter().take_while(|&&class| class < classes).count(), Relaxed);
        }
        (bad == 0).then_some(batch)
    }

    /// Fails with the first bad label that was met.
    pub fn check(&self) -> Result<()> {
        let row @ ..ALL_VALID = self.first_bad.load(Relaxed) else { return Ok(()) };
        let (array, offset) = (&self.labels.array, self.labels.array.layout.offset_of(row));
        with_integer!(array.dtype, T => Err(label_error(array.get::<T>(offset), self.classes)))
    }
}
