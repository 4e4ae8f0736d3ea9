//! Lanes too long for one chunk, taken one at a time by radix selection.
//!
//! Keys are counted in bins by their leading bits. Bins that hold no wanted rank are dropped, small ones are copied
//! out and put in order, and large ones are split in turn, 11 bits narrower each time. Chunks copy keys in no fixed
//! order, which cannot change the key at any rank.

mod segment;

use std::ops::Range;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use belay_core::Result;
use parking_lot::Mutex;

use super::keys::{Place, SORTABLE, select};
use super::lanes::Lanes;
use crate::memory::reserve;
use crate::runs::piece;
use segment::{BINS, CHUNK, Segment, Source, Stored, Window};

const RESULTS_PER_CHUNK: usize = 1 << 12;
/// A bin with more than one in this many of the keys is read again where it is, which keeps scratch memory small.
const CROWDED: usize = 4;

/// A bin that is small enough to put in order.
struct Leaf {
    keys: Stored,
    first_rank: usize,
    wanted: Range<usize>,
}

/// What the current phase's chunks do.
#[derive(Default)]
enum Stage {
    #[default]
    Start,
    Measure {
        segment: Segment,
        found: Mutex<(Window, usize)>,
    },
    Histogram(Segment),
    Collect {
        segment: Segment,
        chosen: Vec<bool>,
        target: Stored,
    },
    Select,
    Store,
}

#[derive(Default)]
pub struct LongLanes {
    stage: Stage,
    lane: usize,
    /// How many of the lane's elements are not NaN, once that is known.
    numbers: Option<usize>,
    /// The ranks that the quantiles need, ascending, and the key found at each.
    ranks: Vec<usize>,
    found: Vec<AtomicU64>,
    pending: Vec<Segment>,
    /// Each bin's count while counting, and its cursor while collecting.
    bins: Vec<AtomicUsize>,
    /// One chunk's worth in each group.
    leaves: Vec<Vec<Leaf>>,
}

impl LongLanes {
    pub fn next_phase(&mut self, lanes: &Lanes) -> Result<usize> {
        self.stage = match std::mem::take(&mut self.stage) {
            Stage::Start => self.start_lane(),
            Stage::Measure { segment, found } => self.narrow(lanes, segment, found.into_inner())?,
            Stage::Histogram(segment) => self.split(lanes, segment)?,
            Stage::Collect { .. } if !self.leaves.is_empty() => Stage::Select,
            Stage::Collect { .. } | Stage::Select => self.next_segment(),
            Stage::Store if self.lane + 1 == lanes.count => return Ok(0),
            Stage::Store => {
                self.lane += 1;
                self.start_lane()
            }
        };
        Ok(match &self.stage {
            Stage::Start => unreachable!("no stage leads back to the start"),
            Stage::Measure { segment, .. } | Stage::Histogram(segment) | Stage::Collect { segment, .. } => {
                segment.scanned(lanes).div_ceil(CHUNK)
            }
            Stage::Select => self.leaves.len(),
            Stage::Store => lanes.quantiles.len().div_ceil(RESULTS_PER_CHUNK),
        })
    }

    fn start_lane(&mut self) -> Stage {
        self.numbers = None;
        self.pending.push(Segment {
            source: Source::Lane(self.lane),
            window: Window::NUMBERS,
            first_rank: 0,
            wanted: 0..0,
        });
        self.next_segment()
    }

    fn next_segment(&mut self) -> Stage {
        self.leaves.clear();
        self.pending
            .pop()
            .map_or(Stage::Store, |segment| Stage::Measure { segment, found: Mutex::new((Window::EMPTY, 0)) })
    }

    fn narrow(&mut self, lanes: &Lanes, mut segment: Segment, (window, count): (Window, usize)) -> Result<Stage> {
        if self.numbers.is_none() {
            self.numbers = Some(count);
            if !lanes.is_defined(count) {
                return Ok(Stage::Store);
            }
            self.ranks.clear();
            reserve(&mut self.ranks, 2 * lanes.quantiles.len())?;
            self.ranks.extend(lanes.quantiles.iter().flat_map(|&quantile| Place::new(quantile, count).ranks));
            self.ranks.sort_unstable();
            self.ranks.dedup();
            reserve(&mut self.found, self.ranks.len())?;
            self.found.resize_with(self.ranks.len(), AtomicU64::default);
            segment.wanted = 0..self.ranks.len();
        }
        // Keys that were counted are gone only if the lane has changed since, as that of a mapped file can.
        let window = if count == 0 { Window { greatest: segment.window.least, ..segment.window } } else { window };
        if window.least == window.greatest {
            self.found[segment.wanted].iter().for_each(|key| key.store(window.least, Relaxed));
            return Ok(self.next_segment());
        }
        self.bins.clear();
        self.bins.resize_with(BINS, AtomicUsize::default);
        Ok(Stage::Histogram(Segment { window, ..segment }))
    }

    /// Decides from the bins' counts what becomes of each.
    fn split(&mut self, lanes: &Lanes, segment: Segment) -> Result<Stage> {
        let crowded = SORTABLE.max(segment.scanned(lanes) / CROWDED);
        let (mut end_rank, mut wanted) = (segment.first_rank, segment.wanted.start..segment.wanted.start);
        let (mut chosen, mut copies, mut copied) = (vec![false; BINS + 1], Vec::new(), 0);
        for (bin, slot) in self.bins.iter_mut().enumerate() {
            let (count, first_rank) = (std::mem::replace(slot.get_mut(), copied), end_rank);
            end_rank += count;
            let inside = self.ranks[wanted.end..segment.wanted.end].partition_point(|&rank| rank < end_rank);
            if inside == 0 {
                continue;
            }
            wanted = wanted.end..wanted.end + inside;
            let part =
                Segment { window: segment.window.bin(bin), first_rank, wanted: wanted.clone(), ..segment.clone() };
            if count > crowded {
                self.pending.push(part);
            } else {
                chosen[bin] = true;
                copies.push((part, copied, count));
                copied += count;
            }
        }
        if copies.is_empty() {
            return Ok(self.next_segment());
        }
        let (target, mut capacity) = (Stored::allocate(copied)?, 0);
        for (part, start, count) in copies {
            let keys = target.part(start, count);
            if count > SORTABLE {
                self.pending.push(Segment { source: Source::Stored(keys), ..part });
                continue;
            }
            let leaf = Leaf { keys, first_rank: part.first_rank, wanted: part.wanted };
            match self.leaves.last_mut() {
                Some(group) if count <= capacity => group.push(leaf),
                _ => {
                    self.leaves.push(vec![leaf]);
                    capacity = CHUNK;
                }
            }
            capacity = capacity.saturating_sub(count);
        }
        Ok(Stage::Collect { segment, chosen, target })
    }

    pub fn run_chunk(&self, lanes: &Lanes, chunk: usize) -> Result<()> {
        match &self.stage {
            Stage::Start => unreachable!("no phase has begun"),
            Stage::Measure { segment, found } => {
                let (window, count) = segment.measure(lanes, chunk);
                let mut found = found.lock();
                *found = (found.0.union(window), found.1 + count);
            }
            Stage::Histogram(segment) => segment.histogram(lanes, chunk, &self.bins),
            Stage::Collect { segment, chosen, target } => segment.collect(lanes, chunk, chosen, &self.bins, target)?,
            Stage::Select => {
                for Leaf { keys, first_rank, wanted } in &self.leaves[chunk] {
                    let ranks = &self.ranks[wanted.clone()];
                    keys.write(|keys| {
                        select(keys, *first_rank, ranks);
                        for (found, rank) in self.found[wanted.clone()].iter().zip(ranks) {
                            found.store(keys[rank - first_rank], Relaxed);
                        }
                    });
                }
            }
            Stage::Store => {
                let numbers = self.numbers.filter(|&numbers| lanes.is_defined(numbers));
                let key_at = |rank| self.found[self.ranks.partition_point(|&other| other < rank)].load(Relaxed);
                for number in piece(chunk, RESULTS_PER_CHUNK, lanes.quantiles.len()) {
                    let place = numbers.map(|numbers| Place::new(lanes.quantiles[number], numbers));
                    lanes.store(self.lane, number, place.map_or(f64::NAN, |place| place.interpolate(key_at)));
                }
            }
        }
        Ok(())
    }
}
