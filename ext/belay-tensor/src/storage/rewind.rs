//! Reading a snapshot's values from memory and the undo log, while writes may go on.

use std::ops::{Deref, Range};

use belay_core::Region;

use super::Stale;

const LEAST_PIECE_BYTES: usize = 256 << 10;
/// How much is copied, or read from the log, before a waiting write gets its turn.
const STEP_BYTES: usize = 32 << 10;

/// How much to read at a time. Each piece goes through the whole log, so a longer log makes for fewer.
pub fn piece_bytes(stale: &Option<Stale>) -> usize {
    let logged = stale.as_ref().map_or(0, |stale| stale.version.log().end() - stale.version.start);
    (logged / 4).next_multiple_of(LEAST_PIECE_BYTES).max(LEAST_PIECE_BYTES)
}

/// Fills `out` with a snapshot's values of `size` bytes, from position `first` of its region on. `stale` is asked at each
/// step, and while what it gives is held the snapshot must not become stale.
///
/// # Safety
/// The region's elements lie at their offsets from `base`, and the writes before the snapshot have ended. Any later write
/// to them adds its entry to the snapshot's log first.
pub unsafe fn read_piece<S: Deref<Target = Option<Stale>>>(
    stale: impl Fn() -> S,
    (base, region, size): (*const u8, Region, usize),
    first: usize,
    out: &mut [u8],
) {
    let count = out.len() / size;
    let offsets = region.offset_at(first)..region.offset_at(first + count - 1) + 1;
    let (mut is_logged, mut read_to, mut copied) = (Vec::<u64>::new(), None, 0);
    while copied < count {
        let stale = stale();
        let log = stale.as_ref().map(|stale| (stale.version.log(), &*stale.version));
        if let Some((log, version)) = &log {
            let mut keep_first = |offset, value: &[u8]| {
                let Some(index) = region.position_of(offset).map(|position| position - first) else { return };
                is_logged.resize(count.div_ceil(64), 0);
                if is_logged[index / 64] >> (index % 64) & 1 == 0 {
                    is_logged[index / 64] |= 1 << (index % 64);
                    out[index * size..][..size].copy_from_slice(value);
                }
            };
            let at = read_to.get_or_insert(version.start);
            let end = log.end().min(*at + STEP_BYTES);
            while *at < end {
                *at = log.visit(*at, version, &offsets, &mut keep_first);
            }
            if *at < log.end() {
                continue;
            }
        }
        let step = copied..count.min(copied + STEP_BYTES / size);
        copied = step.end;
        for gap in gaps(&is_logged, step) {
            let mut to = &mut out[gap.start * size..gap.end * size];
            for run in region.runs(first + gap.start..first + gap.end) {
                // SAFETY: these elements have no entry, and can get none during this step. So nothing is writing them.
                let values =
                    unsafe { std::slice::from_raw_parts(base.wrapping_add(run.start * size), run.len() * size) };
                to.split_off_mut(..values.len()).expect("the runs fill the gap").copy_from_slice(values);
            }
        }
    }
}

/// The parts of `range` in which no bit is set. Those past the end of `bits` are not.
fn gaps(bits: &[u64], mut range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let next_set = move |mut at: usize, end: usize, flip: u64| {
        while at < end {
            match (bits.get(at / 64).unwrap_or(&0) ^ flip) >> (at % 64) {
                0 => at = (at + 1).next_multiple_of(64),
                rest => return end.min(at + rest.trailing_zeros() as usize),
            }
        }
        end
    };
    std::iter::from_fn(move || {
        let start = next_set(range.start, range.end, u64::MAX);
        range.start = next_set(start, range.end, 0);
        (start < range.end).then_some(start..range.start)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gaps_are_the_clear_bits() {
        let bits = [1 | 1 << 63, u64::MAX, 0, 0b110];
        let is_clear = |&at: &usize| bits.get(at / 64).is_none_or(|word| word >> (at % 64) & 1 == 0);
        for range in [0..300, 1..63, 63..128, 70..194, 195..196, 5..5] {
            assert!(gaps(&bits, range.clone()).flatten().eq(range.clone().filter(is_clear)), "{range:?}");
        }
    }
}
