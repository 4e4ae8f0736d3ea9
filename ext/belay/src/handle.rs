//! `Belay::NDArray` objects: each owns one [`Array`].

use std::cell::OnceCell;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use belay_core::bail;
use belay_tensor::Array;
use magnus::{RClass, RModule};

use crate::ruby::{self, Class, Result, VALUE, Wrapped};
use crate::{fiber, out_of_memory};

pub use crate::ruby::data_type;

/// Handles that keep this many bytes alive never grow old, so that a minor GC can free them however many
/// collections they sat out while pinned.
const NEVER_PROMOTED_FROM: usize = 32 << 10;

struct Contents {
    array: Array,
    /// Takes the array's place from `attach_grad` on. A waiting call may still be borrowing the other.
    leaf: OnceCell<Box<Array>>,
    is_view: bool,
}

static CLASS: Class<Contents> = Class::new(c"Belay::NDArray");
static MADE: AtomicU32 = AtomicU32::new(0);
static FREED: AtomicU32 = AtomicU32::new(0);

impl Wrapped for Contents {
    fn bytes(&self) -> usize {
        size_of::<Self>() + self.array.nbytes().min(self.array.storage_bytes())
    }
}

impl Drop for Contents {
    fn drop(&mut self) {
        // Collections take turns, so this needs no atomic addition.
        FREED.store(freed().wrapping_add(1), Relaxed);
    }
}

impl Contents {
    #[inline]
    fn current(&self) -> &Array {
        self.leaf.get().map_or(&self.array, Box::as_ref)
    }
}

pub fn init(belay: RModule) -> std::result::Result<RClass, magnus::Error> {
    CLASS.define(belay)
}

/// How many handles the GC has freed, wrapping round.
pub fn freed() -> u32 {
    FREED.load(Relaxed)
}

#[inline]
pub fn wrap(array: Array) -> Result<VALUE> {
    wrap_as(array, false)
}

#[inline]
fn wrap_as(array: Array, is_view: bool) -> Result<VALUE> {
    static MOST: out_of_memory::HighWater = out_of_memory::HighWater::new();
    array.check_axes()?;
    array.publish();
    let made = MADE.load(Relaxed);
    out_of_memory::check_pile(&MOST, made.wrapping_sub(freed()) as usize, "arrays")?;
    // The GVL is held, so this needs no atomic addition.
    MADE.store(made.wrapping_add(1), Relaxed);
    let can_grow_old = array.storage_bytes() < NEVER_PROMOTED_FROM;
    Ok(CLASS.wrap_as(Contents { array, leaf: OnceCell::new(), is_view }, can_grow_old))
}

/// Wraps an array that was made from `source`. A view of a frozen handle is frozen too, and one that is taken in
/// `Belay.pause` is constant.
pub fn wrap_derived(array: Array, source: VALUE) -> Result<VALUE> {
    let array = if fiber::is_paused() && array.is_tracked() { array.detached() } else { array };
    let is_view = array_in(&source).is_some_and(|source| source.shares_storage(&array));
    let is_read_only = is_view && ruby::is_frozen(source);
    wrap_as(array, is_view).map(|handle| if is_read_only { ruby::freeze(handle) } else { handle })
}

/// The borrow is of the place that holds the handle, and so keeps it where the GC sees it.
#[inline]
pub fn array_in(value: &VALUE) -> Option<&Array> {
    CLASS.contents(value).map(Contents::current)
}

/// The array, if `attach_grad` has been called on this very handle.
pub fn leaf_in(value: &VALUE) -> Option<&Array> {
    CLASS.contents(value)?.leaf.get().map(Box::as_ref)
}

/// `leaf` must have the elements of the handle's array.
pub fn become_leaf(value: &VALUE, leaf: Array) {
    let Some(contents) = CLASS.contents(value) else { return };
    let leaf = contents.leaf.get_or_init(|| Box::new(leaf));
    // The array that a view was taken of stays a constant.
    if !contents.is_view {
        contents.array.share_views_with(leaf);
    }
}

#[inline]
pub fn get(value: &VALUE) -> Result<&Array> {
    CLASS.get(value).map(Contents::current)
}

#[inline]
pub fn get_writable(value: &VALUE) -> Result<&Array> {
    let array = get(value)?;
    if ruby::is_frozen(*value) {
        bail!(
            Frozen,
            "can't modify a frozen Belay::NDArray (broadcasts, diagonals and views of frozen arrays are too)"
        );
    }
    Ok(array)
}
