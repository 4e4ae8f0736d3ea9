//! Dropping repeats before a sort, for values that have many.

pub const SLOTS: usize = 1 << 14;
/// A fuller table would be slower than the sort.
const MOST_DISTINCT: usize = SLOTS / 3;
/// This keeps values that collide from taking quadratic time.
const MOST_PROBES: usize = 24;

/// Fills a table of [`SLOTS`] with the values, so that it holds each of them and nothing else. Returns false if there
/// are too many different ones.
fn gather<T: Copy>(values: &[T], table: &mut [T], bits: impl Fn(T) -> u64) -> bool {
    let (table, vacant, mut distinct) = (&mut table[..SLOTS], bits(values[0]), 0);
    table.fill(values[0]);
    for &value in values {
        let word = bits(value);
        // Floats differ in their high bits and integers in their low ones.
        let home = ((word ^ (word >> 32)).wrapping_mul(crate::HASH_FACTOR) >> (u64::BITS - SLOTS.ilog2())) as usize;
        if bits(table[home]) == word {
            continue;
        }
        let is_its_place = |&slot: &usize| [word, vacant].contains(&bits(table[slot]));
        let Some(slot) = (home..home + MOST_PROBES).map(|slot| slot % SLOTS).find(is_its_place) else { return false };
        distinct += usize::from(bits(table[slot]) != word);
        table[slot] = value;
        if distinct > MOST_DISTINCT {
            return false;
        }
    }
    true
}

pub fn gather_floats(values: &[f64], table: &mut [f64]) -> bool {
    gather(values, table, f64::to_bits)
}

pub fn gather_integers(values: &[i64], table: &mut [i64]) -> bool {
    gather(values, table, i64::cast_unsigned)
}
