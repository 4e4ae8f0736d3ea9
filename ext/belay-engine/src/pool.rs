//! The owned pool that arguments are copied into, so that no queued op points into the caller's memory.

use std::ops::{Deref, DerefMut};

use belay_core::{Result, error};

use crate::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use crate::sync::{Mutex, statics};

/// Sizes are in units of the largest element, for which every slot is aligned.
const UNIT: usize = size_of::<u128>();
const SMALLEST: usize = 4;
/// Slots of up to 256 KiB are recycled, 1 MiB of each size.
const CLASSES: usize = 13;
const UNITS_KEPT: usize = 1 << 16;

statics! {
    static SPARE: Mutex<[Vec<Box<[u128]>>; CLASSES]> = Mutex::new([const { Vec::new() }; CLASSES]);
    static IN_USE: AtomicUsize = AtomicUsize::new(0);
}

/// Bytes in slots that have not come back yet.
pub fn argument_bytes() -> usize {
    IN_USE.load(Relaxed)
}

/// Words from the pool, with whatever their last user left in them.
pub struct Slot(Box<[u128]>);

fn class_of(units: usize) -> usize {
    (units.max(SMALLEST).next_power_of_two() / SMALLEST).ilog2() as usize
}

/// Unlike `vec!` it can fail, and unlike `resize` it touches no page.
fn zeroed(length: usize) -> Option<Box<[u128]>> {
    // SAFETY: no slot is empty, zeros are valid words, and a box frees with this same layout.
    unsafe {
        let start = std::alloc::alloc_zeroed(std::alloc::Layout::array::<u128>(length).ok()?);
        (!start.is_null()).then(|| Box::from_raw(std::ptr::slice_from_raw_parts_mut(start.cast(), length)))
    }
}

impl Slot {
    /// A slot of at least this many bytes.
    pub fn take(bytes: usize) -> Result<Self> {
        let class = class_of(bytes.div_ceil(UNIT));
        let spare = SPARE.lock().get_mut(class).and_then(Vec::pop);
        let length = if class < CLASSES { SMALLEST << class } else { bytes.div_ceil(UNIT) };
        let units = spare.or_else(|| zeroed(length)).ok_or_else(|| error!(Exhausted, "cannot copy {bytes} bytes"))?;
        IN_USE.fetch_add(size_of_val(&*units), Relaxed);
        Ok(Self(units))
    }

    pub fn as_bytes(&self) -> &[u8] {
        // SAFETY: the words are initialised, and any of their bytes is a valid `u8`.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr().cast(), size_of_val(&*self.0)) }
    }

    pub fn as_bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: as above, and any bytes make a valid word.
        unsafe { std::slice::from_raw_parts_mut(self.0.as_mut_ptr().cast(), size_of_val(&*self.0)) }
    }
}

impl Deref for Slot {
    type Target = [u64];

    #[inline]
    fn deref(&self) -> &[u64] {
        // SAFETY: each unit is two valid words.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr().cast(), self.0.len() * 2) }
    }
}

impl DerefMut for Slot {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u64] {
        // SAFETY: as above, and any two words make a valid unit.
        unsafe { std::slice::from_raw_parts_mut(self.0.as_mut_ptr().cast(), self.0.len() * 2) }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let units = std::mem::take(&mut self.0);
        IN_USE.fetch_sub(size_of_val(&*units), Relaxed);
        if !belay_core::recycles_memory() {
            return;
        }
        let mut spare = SPARE.lock();
        if let Some(class) = spare.get_mut(class_of(units.len())).filter(|class| class.len() * units.len() < UNITS_KEPT)
        {
            class.push(units);
        }
    }
}
