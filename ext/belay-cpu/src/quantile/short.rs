//! Lanes that one chunk can copy and put in order.

use belay_core::Result;
use smallvec::SmallVec;

use super::keys::{FEW_RANKS, KEYS, NAN, Place, SORTABLE, select};
use super::lanes::Lanes;
use crate::access::Scratch;
use crate::runs::piece;

/// The keys and results that a chunk of several lanes handles.
const CHUNK: usize = 1 << 14;
/// A lane's fixed cost, in keys.
const LANE_COST: usize = 4;
/// Up to this length, a sort with no branch to mispredict is quickest.
const TINY: usize = 16;

/// The lanes in a chunk, and the groups of quantiles. Very many are shared among chunks, each of which sorts the lane.
fn shares(lanes: &Lanes) -> (usize, usize) {
    (CHUNK.div_ceil(lanes.length + lanes.quantiles.len() + LANE_COST), lanes.quantiles.len().div_ceil(SORTABLE))
}

pub fn chunks(lanes: &Lanes) -> usize {
    let (lanes_per_chunk, quantile_groups) = shares(lanes);
    lanes.count.div_ceil(lanes_per_chunk) * quantile_groups
}

pub fn run_chunk(lanes: &Lanes, chunk: usize) -> Result<()> {
    let (lanes_per_chunk, quantile_groups) = shares(lanes);
    let group = piece(chunk % quantile_groups, SORTABLE, lanes.quantiles.len());
    let quantiles = &lanes.quantiles[group.clone()];
    let own = piece(chunk / quantile_groups, lanes_per_chunk, lanes.count);
    Scratch::lend(&KEYS, own.len() * lanes.length, |all| {
        let has_nan = lanes.load(own.start * lanes.length, all) < all.len();
        for (step, lane) in own.enumerate() {
            let keys = &mut all[step * lanes.length..][..lanes.length];
            let numbers = if has_nan { keys.iter().filter(|&&key| key != NAN).count() } else { keys.len() };
            let defined = lanes.is_defined(numbers);
            if defined {
                arrange(keys, numbers, quantiles);
            }
            for (number, &quantile) in group.clone().zip(quantiles) {
                let value =
                    if defined { Place::new(quantile, numbers).interpolate(|rank| keys[rank]) } else { f64::NAN };
                lanes.store(lane, number, value);
            }
        }
        Ok(())
    })
}

/// Puts the keys that the quantiles need at their ranks. NaNs rank last, so they need no removing.
fn arrange(keys: &mut [u64], numbers: usize, quantiles: &[f64]) {
    if keys.len() <= TINY {
        return sort_tiny(keys);
    }
    if 2 * quantiles.len() > FEW_RANKS {
        return keys.sort_unstable();
    }
    let mut ranks: SmallVec<[usize; FEW_RANKS]> =
        quantiles.iter().flat_map(|&quantile| Place::new(quantile, numbers).ranks).collect();
    ranks.sort_unstable();
    ranks.dedup();
    select(keys, 0, &ranks);
}

/// An insertion sort that always walks to the front.
fn sort_tiny(keys: &mut [u64]) {
    for next in 1..keys.len() {
        let key = keys[next];
        let mut above = u64::MAX;
        for place in (1..=next).rev() {
            let below = keys[place - 1];
            keys[place] = below.max(key.min(above));
            above = below;
        }
        keys[0] = key.min(above);
    }
}
