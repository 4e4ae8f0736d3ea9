//! Parquet's mix of repeated and bit-packed runs, which holds levels and dictionary indices.

use belay_core::{Result, bail, error};

use crate::memory;

pub fn take<'a>(data: &mut &'a [u8], count: usize) -> Result<&'a [u8]> {
    data.split_off(..count)
        .ok_or_else(|| error!(Format, "it is damaged: a value runs past the end of its page or footer"))
}

/// Takes bytes that follow their 32-bit length.
#[inline]
pub fn take_prefixed<'a>(data: &mut &'a [u8]) -> Result<&'a [u8]> {
    let length = u32::from_le_bytes(take(data, 4)?.try_into().expect("it has four bytes"));
    take(data, length as usize)
}

pub fn varint(data: &mut &[u8]) -> Result<u64> {
    let mut number = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = take(data, 1)?[0];
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(number);
        }
    }
    bail!(Format, "it is damaged: a number in it has over 64 bits")
}

/// Whether the first run alone has `count` times this value, of up to eight bits.
pub fn is_constant(mut data: &[u8], count: usize, value: u32) -> bool {
    let is_long = varint(&mut data).is_ok_and(|header| header % 2 == 0 && header / 2 >= count as u64);
    is_long && data.first().is_some_and(|first| u32::from(*first) == value)
}

/// Replaces the contents of `values` with the first `count` values, of `bits` each.
pub fn unpack(mut data: &[u8], bits: usize, count: usize, values: &mut Vec<u32>) -> Result<()> {
    ensure!(bits <= 32, "it is damaged: a page has indices of {bits} bits");
    values.clear();
    memory::reserve(values, count)?;
    while values.len() < count {
        let (header, left) = (varint(&mut data)? as usize, count - values.len());
        if header % 2 == 0 {
            let value = word_at(take(&mut data, bits.div_ceil(8))?, 0) as u32;
            values.resize(values.len() + left.min(header / 2), value);
        } else {
            let (length, packed) = (left.min((header / 2).saturating_mul(8)), data);
            take(&mut data, (length * bits).div_ceil(8))?;
            unpack_bits(packed, bits, memory::extend(values, length)?);
        }
    }
    Ok(())
}

/// Eight values begin at a whole byte, and take one check of bounds.
fn unpack_bits(packed: &[u8], bits: usize, values: &mut [u32]) {
    let mask = (1 << bits) - 1;
    for (number, group) in values.chunks_mut(8).enumerate() {
        let packed = &packed[number * bits..];
        if let (Some(window), Some(group)) = (packed.first_chunk::<40>(), group.first_chunk_mut::<8>()) {
            for (at, value) in group.iter_mut().enumerate() {
                *value = (word_at(window, at * bits / 8 % 32) >> (at * bits % 8) & mask) as u32;
            }
        } else {
            (0..group.len())
                .for_each(|at| group[at] = (word_at(packed, at * bits / 8) >> (at * bits % 8) & mask) as u32);
        }
    }
}

/// With zeros past the end.
#[inline(always)]
fn word_at(data: &[u8], at: usize) -> u64 {
    match data[at..].first_chunk() {
        Some(word) => u64::from_le_bytes(*word),
        None => data[at..].iter().rev().fold(0, |word, byte| word << 8 | u64::from(*byte)),
    }
}
