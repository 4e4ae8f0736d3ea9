//! Lanes that one chunk can copy and put in order.

use smallvec::SmallVec;

use super::SORTABLE;
use super::keys::{FEW_RANKS, Place, select, with_scratch};
use super::lanes::Lanes;
use crate::index::runs::piece;

/// The keys and results that a chunk of several lanes handles.
const CHUNK: usize = 1 << 14;
/// A lane's fixed cost, in keys.
const LANE_COST: usize = 4;
/// Up to this length, sorting is quicker than working out which ranks are needed.
const TINY: usize = 20;

#[derive(Clone, Copy)]
pub struct ShortLanes {
    lanes_per_chunk: usize,
    /// Very many quantiles are shared among chunks, each of which sorts the lane for itself.
    quantile_groups: usize,
}

impl ShortLanes {
    pub fn new(lanes: &Lanes) -> Self {
        Self {
            lanes_per_chunk: CHUNK.div_ceil(lanes.length + lanes.quantiles.len() + LANE_COST),
            quantile_groups: lanes.quantiles.len().div_ceil(SORTABLE),
        }
    }

    pub fn chunks(self, lanes: &Lanes) -> usize {
        lanes.count.div_ceil(self.lanes_per_chunk) * self.quantile_groups
    }

    pub fn run_chunk(self, lanes: &Lanes, chunk: usize) {
        let group = piece(chunk % self.quantile_groups, SORTABLE, lanes.quantiles.len());
        let quantiles = &lanes.quantiles[group.clone()];
        with_scratch(lanes.length, |keys| {
            for lane in piece(chunk / self.quantile_groups, self.lanes_per_chunk, lanes.count) {
                let numbers = lanes.load(lane, 0, keys);
                let defined = lanes.is_defined(numbers);
                if defined {
                    arrange(keys, numbers, quantiles);
                }
                for (number, &quantile) in group.clone().zip(quantiles) {
                    let value =
                        if defined { Place::new(quantile, numbers).interpolate(|rank| keys[rank]) } else { f64::NAN };
                    // SAFETY: only this chunk has this lane and this group.
                    unsafe { lanes.store(lane, number, value) };
                }
            }
        });
    }
}

/// Puts the keys that the quantiles need at their ranks. NaNs rank last, so they need no removing.
fn arrange(keys: &mut [u64], numbers: usize, quantiles: &[f64]) {
    if keys.len() <= TINY || 2 * quantiles.len() > FEW_RANKS {
        return keys.sort_unstable();
    }
    let mut ranks: SmallVec<[usize; FEW_RANKS]> =
        quantiles.iter().flat_map(|&quantile| Place::new(quantile, numbers).ranks).collect();
    ranks.sort_unstable();
    ranks.dedup();
    select(keys, 0, &ranks);
}
