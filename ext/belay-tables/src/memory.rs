//! Buffers whose size a file decides. Rust would abort if the system refused one.

use belay_core::{Result, bail};

/// What must still be free afterwards, for the small allocations that cannot fail.
const HEADROOM: usize = 8 << 20;
/// Buffers below this are themselves such allocations.
const NEGLIGIBLE: usize = 32 << 10;

/// Comes before other code allocates up to this much.
pub fn check(bytes: usize) -> Result<()> {
    let mut trial = Vec::<u8>::new();
    if trial.try_reserve_exact(bytes.saturating_add(HEADROOM)).is_err() {
        bail!(Exhausted, "the system refused to allocate memory for decoding it");
    }
    // Or the compiler would drop the allocation, and take it to have succeeded.
    std::hint::black_box(&mut trial);
    Ok(())
}

#[inline]
pub fn reserve<T>(buffer: &mut Vec<T>, more: usize) -> Result<()> {
    if buffer.capacity() - buffer.len() >= more { Ok(()) } else { grow(buffer, more) }
}

#[cold]
fn grow<T>(buffer: &mut Vec<T>, more: usize) -> Result<()> {
    if buffer.try_reserve(more).is_err() {
        bail!(Exhausted, "the system refused to allocate {} bytes", more.saturating_mul(size_of::<T>()));
    }
    if buffer.capacity() * size_of::<T>() < NEGLIGIBLE { Ok(()) } else { check(0) }
}

/// Adds this many zeros, and gives them.
pub fn extend<T: Copy + Default>(buffer: &mut Vec<T>, more: usize) -> Result<&mut [T]> {
    let start = buffer.len();
    reserve(buffer, more)?;
    buffer.resize(start + more, T::default());
    Ok(&mut buffer[start..])
}
