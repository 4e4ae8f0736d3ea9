use std::ops::Range;
use std::sync::Arc;

use belay_core::{DType, Layout, Reservation, Result, bail};
use parking_lot::{Mutex, MutexGuard};

use super::pool::{Block, Place, Pool};
use super::uses::Uses;

/// Bytes with arbitrary contents. Dropping it calls no driver, and is safe whatever the GPU is still doing with it.
pub struct Buffer {
    pool: Arc<Pool>,
    bytes: usize,
    block: Block,
    uses: Mutex<Uses>,
    /// Only a buffer whose block goes back to the pool has one.
    counted: Option<Reservation>,
}

impl Buffer {
    /// For bytes that the pool's budget counts as allocated.
    pub(crate) fn pooled(pool: &Arc<Pool>, counted: Reservation) -> Result<Arc<Self>> {
        let bytes = counted.bytes();
        pool.note_growth(bytes);
        let (block, uses) = pool.obtain(bytes)?;
        Ok(Arc::new(Self { pool: pool.clone(), bytes, block, uses: uses.into(), counted: Some(counted) }))
    }

    /// On a block that its caller will release.
    pub(super) fn unpooled(pool: &Arc<Pool>, block: Block, bytes: usize) -> Arc<Self> {
        Arc::new(Self { pool: pool.clone(), bytes, block, uses: Mutex::default(), counted: None })
    }

    pub(super) fn pool(&self) -> &Arc<Pool> {
        &self.pool
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub(super) fn place(&self) -> Place {
        self.pool.place
    }

    pub(super) fn range(&self) -> Range<u64> {
        self.block.range()
    }

    pub(super) fn uses(&self) -> MutexGuard<'_, Uses> {
        self.uses.lock()
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if self.counted.is_some() {
            self.pool.keep([(self.block, std::mem::take(self.uses.get_mut()))]);
        }
    }
}

/// An array as a GPU's kernel sees it. An output never has two positions on one element.
#[derive(Clone)]
pub struct View {
    pub buffer: Arc<Buffer>,
    pub dtype: DType,
    pub layout: Layout,
}

impl View {
    pub fn with_layout(&self, layout: Layout) -> Self {
        Self { buffer: self.buffer.clone(), dtype: self.dtype, layout }
    }

    /// Some of the bytes of a contiguous view.
    pub(crate) fn bytes(&self, range: Range<usize>) -> Self {
        assert!(self.layout.is_contiguous() && range.end <= self.nbytes());
        let offset = self.layout.offset * self.dtype.size() + range.start;
        Self { dtype: DType::U8, ..self.with_layout(Layout { offset, ..Layout::contiguous(&[range.len()]) }) }
    }

    pub(crate) fn nbytes(&self) -> usize {
        self.layout.size() * self.dtype.size()
    }

    /// Whether its first element is aligned for a pack of this many. Buffers themselves are aligned for any.
    pub(crate) fn is_aligned(&self, width: usize) -> bool {
        self.layout.offset.is_multiple_of(width)
    }

    pub(crate) fn context(&self) -> cudarc::driver::sys::CUcontext {
        self.buffer.pool.context.raw()
    }
}

/// Pinned host memory. The host can touch it only while no stream has a use of it ahead.
pub struct Staging(View);

impl Staging {
    pub fn new(pool: &Arc<Pool>, bytes: usize) -> Result<Self> {
        assert!(pool.place == Place::Pinned);
        let buffer = Buffer::pooled(pool, pool.budget.allocate_scratch(bytes)?)?;
        Ok(Self(View { buffer, dtype: DType::U8, layout: Layout::contiguous(&[bytes]) }))
    }

    /// For the launch or copy that is about to be enqueued.
    pub fn view(&self) -> &View {
        &self.0
    }

    pub fn is_idle(&self) -> Result<bool> {
        self.0.buffer.uses().are_over()
    }

    /// It must be idle, as a new one is.
    pub fn contents(&mut self) -> Result<&mut [u8]> {
        if Arc::strong_count(&self.0.buffer) > 1 || !self.is_idle()? {
            bail!(Internal, "internal error: staging memory is still in use");
        }
        // SAFETY: the memory is the host's; the GPU is done with it, and can be given no more work on it meanwhile.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.0.buffer.range().start as *mut u8, self.0.buffer.bytes) })
    }

    pub fn word(&mut self, index: usize) -> Result<u64> {
        Ok(u64::from_le_bytes(self.contents()?.as_chunks().0[index]))
    }
}
