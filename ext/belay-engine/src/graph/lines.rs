//! The errands that each of the GPUs' queues could be given now.

use std::collections::BTreeMap;
use std::io;

use crate::attendant::Attendant;
use crate::work::{StreamId, TaskId};

const UNOPENED: &str = "a GPU's lines are opened before it is given work";

#[derive(Default)]
pub struct Lines(BTreeMap<StreamId, Queue>);

pub struct Queue {
    /// By sequence. A batch here may since have met a new obstacle.
    pub ready: BTreeMap<u64, TaskId>,
    pub unfinished: usize,
    attendant: Attendant,
}

impl Lines {
    /// `attendant` is asked for only the first time.
    pub fn open(&mut self, line: StreamId, attendant: impl FnOnce() -> Attendant) -> io::Result<()> {
        let new = || Queue { ready: BTreeMap::new(), unfinished: 0, attendant: attendant() };
        self.0.entry(line).or_insert_with(new).attendant.start().map(drop)
    }

    pub fn get(&self, line: StreamId) -> &Queue {
        self.0.get(&line).expect(UNOPENED)
    }

    pub fn at(&mut self, line: StreamId) -> &mut Queue {
        self.0.get_mut(&line).expect(UNOPENED)
    }

    pub fn offer(&mut self, line: StreamId, sequence: u64, task: TaskId) {
        let queue = self.at(line);
        queue.ready.insert(sequence, task);
        queue.attendant.wake();
    }

    pub fn wake(&mut self, line: StreamId) {
        self.at(line).attendant.wake();
    }

    pub fn wake_busy(&mut self) {
        let busy = self.0.values_mut().filter(|queue| queue.unfinished > 0 || !queue.ready.is_empty());
        busy.for_each(|queue| queue.attendant.wake());
    }

    pub fn forget_threads(&mut self) {
        self.0.values_mut().for_each(|queue| queue.attendant.forget_thread());
    }
}
