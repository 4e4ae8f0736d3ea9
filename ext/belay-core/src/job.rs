use crate::Result;

/// Work cut into phases of short, independent chunks, so that no thread is ever tied up for long.
///
/// A chunk should take from 20 µs to 2 ms, whatever the size of the data. Results must not depend on which thread
/// runs a chunk, on the order of the chunks within a phase, or on the number of threads.
pub trait Job: Send + Sync {
    /// Runs alone before each phase and after the last. Returns the next phase's number of chunks, or 0 at the end.
    fn next_phase(&mut self) -> Result<usize>;

    /// Runs once for each chunk of the current phase, possibly beside others. An error ends the job.
    fn run_chunk(&self, chunk: usize) -> Result<()>;
}

/// Runs a whole job on this thread.
pub fn run_to_end(job: &mut (impl Job + ?Sized)) -> Result<()> {
    loop {
        match job.next_phase()? {
            0 => return Ok(()),
            chunks => (0..chunks).try_for_each(|chunk| job.run_chunk(chunk))?,
        }
    }
}
