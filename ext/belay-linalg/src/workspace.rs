//! Scratch memory, handed out piece by piece.

use std::marker::PhantomData;

use belay_cpu::memory::Block;
use faer::dyn_stack::{MemStack, StackReq};
use faer::{MatMut, c64};

const CACHE_LINE: usize = 64;

/// A number that any bits are a value of, so that scratch need not be cleared. Its default is 0.
///
/// # Safety
/// That must be so, and its size must divide a cache line.
pub unsafe trait Plain: Copy + Default + 'static {
    const ONE: Self;
}

// SAFETY: it is a float.
unsafe impl Plain for f32 {
    const ONE: Self = 1.0;
}

// SAFETY: it is a float.
unsafe impl Plain for f64 {
    const ONE: Self = 1.0;
}

// SAFETY: it is two floats.
unsafe impl Plain for c64 {
    const ONE: Self = c64::new(1.0, 0.0);
}

/// A complex matrix in scratch as a real one of twice the rows, with each imaginary part below its real part.
pub fn stacked(matrix: MatMut<c64>) -> MatMut<f64> {
    assert_eq!(matrix.row_stride(), 1);
    let (start, (rows, columns)) = (matrix.as_ptr_mut().cast(), matrix.shape());
    // SAFETY: a `c64` is two `f64` in that order, so these are the same bytes, borrowed for as long.
    unsafe { MatMut::from_raw_parts_mut(start, 2 * rows, columns, 1, 2 * matrix.col_stride()) }
}

pub struct Workspace<'a> {
    start: *mut u8,
    bytes: usize,
    block: PhantomData<&'a Block>,
}

/// The bytes between columns. An odd number of cache lines keeps a row's elements out of each other's cache sets.
fn column_bytes<T>(rows: usize) -> usize {
    let bytes = rows.max(1).saturating_mul(size_of::<T>());
    if bytes <= CACHE_LINE { bytes } else { (bytes.div_ceil(CACHE_LINE) | 1).saturating_mul(CACHE_LINE) }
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

    /// The same scratch, for a use that ends before this one goes on.
    pub fn borrowed(&mut self) -> Workspace<'_> {
        Workspace { start: self.start, bytes: self.bytes, block: PhantomData }
    }

    /// A column-major matrix with arbitrary contents.
    pub fn matrix<T: Plain>(&mut self, rows: usize, columns: usize) -> MatMut<'a, T> {
        let (start, bytes) = (self.start, matrix_bytes::<T>(rows, columns));
        self.bytes = self.bytes.checked_sub(bytes).expect("the scratch was sized for this matrix");
        self.start = start.wrapping_add(bytes);
        let step = column_bytes::<T>(rows) / size_of::<T>();
        // SAFETY: the columns lie within what was taken, which starts on a cache line, and any bits are a `T`.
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
