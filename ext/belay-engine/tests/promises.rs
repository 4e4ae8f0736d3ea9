//! Promised bytes are one count for the whole process, so this test has a process to itself.

use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};

use belay_core::{Device, Job, Region, Result, bail};
use belay_engine::{self as engine, Access, Batch, Memory, Resource, Task, Work};

const BYTES: usize = 5000;

struct Unallocated(Resource);

impl Memory for Unallocated {
    fn resource(&self) -> &Resource {
        &self.0
    }

    fn bytes(&self) -> usize {
        BYTES
    }

    fn is_allocated(&self) -> bool {
        false
    }

    unsafe fn apply(&self, _: &Batch) -> Result<()> {
        unreachable!("nothing is logged")
    }
}

#[derive(PartialEq)]
enum Ending {
    Allocated,
    OverLimit,
    Refused,
}

/// Tells what is promised before and after it tries to allocate its output.
struct Witness(Arc<Unallocated>, Ending, Sender<usize>);

impl Work for Witness {
    fn start(&mut self) -> Result<Option<Box<dyn Job>>> {
        self.2.send(engine::promised_bytes(Device::Cpu)).unwrap();
        engine::keep_promise(
            &*self.0,
            || if self.1 == Ending::OverLimit { bail!(MemoryFull, "full") } else { Ok(()) },
        )?;
        if self.1 == Ending::Refused {
            engine::renew_promise(&*self.0);
        }
        Ok(None)
    }

    fn complete(self: Box<Self>, _: Result<()>) {
        self.2.send(engine::promised_bytes(Device::Cpu)).unwrap();
    }
}

#[test]
fn an_output_is_promised_until_it_is_counted_or_no_task_is_left_to_allocate_it() {
    for (ending, promised) in [(Ending::Allocated, 0), (Ending::OverLimit, BYTES), (Ending::Refused, BYTES)] {
        let ((sender, receiver), memory) = (channel(), Arc::new(Unallocated(Resource::default())));
        let output = Access { memory: memory.clone(), region: Region::span(0, 1), writes: true };
        let task = Task::bookkeeping([output].into_iter().collect(), Box::new(Witness(memory, ending, sender)));
        engine::submit(Task { replaces: Some(engine::reserve_slot(Device::Cpu, BYTES, true).unwrap()), ..task })
            .unwrap();
        assert_eq!(receiver.iter().collect::<Vec<_>>(), [BYTES, promised]);
        while !engine::when_drained().has_fired() {
            std::thread::yield_now();
        }
        assert_eq!(engine::promised_bytes(Device::Cpu), 0);
    }
}
