use std::cell::Cell;
use std::mem::MaybeUninit;
use std::thread::LocalKey;

/// One cache line.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(crate) struct Line(MaybeUninit<[u8; 64]>);

pub(crate) const LINE: usize = size_of::<Line>();

/// Working memory that a thread keeps between chunks.
pub(crate) struct Scratch(Cell<Vec<Line>>);

impl Scratch {
    pub(crate) const fn new() -> Self {
        Self(Cell::new(Vec::new()))
    }

    /// Lends `work` at least `bytes` bytes, aligned to a line and with arbitrary contents.
    #[inline(always)]
    pub(crate) fn lend<R>(key: &'static LocalKey<Self>, bytes: usize, work: impl FnOnce(*mut u8) -> R) -> R {
        // A thread that is exiting may have dropped its own already.
        let mut lines = key.try_with(|scratch| scratch.0.take()).unwrap_or_default();
        if lines.capacity() * LINE < bytes {
            lines = Vec::with_capacity(bytes.div_ceil(LINE).next_power_of_two());
        }
        let result = work(lines.as_mut_ptr().cast());
        let _ = key.try_with(|scratch| scratch.0.set(lines));
        result
    }
}
