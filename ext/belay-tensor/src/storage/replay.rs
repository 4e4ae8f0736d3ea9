//! Logged writes to a GPU's memory.

use std::sync::Arc;

use belay_core::{Device, Progress, Result, StreamKind};
use belay_cuda::Run;
use belay_engine::{Batch, GpuTask, Memory, StreamId};

use super::{Array, Storage};

/// A run that begins when it is first asked for, since its GPU may have become unusable by then.
pub struct LazyRun {
    stream: StreamId,
    pub begun: Option<Run>,
}

impl LazyRun {
    pub fn new(stream: StreamId) -> Self {
        Self { stream, begun: None }
    }

    pub fn get(&mut self) -> Result<&mut Run> {
        let (Device::Cuda(ordinal), kind) = self.stream else { unreachable!("only a GPU has streams") };
        match &mut self.begun {
            Some(run) => Ok(run),
            none => Ok(none.insert(Run::new(belay_cuda::opened(ordinal)?, kind))),
        }
    }
}

pub fn on_gpu(storage: Arc<Storage>, batch: Arc<Batch>) -> Box<dyn GpuTask> {
    let run = LazyRun::new((storage.device(), StreamKind::Compute));
    Box::new(Replay { whole: Array::whole(storage), batch, run })
}

struct Replay {
    whole: Array,
    batch: Arc<Batch>,
    run: LazyRun,
}

impl GpuTask for Replay {
    fn issue(&mut self) -> Result<Progress> {
        let writes = self.batch.writes().flat_map(|write| write.elements());
        self.run.get()?.issue(|run| belay_cuda::ops::put(run, &self.whole.on_gpu(run)?, writes))
    }

    fn is_done(&mut self) -> Result<bool> {
        self.run.get()?.is_done()
    }

    fn complete(self: Box<Self>, _: Result<()>) {}
}
