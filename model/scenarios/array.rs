use std::ops::Range;
use std::sync::Arc;

use belay_checker::Word;
use belay_core::{Device, Region, Result, Scalar};
use belay_engine::{Access, Batch, GpuTask, Memory, Reserve, Resource};

use crate::gpu::{Gpu, Launch};
use crate::lease::Ledger;

pub const LENGTH: usize = 3;
/// What each array claims to take, which is enough for back-pressure to count it.
pub const BYTES: usize = 1 << 20;

pub struct Array {
    pub resource: Resource,
    pub words: [Word; LENGTH],
    pub gpu: Option<Arc<Gpu>>,
    pub is_allocated: bool,
    /// The bytes that count in its budget without being allocated.
    pub reserved: Word,
    ledger: Arc<Ledger>,
}

impl Array {
    pub fn new(ledger: &Arc<Ledger>) -> Self {
        let (resource, words, reserved) = Default::default();
        Self { resource, words, gpu: None, is_allocated: true, reserved, ledger: ledger.clone() }
    }

    pub fn access(self: &Arc<Self>, span: &Range<usize>, writes: bool) -> Access {
        Access { memory: self.clone(), region: Region::span(span.start, span.len()), writes }
    }

    /// Values grow in the order of the program, so an element's never falls.
    pub fn store(&self, at: usize, value: u64) {
        let old = self.words[at].get();
        assert!(old <= value, "not the serial order: {value} was stored after {old}");
        self.words[at].set(value);
    }

    fn store_batch(&self, batch: &Batch) {
        batch.writes().flat_map(|write| write.elements()).for_each(|(at, value)| self.store(at, narrow(value)));
    }

    fn end_calls(&self, batch: &Batch) {
        batch.writes().flat_map(|write| write.elements()).for_each(|(_, call)| self.ledger.end(narrow(call)));
    }
}

pub fn narrow(scalar: Scalar) -> u64 {
    u64::from_le_bytes(scalar.to_le_bytes().as_chunks().0[0])
}

impl Reserve for Array {
    fn reserve_regardless(&self) {
        self.reserved.set(BYTES as u64);
    }

    fn release_unallocated(&self) {
        if !self.is_allocated {
            self.reserved.set(0);
        }
    }
}

impl Memory for Array {
    fn resource(&self) -> &Resource {
        &self.resource
    }

    fn bytes(&self) -> usize {
        BYTES
    }

    fn is_allocated(&self) -> bool {
        self.is_allocated
    }

    fn device(&self) -> Device {
        if self.gpu.is_some() { Gpu::DEVICE } else { Device::Cpu }
    }

    unsafe fn apply(&self, batch: &Batch) -> Result<()> {
        self.store_batch(batch);
        self.end_calls(batch);
        Ok(())
    }

    fn send(self: Arc<Self>, batch: Arc<Batch>) -> Box<dyn GpuTask> {
        let gpu = self.gpu.clone().expect("only memory on a GPU is sent its writes");
        let (array, stored) = (self.clone(), batch.clone());
        let end = move |outcome: Result<()>| outcome.map(|()| self.end_calls(&batch)).unwrap();
        Box::new(Launch::new(gpu, move || array.store_batch(&stored), end))
    }
}
