//! Storages that are parts of a mapped file.

use std::sync::Arc;

use belay_core::{DType, Device, Error, ErrorKind, Result};
use belay_files::{DiskFile, Mmap};

use belay_tensor::Array;
use belay_tensor::storage::{Ownership, Storage};

pub fn map_file(file: &DiskFile) -> Result<Arc<Mmap>> {
    // SAFETY: whoever asks for a mapping vouches that the file stays whole, and no bytes are invalid as elements.
    unsafe { file.map() }.map(Arc::new).map_err(|error| match error.kind() {
        // Garbage may be holding all the mappings that a process can have.
        ErrorKind::System(libc::ENOMEM) => Error::new(ErrorKind::MemoryFull, "the system refused to map it"),
        _ => error,
    })
}

/// A vector that lies in a mapped file, and can never be written.
pub fn mapped_array(dtype: DType, length: usize, file: Arc<Mmap>, offset: usize) -> Array {
    let base = file[offset..][..length * dtype.size()].as_ptr().cast_mut();
    assert!(base.addr().is_multiple_of(dtype.size()));
    // SAFETY: the elements are aligned and lie within the mapping.
    let storage = unsafe { Storage::foreign((dtype, length), (Device::Cpu, base, None), Ownership::Mapped, file) };
    Array::whole(Arc::new(storage))
}
