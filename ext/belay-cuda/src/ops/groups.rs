//! Threads that work on one result together: kernels/reducers.cuh's `Groups`.

use crate::launch::{BLOCK, Launch, WARP};

/// A thread should have this many steps to take before its group grows from a warp to a block.
const STEPS_FOR_A_BLOCK: usize = 2;

#[derive(Clone, Copy)]
pub struct Groups {
    pub size: usize,
    pub count: usize,
}

impl Groups {
    /// Groups that each share `steps`.
    pub fn sharing(steps: usize, count: usize) -> Self {
        Self {
            size: if steps >= STEPS_FOR_A_BLOCK * BLOCK { BLOCK } else { steps.next_power_of_two().min(WARP) },
            count,
        }
    }

    pub fn threads(self) -> usize {
        self.size * self.count
    }
}

impl Launch {
    pub fn groups(self, groups: Groups) -> Self {
        self.word(groups.size.ilog2().into()).count(groups.count)
    }
}
