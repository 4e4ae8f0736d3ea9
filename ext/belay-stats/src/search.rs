//! Searches of an ascending list that mostly need no bisection.

use belay_core::{Bool, Result};
use belay_cpu::memory::filled;

/// With so sparse a bitmap, few other values hash to a member's bit.
const BITS_PER_MEMBER: usize = 32;
const FEWEST_BITS: usize = 1 << 20;

/// The size of the bitmap that [`find_members`] allocates.
pub fn bitmap_bytes(members: usize) -> usize {
    (members * BITS_PER_MEMBER).max(FEWEST_BITS).next_power_of_two() / 8
}

/// Whether each value is among the members, which ascend and are not empty.
pub fn find_members(members: &[i64], values: &[i64], found: &mut [Bool]) -> Result<()> {
    let mut words = filled(bitmap_bytes(members.len()) / 8, || 0u64)?;
    let (least, bits) = (members[0], 64 * words.len() as u64);
    // If the members span more than the bitmap, they are hashed, and a set bit only says that a search is needed.
    let is_exact = members[members.len() - 1].abs_diff(least) < bits;
    let (factor, shift) = if is_exact { (1, 0) } else { (crate::HASH_FACTOR, u64::BITS - bits.ilog2()) };
    let bit_of = |value: i64| value.wrapping_sub(least).cast_unsigned().wrapping_mul(factor) >> shift;
    for bit in members.iter().map(|&member| bit_of(member)) {
        words[(bit / 64) as usize] |= 1 << (bit % 64);
    }
    for (found, bit) in found.iter_mut().zip(values.iter().map(|&value| bit_of(value))) {
        let word = words[((bit & (bits - 1)) / 64) as usize];
        *found = Bool::from((bit < bits) & (word >> (bit % 64) & 1 == 1));
    }
    if !is_exact {
        for (found, value) in found.iter_mut().zip(values).filter(|(found, _)| found.0 != 0) {
            *found = members.binary_search(value).is_ok().into();
        }
    }
    Ok(())
}

/// Numbers each value's bin from 1, or gives 0 if it is in none. It is fastest if the edges are evenly spaced.
pub fn number_bins(edges: &[f64], values: &[f64], numbers: &mut [i64]) {
    let count = edges.len() - 1;
    let (low, high) = (edges[0], edges[count]);
    let scale = count as f64 / (high - low);
    for (number, &x) in numbers.iter_mut().zip(values) {
        let guess = (((x - low) * scale) as u32 as usize).min(count - 1);
        *number = match x {
            _ if edges[guess] <= x && x < edges[guess + 1] => guess + 1,
            _ if low <= x && x <= high => edges[..count].partition_point(|&edge| edge <= x),
            _ => 0,
        } as i64;
    }
}
