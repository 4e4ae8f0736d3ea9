//! Getting a thread ready to call `faer`.

use std::cell::Cell;

use belay_core::{Result, bail};
use belay_cpu::memory::{fits_without_cache, headroom};
use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};

/// `faer` takes twice a core's share of the last cache, and does not say how much that is.
const WORKSPACE_BYTES: usize = 32 << 20;

/// A thread's first product allocates a workspace, and aborts if it cannot. The process's first also looks up the caches'
/// sizes under a lock, which a long chunk must not hold.
pub fn prepare() -> Result<()> {
    thread_local!(static IS_READY: Cell<bool> = const { Cell::new(false) });
    if !IS_READY.get() {
        let multiply = || {
            let zeros = Mat::<f64>::zeros(32, 32);
            matmul(zeros.clone().as_mut(), Accum::Replace, zeros.as_ref(), zeros.as_ref(), 1.0, Par::Seq);
            Some(())
        };
        if !fits_without_cache(|| headroom::claim(WORKSPACE_BYTES, multiply).is_some()) {
            bail!(Exhausted, "the system refused to allocate a factorisation's workspace");
        }
        IS_READY.set(true);
    }
    Ok(())
}
