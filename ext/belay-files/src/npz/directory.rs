//! The directory of a zip archive.
//!
//! The `zip` crate would not do: it drops one of two members that share a name, searches all of a truncated file, and
//! reserves memory for as many members as a damaged directory claims.

use belay_core::{Result, bail, error};

use super::{CENTRAL, END, END_64, LOCAL, LOCATOR_64, Member, UTF8_NAME, ZIP64_FIELD};
use crate::contents::{PARSED_BYTES, check_count, check_memory, quoted};
use crate::source::{Cursor, Source, about, check_present};

const END_BYTES: usize = 22;
const LOCATOR_BYTES: u64 = 20;
const LOCAL_BYTES: u64 = 30;
const MAX_DIRECTORY_BYTES: u64 = 256 << 20;
/// Deflate can spend no less than two bits on 258 bytes.
const BEST_RATIO: u64 = 1032;
const ENCRYPTED: u16 = 1;
const CODE_PAGE_437: &str = "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐\
                             └┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u{a0}";

/// Each member by name. They lie within the file and share no byte, so no part of it is inflated twice.
pub fn read(source: &dyn Source) -> Result<Vec<(String, Member)>> {
    let (count, start, length) = locate(source)?;
    if length > MAX_DIRECTORY_BYTES {
        bail!(Format, "its zip directory claims {length} bytes, and the limit is {MAX_DIRECTORY_BYTES}");
    }
    let mut directory = Cursor::new(source, start, length)?;
    check_memory(length * PARSED_BYTES)?;
    let (mut members, mut spans) = (Vec::new(), Vec::new());
    while directory.left() > 0 {
        check_count(members.len() as u64 + 1)?;
        let (name, member, header_start) = read_record(&mut directory, source)?;
        spans.push((header_start, member.start + member.stored_bytes));
        members.push((name, member));
    }
    ensure!(members.len() as u64 == count, "its zip directory claims {count} members and has {}", members.len());
    spans.sort_unstable();
    spans.push((start, start));
    let are_disjoint = spans.windows(2).all(|pair| pair[0].1 <= pair[1].0);
    ensure!(are_disjoint, "its members overlap, as those of a zip bomb or a damaged archive do");
    Ok(members)
}

/// The directory's number of records, start and length.
fn locate(source: &dyn Source) -> Result<(u64, u64, u64)> {
    let tail_start = source.size().saturating_sub(END_BYTES as u64 + u16::MAX as u64);
    let tail = Cursor::new(source, tail_start, source.size() - tail_start)?.bytes((source.size() - tail_start) as _)?;
    let is_end = |&(at, record): &(usize, &[u8])| {
        let comment = u16::from_le_bytes([record[20], record[21]]) as usize;
        record.starts_with(&END.to_le_bytes()) && at + END_BYTES + comment <= tail.len()
    };
    let Some((at, _)) = tail.windows(END_BYTES).enumerate().rfind(is_end) else {
        bail!(Format, "it is truncated or damaged: it begins as a zip archive, and has no directory at its end");
    };
    let end = tail_start + at as u64;
    let mut locator = Cursor::new(source, end.saturating_sub(LOCATOR_BYTES), LOCATOR_BYTES)?;
    if locator.u32()? != LOCATOR_64 {
        let mut record = Cursor::new(source, end + 10, 10)?;
        let (count, length) = (record.u16()?, record.u32()?);
        return Ok((count as u64, record.u32()? as u64, length as u64));
    }
    locator.skip(4)?;
    let mut record = Cursor::new(source, locator.u64()?, 56)?;
    expect(&mut record, END_64)?;
    record.skip(28)?;
    let (count, length) = (record.u64()?, record.u64()?);
    Ok((count, record.u64()?, length))
}

fn expect(cursor: &mut Cursor, signature: u32) -> Result<()> {
    let at = cursor.position();
    ensure!(cursor.u32()? == signature, "its zip structure is damaged at byte {at}");
    Ok(())
}

/// A member's name and data, and where its own header begins.
fn read_record(directory: &mut Cursor, source: &dyn Source) -> Result<(String, Member, u64)> {
    expect(directory, CENTRAL)?;
    directory.skip(4)?;
    let (flags, method, _time, checksum) = (directory.u16()?, directory.u16()?, directory.u32()?, directory.u32()?);
    let (stored_bytes, bytes) = (directory.u32()?, directory.u32()?);
    let (name_length, extra_length, comment_length) = (directory.u16()?, directory.u16()?, directory.u16()?);
    directory.skip(8)?;
    let header_start = directory.u32()?;
    let (raw_name, extra) = (directory.bytes(name_length as usize)?, directory.bytes(extra_length as usize)?);
    directory.skip(comment_length as u64)?;

    let name = decode_name(&raw_name, flags)?;
    let [bytes, stored_bytes, header_start] = widen([bytes, stored_bytes, header_start], &extra)?;
    let member = (|| {
        let is_deflated = check_packing(flags, method, bytes, stored_bytes)?;
        let start = skip_local_header(source, header_start, &raw_name)?;
        check_present(stored_bytes, source.size().saturating_sub(start))?;
        Ok(Member { start, stored_bytes, bytes, checksum, is_deflated })
    })();
    let member = member.map_err(|error| about(format_args!("member {}", quoted(&name)), error))?;
    Ok((name, member, header_start))
}

/// Tools on Unix write UTF-8 without saying so.
fn decode_name(name: &[u8], flags: u16) -> Result<String> {
    let character =
        |&byte: &u8| byte.checked_sub(128).map_or(Some(byte as char), |at| CODE_PAGE_437.chars().nth(at as _));
    match str::from_utf8(name) {
        Ok(name) => Ok(name.into()),
        Err(_) if flags & UTF8_NAME == 0 => Ok(name.iter().filter_map(character).collect()),
        Err(_) => bail!(Format, "a member's name is not valid UTF-8"),
    }
}

/// Takes each number that did not fit in 32 bits from the zip64 field.
fn widen(numbers: [u32; 3], mut extra: &[u8]) -> Result<[u64; 3]> {
    let mut field: &[u8] = &[];
    while let Some((&[id_0, id_1, length_0, length_1], rest)) = extra.split_first_chunk() {
        let body;
        (body, extra) = rest.split_at(rest.len().min(u16::from_le_bytes([length_0, length_1]) as usize));
        if u16::from_le_bytes([id_0, id_1]) == ZIP64_FIELD {
            field = body;
        }
    }
    let (mut widened, mut words) = (numbers.map(u64::from), field.as_chunks().0.iter());
    for number in widened.iter_mut().filter(|number| **number == u32::MAX as u64) {
        *number = u64::from_le_bytes(*words.next().ok_or_else(|| error!(Format, "a zip64 size is missing"))?);
    }
    Ok(widened)
}

/// Returns whether the member is deflated.
fn check_packing(flags: u16, method: u16, bytes: u64, stored_bytes: u64) -> Result<bool> {
    match method {
        _ if flags & ENCRYPTED != 0 => bail!(Format, "it is encrypted"),
        0 if bytes == stored_bytes => Ok(false),
        8 if bytes / BEST_RATIO <= stored_bytes => Ok(true),
        0 | 8 => bail!(Format, "it claims {bytes} bytes, which its {stored_bytes} stored bytes cannot hold"),
        _ => bail!(Format, "it is compressed by zip method {method}, and only deflate can be read"),
    }
}

/// The name is there twice and has no checksum, so comparing the two is what finds damage to it.
fn skip_local_header(source: &dyn Source, start: u64, name: &[u8]) -> Result<u64> {
    let mut header = Cursor::new(source, start, LOCAL_BYTES + name.len() as u64)?;
    expect(&mut header, LOCAL)?;
    header.skip(22)?;
    let (name_length, extra_length) = (header.u16()?, header.u16()?);
    let is_same = name_length as usize == name.len() && header.bytes(name.len())? == name;
    ensure!(is_same, "it is damaged: its own header gives it another name");
    Ok(header.position() + extra_length as u64)
}
