//! One call from Ruby: what it pins, where it computes, and what comes before and after it.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use belay_core::{Device, bail};
use belay_tensor::Call;
use belay_tensor::engine::{Lease, Slot};
use parking_lot::Mutex;

use crate::pins::Pins;
use crate::ruby::{self, NIL, Result, VALUE};
use crate::{backpressure, call_site, dispatcher, fiber, gc, handle, settings, wait};

const HANDLES_ON_STACK: usize = 4;

/// What a queued call holds. Its tasks share it, and the completion of the last one releases it.
struct Record {
    operation: &'static str,
    /// A copy of the call's keys and values and of its place in the program, as text.
    text: Option<(Slot, usize)>,
    pins: Mutex<Pins>,
}

impl Lease for Record {
    fn operation(&self) -> &'static str {
        self.operation
    }

    fn origin(&self) -> String {
        let text = self.text.as_ref().map_or(&[][..], |(slot, length)| &slot.as_bytes()[..*length]);
        format!("{}{}", self.operation, String::from_utf8_lossy(text))
    }
}

/// Appends the call's keywords to a text, without running Ruby code.
pub type Keywords<'a> = &'a dyn Fn(&mut String);

pub struct Frame<'a> {
    operation: &'static str,
    keywords: Option<Keywords<'a>>,
    handles: [Cell<VALUE>; HANDLES_ON_STACK],
    record: RefCell<Option<Arc<Record>>>,
    /// Whether it has handles that only the record holds.
    overflows: Cell<bool>,
    /// That of its first array, unless it has been placed.
    device: Cell<Option<Device>>,
    is_placed: Cell<bool>,
}

impl<'a> Frame<'a> {
    #[inline]
    pub fn new(operation: &'static str, receiver: VALUE) -> Self {
        let handles = [receiver, NIL, NIL, NIL].map(Cell::new);
        let (record, overflows, device, is_placed) = Default::default();
        Self { operation, keywords: None, handles, record, overflows, device, is_placed }
    }

    /// Runs a whole call, with everything that comes before and after it.
    pub fn run(
        operation: &'static str,
        keywords: Option<Keywords<'a>>,
        body: impl FnOnce(&Frame) -> Result<VALUE>,
    ) -> Result<VALUE> {
        ruby::check_stack()?;
        gc::collect_if_due()?;
        backpressure::check()?;
        let frame = Self { keywords, ..Self::new(operation, NIL) };
        let result = body(&frame)?;
        frame.finish(result)
    }

    /// Has the call compute on this device, and take arrays from any.
    pub fn place(&self, device: Device) {
        self.device.set(Some(device));
        self.is_placed.set(true);
    }

    /// Takes in an array of the call. It is pinned for as long as anything that the call queues is pending.
    pub fn retain(&self, handle: VALUE) -> Result<()> {
        match (self.device.get(), handle::get(&handle)?.device()) {
            (None, its) => self.device.set(Some(its)),
            (Some(ours), its) if ours != its && !self.is_placed.get() => {
                bail!(Device, "{} was given arrays on {ours} and on {its}; move one with `to`", self.operation)
            }
            _ => {}
        }
        let free = self.handles.iter().find(|free| free.get() == NIL);
        if free.is_none() || self.record.borrow().is_some() {
            self.record().pins.lock().add(&[handle]);
        }
        match free {
            Some(free) => free.set(handle),
            None => self.overflows.set(true),
        }
        Ok(())
    }

    /// Leaves the record to the tasks that share it, before a wait. A fiber that is never resumed, or a thread that a
    /// fork leaves behind, would otherwise keep its pins for ever.
    pub fn let_go(&self) {
        if !self.overflows.get() {
            self.record.take();
        }
    }

    /// Makes no Ruby object, as it may run under the engine's lock.
    #[cold]
    fn record(&self) -> Arc<Record> {
        let new = || {
            let mut pins = Pins::default();
            let handles = self.handles.each_ref().map(Cell::get);
            pins.add(&handles[..handles.iter().take_while(|&&handle| handle != NIL).count()]);
            Arc::new(Record { operation: self.operation, text: self.describe(), pins: pins.into() })
        };
        self.record.borrow_mut().get_or_insert_with(new).clone()
    }

    fn describe(&self) -> Option<(Slot, usize)> {
        thread_local!(static TEXT: RefCell<String> = const { RefCell::new(String::new()) });
        TEXT.with_borrow_mut(|text| {
            text.clear();
            self.keywords.inspect(|keywords| keywords(text));
            text.push_str(", queued at ");
            call_site::describe(text);
            let mut slot = Slot::take(text.len()).ok()?;
            slot.as_bytes_mut()[..text.len()].copy_from_slice(text.as_bytes());
            Some((slot, text.len()))
        })
    }

    /// Runs `body`, which must not run Ruby code, again and again until there is room for what it queues.
    #[inline]
    #[allow(unsafe_code)]
    pub fn attempt<T>(&self, mut body: impl FnMut(&Call) -> belay_core::Result<T>) -> Result<T> {
        let lease = || self.record() as Arc<dyn Lease>;
        let (device, mut shortages) = (self.device.get().unwrap_or_else(fiber::default_device), 0);
        loop {
            // SAFETY: the GVL is held, and only Ruby code or a wait could pass it to another call.
            match body(&unsafe { Call::new(&lease, device) }.recording(fiber::is_recording())) {
                Ok(value) => return Ok(value),
                Err(error) => self.make_room(error, &mut shortages)?,
            }
        }
    }

    #[cold]
    fn make_room(&self, error: belay_core::Error, shortages: &mut usize) -> Result<()> {
        self.let_go();
        backpressure::make(error, shortages)
    }

    #[inline]
    pub fn finish(self, result: VALUE) -> Result<VALUE> {
        let Some(record) = self.record.into_inner() else { return Ok(result) };
        if handle::array_in(&result).is_some() {
            record.pins.lock().add(&[result]);
        }
        drop(record);
        backpressure::note_queued();
        if settings::is_serial() {
            wait::until(&belay_tensor::when_drained(), None)?;
        }
        if gc::needs_watching() {
            dispatcher::summon()?;
        }
        Ok(result)
    }
}
