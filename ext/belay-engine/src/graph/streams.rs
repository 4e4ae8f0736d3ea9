//! The GPU tasks that each of the GPUs' streams could be given now.

use std::collections::BTreeMap;
use std::io;

use crate::spawn::LazyThread;
use crate::work::{StreamId, TaskId};

const UNOPENED: &str = "a GPU's streams are opened before it is given work";

#[derive(Default)]
pub struct Streams(BTreeMap<StreamId, Queue>);

pub struct Queue {
    /// By sequence. A batch here may since have met a new blocker.
    pub ready: BTreeMap<u64, TaskId>,
    pub unfinished: usize,
    thread: LazyThread,
}

impl Streams {
    /// `thread` is asked for only the first time.
    pub fn open(&mut self, stream: StreamId, thread: impl FnOnce() -> LazyThread) -> io::Result<()> {
        let new = || Queue { ready: BTreeMap::new(), unfinished: 0, thread: thread() };
        self.0.entry(stream).or_insert_with(new).thread.start().map(drop)
    }

    pub fn get(&self, stream: StreamId) -> &Queue {
        self.0.get(&stream).expect(UNOPENED)
    }

    pub fn at(&mut self, stream: StreamId) -> &mut Queue {
        self.0.get_mut(&stream).expect(UNOPENED)
    }

    pub fn offer(&mut self, stream: StreamId, sequence: u64, task: TaskId) {
        let queue = self.at(stream);
        queue.ready.insert(sequence, task);
        queue.thread.wake();
    }

    pub fn wake(&mut self, stream: StreamId) {
        self.at(stream).thread.wake();
    }

    pub fn wake_busy(&mut self) {
        let busy = self.0.values_mut().filter(|queue| queue.unfinished > 0 || !queue.ready.is_empty());
        busy.for_each(|queue| queue.thread.wake());
    }

    pub fn forget_threads(&mut self) {
        self.0.values_mut().for_each(|queue| queue.thread.forget_thread());
    }
}
