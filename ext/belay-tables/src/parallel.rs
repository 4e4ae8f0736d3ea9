//! Sharing tasks between threads.

use std::sync::{Mutex, PoisonError};
use std::thread;

use belay_core::{Error, Result, THREAD_STACK_BYTES};

struct Queue<'a, T, R> {
    next: &'a mut (dyn FnMut() -> Result<Option<T>> + Send),
    /// In the order of the tasks. One that is still running has none.
    results: Vec<Option<R>>,
    first_failure: Option<(usize, Error)>,
}

impl<T, R> Queue<'_, T, R> {
    fn take(&mut self) -> Option<(usize, T)> {
        let number = Some(self.results.len()).filter(|_| self.first_failure.is_none())?;
        let task = (self.next)().map_err(|error| self.fail(number, error)).ok()??;
        self.results.push(None);
        Some((number, task))
    }

    fn fail(&mut self, number: usize, error: Error) {
        if self.first_failure.as_ref().is_none_or(|(first, _)| number < *first) {
            self.first_failure = Some((number, error));
        }
    }
}

/// Runs `work` on each task that `next` gives. The results, or the error, are the same at any number of threads.
pub fn map<T, R: Send>(
    threads: usize,
    next: &mut (dyn FnMut() -> Result<Option<T>> + Send),
    work: &(dyn Fn(T) -> Result<R> + Sync),
) -> Result<Vec<R>> {
    let queue = Mutex::new(Queue { next, results: Vec::new(), first_failure: None });
    let lock = || queue.lock().unwrap_or_else(PoisonError::into_inner);
    let run = || {
        for (number, task) in std::iter::from_fn(|| lock().take()) {
            match work(task) {
                Ok(result) => lock().results[number] = Some(result),
                Err(error) => lock().fail(number, error),
            }
        }
    };
    thread::scope(|scope| {
        // A thread that cannot be started leaves its share to the others.
        for _ in 1..threads {
            drop(thread::Builder::new().stack_size(THREAD_STACK_BYTES).spawn_scoped(scope, run));
        }
        run();
    });
    let Queue { results, first_failure, .. } = queue.into_inner().unwrap_or_else(PoisonError::into_inner);
    first_failure.map_or_else(|| Ok(results.into_iter().flatten().collect()), |(_, error)| Err(error))
}
