//! Keeping objects alive and in place: for ever, while an op is queued, or during one call.

use std::cell::Cell;
use std::ffi::c_void;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use belay_tensor::engine::pins;
use magnus::rb_sys::AsRawValue;
use magnus::value::ReprValue;
use rb_sys::VALUE;

use super::{Gvl, NIL, Value, api, data_type};

/// An object that lives as long as the process.
pub struct Global(AtomicU64);

impl Global {
    pub const fn new() -> Self {
        Self(AtomicU64::new(NIL))
    }

    pub fn set(&self, object: impl ReprValue) {
        api().gc_register_mark_object(object);
        self.0.store(object.as_raw(), Relaxed);
    }

    #[inline]
    pub fn get<'gvl>(&self, gvl: Gvl<'gvl>) -> Value<'gvl> {
        gvl.wrap(self.0.load(Relaxed))
    }
}

/// Objects that stay in the pin table until this is dropped, which any thread may do.
#[derive(Default)]
pub struct Pins(pins::Pins);

impl Pins {
    pub fn add(&mut self, value: Value) {
        self.0.add(&[value.0]);
    }
}

/// One pinned object that can be used again.
pub struct Pinned(VALUE, #[expect(dead_code, reason = "dropping it unpins the object")] Pins);

impl Pinned {
    pub fn new(value: Value) -> Self {
        let mut pins = Pins::default();
        pins.add(value);
        Self(value.0, pins)
    }

    /// Tells it from other pinned objects.
    pub fn address(&self) -> usize {
        self.0 as usize
    }

    pub fn get<'gvl>(&self, gvl: Gvl<'gvl>) -> Value<'gvl> {
        gvl.wrap(self.0)
    }
}

/// A few objects on the machine stack, which can be pinned if a call turns out to queue something.
pub struct StackRoots<'gvl>([Cell<VALUE>; 4], pub Gvl<'gvl>);

impl<'gvl> StackRoots<'gvl> {
    /// With `first` in it, unless that is nil.
    #[inline]
    pub fn new(first: Value<'gvl>) -> Self {
        Self([first.0, NIL, NIL, NIL].map(Cell::new), first.gvl())
    }

    /// Returns false if it is full.
    pub fn add(&self, value: Value) -> bool {
        self.0.iter().find(|free| free.get() == NIL).map(|free| free.set(value.0)).is_some()
    }

    pub fn pin(&self) -> Pins {
        let (mut pins, objects) = (Pins::default(), self.0.each_ref().map(Cell::get));
        pins.0.add(&objects[..objects.iter().take_while(|&&object| object != NIL).count()]);
        pins
    }
}

/// The marking object is not write-barrier protected, so every minor GC, and the last step of every incremental one,
/// looks at the pin table again however old it is.
pub fn mark_pins_from_now_on() {
    unsafe extern "C" fn mark(_: *mut c_void) {
        // SAFETY: an object was alive when it was pinned, and has been marked by every GC since.
        pins::mark_all(|object| unsafe { rb_sys::rb_gc_mark(object) });
    }
    let kind = Box::leak(Box::new(data_type(c"Belay pin table")));
    kind.function.dmark = Some(mark);
    // Ruby does not mark an object whose data pointer is NULL.
    let kind = &raw mut *kind;
    // SAFETY: the type lives for ever, nothing reads the data, and class 0 hides the object from Ruby code.
    unsafe { rb_sys::rb_gc_register_mark_object(rb_sys::rb_data_typed_object_wrap(0, kind.cast(), kind)) };
}
