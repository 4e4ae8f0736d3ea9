//! Applying logged writes.

use std::sync::Arc;

use belay_core::{Job, Layout, Progress, Result};

use crate::batch::{Batch, Write};
use crate::resource::Memory;
use crate::work::{GpuTask, Lease, Work};

/// The work of applying one batch.
pub struct Replay {
    pub memory: Arc<dyn Memory>,
    pub batch: Arc<Batch>,
    pub lease: Arc<dyn Lease>,
}

impl Replay {
    pub fn into_gpu_task(self) -> Box<dyn GpuTask> {
        Box::new(GpuReplay { work: self.memory.clone().send(self.batch.clone()), replay: Box::new(self) })
    }
}

impl Work for Replay {
    #[expect(unsafe_code)]
    fn start(&mut self) -> Result<Option<Box<dyn Job>>> {
        // SAFETY: the batch has waited for every earlier use of its elements, and every later one waits for it.
        unsafe { self.memory.apply(&self.batch) }.map(|()| None)
    }

    fn complete(self: Box<Self>, outcome: Result<()>) {
        let resource = self.memory.resource();
        let layout_of = |write: Write| {
            let mut layout = Layout::at(write.offset);
            layout.push(write.count, write.stride);
            layout
        };
        match outcome {
            Ok(()) if resource.has_errors() => {
                self.batch.writes().for_each(|write| resource.clear_errors(&layout_of(write)))
            }
            Ok(()) => {}
            Err(error) => {
                let failure = self.memory.report(error, &|| self.lease.origin());
                self.batch.writes().for_each(|write| resource.fail(&layout_of(write), &failure));
            }
        }
    }
}

struct GpuReplay {
    work: Box<dyn GpuTask>,
    replay: Box<Replay>,
}

impl GpuTask for GpuReplay {
    fn issue(&mut self) -> Result<Progress> {
        self.work.issue()
    }

    fn is_done(&mut self) -> Result<bool> {
        self.work.is_done()
    }

    fn complete(self: Box<Self>, outcome: Result<()>) {
        self.work.complete(outcome.clone());
        self.replay.complete(outcome);
    }
}
