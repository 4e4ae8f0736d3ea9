//! A GPU that runs what it is given in order, some time later.

use std::collections::VecDeque;
use std::sync::Arc;

use belay_checker::{Mutex, choose};
use belay_core::{Device, Progress, Result};
use belay_engine::GpuTask;

type Kernel = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub struct Gpu(Mutex<Stream>);

#[derive(Default)]
struct Stream {
    waiting: VecDeque<Kernel>,
    finished: usize,
    is_stalled: bool,
}

impl Gpu {
    pub const DEVICE: Device = Device::Cuda(0);

    /// It runs nothing until `body` has returned.
    pub fn stalled(&self, body: impl FnOnce()) {
        self.0.lock().is_stalled = true;
        body();
        self.0.lock().is_stalled = false;
    }

    pub fn kernels_waiting(&self) -> usize {
        self.0.lock().waiting.len()
    }
}

pub struct Launch {
    gpu: Arc<Gpu>,
    kernel: Option<Kernel>,
    /// How many kernels the GPU has finished once it has finished this one.
    place: usize,
    end: Box<dyn FnOnce(Result<()>) + Send>,
}

impl Launch {
    pub fn new(
        gpu: Arc<Gpu>,
        kernel: impl FnOnce() + Send + 'static,
        end: impl FnOnce(Result<()>) + Send + 'static,
    ) -> Self {
        Self { gpu, kernel: Some(Box::new(kernel)), place: 0, end: Box::new(end) }
    }
}

impl GpuTask for Launch {
    fn issue(&mut self) -> Result<Progress> {
        if let Some(&delay) = [Progress::Again, Progress::Later].get(choose(8)) {
            return Ok(delay);
        }
        let mut stream = self.gpu.0.lock();
        stream.waiting.push_back(self.kernel.take().expect("a GPU task is issued once"));
        self.place = stream.finished + stream.waiting.len();
        Ok(Progress::Done)
    }

    fn is_done(&mut self) -> Result<bool> {
        let mut stream = self.gpu.0.lock();
        if let Some(kernel) = (choose(3) > 0 && !stream.is_stalled).then(|| stream.waiting.pop_front()).flatten() {
            kernel();
            stream.finished += 1;
        }
        Ok(stream.finished >= self.place)
    }

    fn complete(self: Box<Self>, outcome: Result<()>) {
        (self.end)(outcome);
    }
}
