//! The negative log-likelihood of each row's label.

use belay_core::math::Float;
use belay_core::{DType, Job, Result};
use ndarray::ArrayView2;

use crate::access::{Input, Output};
use crate::labels::Labels;
use crate::runs::piece;

const ROWS_PER_CHUNK: usize = 1 << 12;

pub struct LossJob {
    log_probabilities: Input,
    labels: Labels,
    output: Output,
    chunks: usize,
}

impl LossJob {
    pub(crate) fn over(log_probabilities: Input, labels: Input, output: Output) -> Self {
        let labels = Labels::new(labels, &log_probabilities.layout.shape);
        Self { chunks: labels.rows().div_ceil(ROWS_PER_CHUNK), log_probabilities, labels, output }
    }

    fn run<T: Float>(&self, chunk: usize) {
        let Self { log_probabilities: table, labels, output, .. } = self;
        let (rows, classes) = (labels.rows(), labels.classes);
        let table = ArrayView2::from_shape((rows, classes), table.slice::<T>(table.flat(0..rows * classes)));
        let (table, losses) = (table.expect("a row for each label"), output.cells(output.flat(0..rows)));
        labels.each(piece(chunk, ROWS_PER_CHUNK, rows), |row, class| losses[row].set(T::ZERO - table[(row, class)]));
    }
}

impl Job for LossJob {
    fn next_phase(&mut self) -> Result<usize> {
        self.labels.check().map(|()| std::mem::take(&mut self.chunks))
    }

    fn run_chunk(&self, chunk: usize) -> Result<()> {
        let run = if self.output.dtype == DType::F64 { Self::run::<f64> } else { Self::run::<f32> };
        run(self, chunk);
        Ok(())
    }
}
