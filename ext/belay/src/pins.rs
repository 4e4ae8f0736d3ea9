//! The table that keeps the handles and callbacks of queued ops alive and in place.

use std::ffi::c_void;

use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::handle::data_type;
use crate::ruby::{self, Global, VALUE};

/// How many times each object is pinned. Nothing that can start a GC is done under the lock.
static TABLE: Mutex<FxHashMap<VALUE, usize>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));
static MARKER: Global = Global::new();

/// The marking object is not write-barrier protected, so every minor GC, and the last step of every incremental one,
/// looks at the table again however old it is.
pub fn init() {
    let mut kind = data_type(c"Belay pin table");
    kind.function.dmark = Some(mark);
    // Ruby does not mark an object whose data pointer is NULL.
    let data = (&raw const TABLE).cast_mut().cast();
    // SAFETY: the type and the data live for ever, and class 0 hides the object from Ruby code.
    MARKER.set(ruby::value(unsafe { rb_sys::rb_data_typed_object_wrap(0, data, Box::leak(Box::new(kind))) }));
}

unsafe extern "C" fn mark(_: *mut c_void) {
    // SAFETY: an object was alive when it was pinned, and has been marked by every GC since.
    TABLE.lock().keys().for_each(|&object| unsafe { rb_sys::rb_gc_mark(object) });
}

/// How many objects are pinned.
pub fn count() -> usize {
    TABLE.lock().len()
}

/// Pins that are released when this is dropped, which any thread may do. It gives no way back to the objects.
#[derive(Default)]
pub struct Pins(SmallVec<[VALUE; 4]>);

impl Pins {
    pub fn add(&mut self, objects: &[VALUE]) {
        let mut table = TABLE.lock();
        objects.iter().for_each(|&object| *table.entry(object).or_default() += 1);
        self.0.extend_from_slice(objects);
    }
}

impl Drop for Pins {
    fn drop(&mut self) {
        const KEPT_CAPACITY: usize = 1024;
        let mut table = TABLE.lock();
        for object in &self.0 {
            if table.get_mut(object).is_some_and(|count| std::mem::replace(count, *count - 1) == 1) {
                table.remove(object);
            }
        }
        if table.is_empty() {
            table.shrink_to(KEPT_CAPACITY);
        }
    }
}
