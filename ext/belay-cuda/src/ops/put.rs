use belay_core::{Progress, Result, Scalar, Width};

use crate::compile::Source;
use crate::launch::{Launch, scalar_words};
use crate::memory::View;
use crate::run::Run;

/// Stores each element's bits at its offset in `array`, the whole of a buffer, in one launch. The last write stays.
pub fn put(run: &mut Run, array: &View, writes: impl Iterator<Item = (usize, Scalar)>) -> Result<Progress> {
    if !run.may_begin_staging() {
        return Ok(Progress::Later);
    }
    let mut writes: Vec<_> = writes.collect();
    writes.reverse();
    writes.sort_by_key(|&(offset, _)| offset);
    writes.dedup_by_key(|&mut (offset, _)| offset);
    assert!(writes.last().is_none_or(|&(offset, _)| offset < array.layout.size()));
    let length = record_words(array.dtype.width());
    let mut staging = run.staging(8 * length * writes.len())?;
    let words = writes.iter().flat_map(|&(offset, bits)| {
        let [low, high] = scalar_words(bits);
        [offset as u64, low, high, 0].into_iter().take(length)
    });
    staging.contents()?.as_chunks_mut().0.iter_mut().zip(words).for_each(|(place, word)| *place = word.to_le_bytes());
    let launch = Launch::default().writes(array).reads(staging.view()).count(writes.len());
    launch.threads(run, Source::new("put").alias_bits("T", array.dtype), writes.len())?;
    // Kept to the end, so that it counts against the limit on staging for as long as it is in use.
    run.check_when_done(move || staging.is_idle().map(drop));
    Ok(Progress::Done)
}

/// A write is its offset and then its bits, padded to whole loads of 16 bytes.
fn record_words(width: Width) -> usize {
    (1 + width.bytes().div_ceil(8)).next_multiple_of(2)
}
