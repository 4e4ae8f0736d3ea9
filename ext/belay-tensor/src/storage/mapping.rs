//! Storages that are parts of a mapped file.

use std::sync::Arc;

use belay_core::{DType, Device, Error, ErrorKind, Result};
use belay_files::{DiskFile, Mmap};

use super::{Custody, Storage};

pub fn map_file(file: &DiskFile) -> Result<Arc<Mmap>> {
    // SAFETY: whoever asks for a mapping vouches that the file stays whole, and no bytes are invalid as elements.
    unsafe { file.map() }.map(Arc::new).map_err(|error| match error.kind() {
        // Garbage may be holding all the mappings that a process can have.
        ErrorKind::System(libc::ENOMEM) => Error::new(ErrorKind::MemoryFull, "the system refused to map it"),
        _ => error,
    })
}

impl Storage {
    /// Elements that lie in a mapped file, and can never be written.
    pub fn mapped(dtype: DType, length: usize, file: Arc<Mmap>, offset: usize) -> Self {
        let base = file[offset..][..length * dtype.size()].as_ptr().cast_mut();
        assert!(base.addr().is_multiple_of(dtype.size()));
        Self { custody: Custody::mapped(), ..Self::external(dtype, length, Device::Cpu, base, None, file) }
    }
}
