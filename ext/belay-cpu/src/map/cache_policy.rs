//! Which arrays are too large for the caches.

use super::program::Program;
use super::space::{Space, StridedOperand};

/// Arrays smaller than this are likely in the second-level cache, where loading ahead only costs time.
pub(crate) const FAR_BYTES: usize = 1 << 20;
/// An output this large would be evicted before anyone reads it, so its old contents are not worth loading.
const HUGE_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, Default)]
pub(crate) struct CachePolicy {
    /// Whether the output is written with [`copy_past_cache`](crate::simd::copy_past_cache).
    pub bypasses: bool,
}

impl CachePolicy {
    /// For a whole job's space, whose last operand is the output.
    #[inline]
    pub fn plan(program: &Program, space: &Space) -> Self {
        let (count, (inputs, output)) = (space.size(), space.operands.split_at(program.sources()));
        let is_huge = |output: &StridedOperand| {
            let in_place = inputs.iter().any(|input| input.start == output.start);
            count.saturating_mul(output.size()) >= HUGE_BYTES
                && output.strides.last() == Some(&(output.size() as isize))
                && !in_place
        };
        Self { bypasses: cfg!(target_arch = "x86_64") && output.iter().any(is_huge) }
    }
}
