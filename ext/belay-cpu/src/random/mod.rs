//! Random arrays from a counter-based generator: an element depends only on its stream and its position.

mod floats;
mod integers;
mod philox;
#[cfg(test)]
mod tests;

use belay_core::random::{Distribution, Scaling, Stream};
use belay_core::{DType, Job, Result, bail};

use crate::access::Output;
use crate::runs::piece;
use floats::BATCH;
use integers::{Integers, extend_shuffle};
pub use philox::block;

const CHUNK: usize = 1 << 14;

#[derive(Clone, Copy)]
enum Sampler {
    Floats(Scaling),
    Integers(Integers),
    /// Takes a phase for each chunk, since any step may move any earlier element.
    Shuffle,
}

pub struct RandomJob {
    stream: Stream,
    sampler: Sampler,
    output: Output,
    phases_begun: usize,
}

impl RandomJob {
    pub(crate) fn over(stream: Stream, distribution: Distribution, output: Output) -> Self {
        let sampler = match distribution {
            Distribution::Uniform { low, high } => Sampler::Floats(Scaling::uniform(output.dtype, low, high)),
            Distribution::Normal { mean, std } => Sampler::Floats(Scaling::normal(output.dtype, mean, std)),
            Distribution::Integers { low, high } => Sampler::Integers(Integers::new(low, high)),
            Distribution::Permutation => Sampler::Shuffle,
        };
        Self { stream, sampler, output, phases_begun: 0 }
    }

    fn elements_per_block(&self) -> usize {
        match self.sampler {
            Sampler::Floats(_) if self.output.dtype != DType::F64 => 4,
            Sampler::Integers(integers) if integers.is_wide() => 1,
            _ => 2,
        }
    }
}

impl Job for RandomJob {
    fn next_phase(&mut self) -> Result<usize> {
        let (dtype, chunks) = (self.output.dtype, self.output.layout.size().div_ceil(CHUNK));
        if matches!(self.sampler, Sampler::Floats(_)) != dtype.is_float() {
            bail!(DType, "this distribution cannot give {dtype}");
        }
        self.phases_begun += 1;
        Ok(match self.sampler {
            Sampler::Shuffle => (self.phases_begun <= chunks) as usize,
            _ if self.phases_begun == 1 => chunks,
            _ => 0,
        })
    }

    fn run_chunk(&self, chunk: usize) -> Result<()> {
        let (output, per_block) = (&self.output, self.elements_per_block());
        let range = piece(chunk + self.phases_begun - 1, CHUNK, output.layout.size());
        let mut batch = [[0; 2]; BATCH];
        for first in range.clone().step_by(BATCH) {
            let count = BATCH.min(range.end - first);
            let blocks = &mut batch[..count.div_ceil(per_block)];
            philox::fill(self.stream, (first / per_block) as u64, blocks);
            let words = blocks.as_flattened();
            match self.sampler {
                Sampler::Floats(scaling) => floats::write(scaling, words, output, first..first + count),
                Sampler::Integers(integers) => integers.write(words, output, first..first + count),
                Sampler::Shuffle => extend_shuffle(&words[..count], output, first),
            }
        }
        Ok(())
    }
}
