//! Dates and times with the year first, as in ISO 8601.

use std::io::{self, Write};

use super::cell::{LOCAL_TIME, POWERS_OF_TEN, Traits, ZONED_TIME, read_digits};

/// Gives Unix seconds, the nanoseconds after them, and whether it has a zone. One without is in UTC.
#[inline(always)]
pub fn parse(mut text: &[u8]) -> Option<(i64, u32, Traits)> {
    let text = &mut text;
    let (year, dash) = (digits(text, 4, 9999)?, *text.split_off_first()?);
    let month = digits(text, 2, 12).filter(|month| *month > 0 && skip(text, &[dash]))?;
    let days = days_before(year, month);
    let day =
        digits(text, 2, 31).filter(|&day| day > 0 && (day <= 28 || days + day <= days_before(year, month + 1)))?;
    let midnight = (days + day - 1) * 86_400;
    if text.is_empty() {
        return Some((midnight, 0, LOCAL_TIME));
    }
    skip(text, b"Tt ").then_some(())?;
    let hour = if text.get(1) == Some(&b':') { digits(text, 1, 9)? } else { digits(text, 2, 23)? };
    skip(text, b":").then_some(())?;
    let minute = digits(text, 2, 59)?;
    let (second, nanoseconds) = if skip(text, b":") { (digits(text, 2, 60)?, fraction(text)?) } else { (0, 0) };
    let (offset, traits) = if text.is_empty() { (0, LOCAL_TIME) } else { (zone(text.trim_ascii_start())?, ZONED_TIME) };
    Some((midnight + 3600 * hour + 60 * minute + second - offset, nanoseconds, traits))
}

/// In UTC, with as many digits of a second as a tick has.
pub fn write(ticks: i64, per_second: i64, out: &mut Vec<u8>) -> io::Result<()> {
    let seconds = ticks.div_euclid(per_second);
    let (days, second) = (seconds.div_euclid(86_400), seconds.rem_euclid(86_400));
    // By the mean year's length, which is within a year of the answer.
    let near = 1970 + (400 * days).div_euclid(146_097);
    let year = (near..=near + 1).rfind(|year| days_before(*year, 1) <= days).unwrap_or(near - 1);
    let month = (2..=12).rfind(|month| days_before(year, *month) <= days).unwrap_or(1);
    let day = days - days_before(year, month) + 1;
    write!(out, "{year:04}-{month:02}-{day:02}T{:02}:{:02}:{:02}", second / 3600, second / 60 % 60, second % 60)?;
    match per_second.ilog10() as usize {
        0 => write!(out, "Z"),
        digits => write!(out, ".{:0digits$}Z", ticks.rem_euclid(per_second)),
    }
}

#[inline(always)]
fn skip(text: &mut &[u8], any_of: &[u8]) -> bool {
    text.first().is_some_and(|first| any_of.iter().any(|byte| byte == first)) && text.split_off_first().is_some()
}

#[inline(always)]
fn digits(text: &mut &[u8], count: usize, most: i64) -> Option<i64> {
    let (head, rest) = text.split_at_checked(count)?;
    let (number, []) = read_digits(0, head) else { return None };
    if number > most as u64 {
        return None;
    }
    *text = rest;
    Some(number as i64)
}

/// In nanoseconds. Further digits are dropped.
#[inline(always)]
fn fraction(text: &mut &[u8]) -> Option<u32> {
    if !skip(text, b".,") {
        return Some(0);
    }
    let kept = &text[..text.len().min(9)];
    let (number, rest) = read_digits(0, kept);
    let count = kept.len() - rest.len();
    *text = read_digits(0, &text[count..]).1;
    (count > 0).then_some((number * POWERS_OF_TEN[9 - count]) as u32)
}

/// In seconds east of Greenwich.
fn zone(mut text: &[u8]) -> Option<i64> {
    let text = &mut text;
    let sign = match text.split_off_first()? {
        b'+' => 1,
        b'-' => -1,
        first => return matches!((first, *text), (b'Z' | b'z', b"") | (b'U', b"TC") | (b'G', b"MT")).then_some(0),
    };
    let hours = digits(text, 2, 23)?;
    let minutes = if skip(text, b":") || !text.is_empty() { digits(text, 2, 59)? } else { 0 };
    text.is_empty().then_some(sign * (3600 * hours + 60 * minutes))
}

/// From 1970 to the first of this month, which may be the 13th.
#[inline(always)]
fn days_before(year: i64, month: i64) -> i64 {
    // Years that begin in March end with their leap day.
    let (year, month) = if month < 3 { (year - 1, month + 9) } else { (year, month - 3) };
    let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    365 * year + leap_days + (153 * month + 2) / 5 - 719_468
}
