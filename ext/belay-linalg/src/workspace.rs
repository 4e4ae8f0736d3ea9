//! Scratch memory, handed out piece by piece.

use std::marker::PhantomData;

use belay_cpu::memory::Block;
use faer::MatMut;
use faer::dyn_stack::{MemStack, StackReq};

use crate::matrix::Real;

const CACHE_LINE: usize = 64;

pub struct Workspace<'a> {
    start: *mut u8,
    bytes: usize,
    block: PhantomData<&'a Block>,
}

/// The bytes between columns. An odd number of cache lines keeps a row's elements out of each other's cache sets.
fn column_bytes<T>(rows: usize) -> usize {
    let bytes = rows.max(1) * size_of::<T>();
    if bytes <= CACHE_LINE { bytes } else { (bytes.div_ceil(CACHE_LINE) | 1) * CACHE_LINE }
}

/// Whole cache lines. It saturates, for the allocation to refuse.
fn matrix_bytes<T>(rows: usize, columns: usize) -> usize {
    column_bytes::<T>(rows).saturating_mul(columns).checked_next_multiple_of(CACHE_LINE).unwrap_or(usize::MAX)
}

/// The workspace for matrices of these shapes, and then for a stack.
pub fn bytes_for<T>(shapes: &[(usize, usize)], stack: StackReq) -> usize {
    let matrices = shapes.iter().map(|&(rows, columns)| matrix_bytes::<T>(rows, columns));
    matrices.fold(stack.layout().map_or(usize::MAX, |layout| layout.size() + layout.align()), usize::saturating_add)
}

impl<'a> Workspace<'a> {
    /// # Safety
    /// While this or anything taken from it lives, no other thread reads what this one writes in the block, or writes
    /// what it reads.
    pub unsafe fn new(block: &'a Block) -> Self {
        Self { start: block.as_ptr(), bytes: block.bytes(), block: PhantomData }
    }

    /// A column-major matrix with arbitrary contents.
    pub fn matrix<T: Real>(&mut self, rows: usize, columns: usize) -> MatMut<'a, T> {
        let (start, bytes) = (self.start, matrix_bytes::<T>(rows, columns));
        self.bytes = self.bytes.checked_sub(bytes).expect("the scratch was sized for this matrix");
        self.start = start.wrapping_add(bytes);
        let step = column_bytes::<T>(rows) / size_of::<T>();
        // SAFETY: the columns lie within what was taken, which starts on a cache line, and any bits are a float.
        unsafe { MatMut::from_raw_parts_mut(start.cast(), rows, columns, 1, step as isize) }
    }

    /// The address of `count` indices with arbitrary values.
    pub fn into_indices(self, count: usize) -> *mut usize {
        assert!(count <= self.bytes / size_of::<usize>());
        self.start.cast()
    }

    /// All that is left.
    pub fn into_stack(self) -> &'a mut MemStack {
        // SAFETY: these bytes of the block have not been handed out.
        MemStack::new(unsafe { std::slice::from_raw_parts_mut(self.start.cast(), self.bytes) })
    }
}
