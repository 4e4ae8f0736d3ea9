use belay_core::{Element, Job, Result, with_element};

use crate::access::{Input, Output};
use crate::labels::Labels;
use crate::runs::piece;

/// The labels that a chunk checks, and the elements that one writes.
const CHUNK: usize = 1 << 16;

/// Writes a row of zeros for each label, with a one at its position. The first label out of range is the error.
pub struct OneHotJob {
    labels: Labels,
    output: Output,
    /// The first checks the labels, and the second writes.
    phases_begun: usize,
}

impl OneHotJob {
    pub(crate) fn over(labels: Input, output: Output) -> Self {
        Self { labels: Labels::new(labels, &output.layout.shape), output, phases_begun: 0 }
    }

    /// A chunk may begin and end within a row.
    fn fill<T: Element>(&self, chunk: usize, one: T) {
        let (own, depth) = (piece(chunk, CHUNK, self.output.layout.size()), self.labels.classes);
        let elements = self.output.cells(self.output.flat(own.clone()));
        elements.iter().for_each(|element| element.set(T::default()));
        self.labels.each(own.start / depth..own.end.div_ceil(depth), move |row, class| {
            elements.get((row * depth + class).wrapping_sub(own.start)).inspect(|element| element.set(one));
        });
    }
}

impl Job for OneHotJob {
    fn next_phase(&mut self) -> Result<usize> {
        self.labels.check()?;
        self.phases_begun += 1;
        let sizes = [self.labels.rows(), self.output.layout.size()];
        Ok(sizes.get(self.phases_begun - 1).map_or(0, |size| size.div_ceil(CHUNK)))
    }

    fn run_chunk(&self, chunk: usize) -> Result<()> {
        match self.phases_begun {
            1 => self.labels.each(piece(chunk, CHUNK, self.labels.rows()), |_, _| ()),
            _ => with_element!(self.output.dtype, T => self.fill(chunk, T::from_i64(1))),
        }
        Ok(())
    }
}
