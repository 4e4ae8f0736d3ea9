//! Finding the separator, the title and the header in a file's first lines.

use std::cmp::Reverse;

use belay_core::{Result, bail};
use belay_files::quoted;

use super::cell::{self, INT, MISSING, TEXT};
use super::records::{Records, count_lines};
use crate::column::Type;
use crate::input::{Input, MAX_RECORD_BYTES, Reader, refuse_binary};
use crate::options::{Header, MAX_COLUMNS, Options};
use crate::value::Value;

/// Of two that fit equally well, the later is taken: a comma is the likelier to be part of a field.
const SEPARATORS: [u8; 4] = [b'|', b',', b';', b'\t'];
const SAMPLE_BYTES: usize = 64 << 10;
const SAMPLE_ROWS: usize = 200;

pub struct Layout {
    pub separator: u8,
    /// Where the first row begins in the text, and on which line.
    pub offset: usize,
    pub line: usize,
    /// How many rows from there belong to the header.
    pub leading_rows: usize,
    pub names: Vec<String>,
    /// The fields that every row must have. After them the first row has only a separator or empty names.
    pub needed: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Content {
    Missing,
    Text,
    /// A number or a time.
    Data,
}

/// A record among the first.
struct Row {
    offset: usize,
    contents: Vec<Content>,
    /// Up to its last field that is not empty.
    filled: usize,
    /// Those that are left in its fields.
    quotes: usize,
}

impl Row {
    fn has(&self, content: Content) -> bool {
        self.contents.contains(&content)
    }

    /// Whether it has a name above a number.
    fn names_data_in(&self, rows: &[Row]) -> bool {
        let is_named =
            |row: &Row| self.contents.iter().zip(&row.contents).any(|it| it == (&Content::Text, &Content::Data));
        rows.iter().any(is_named)
    }
}

pub fn find(input: &Input, options: &Options) -> Result<Layout> {
    let skipped = if let Header::After(lines) = options.header { lines } else { 0 };
    let sample = sample(input, skipped.saturating_add(options.header_lines.unwrap_or(0)))?;
    let mut text = sample.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&sample);
    let mut separator = options.separator;
    if let (0, [b's', b'e', b'p', b'=', declared @ ..0x80, b'\r' | b'\n', rest @ ..]) = (skipped, text) {
        (separator, text) = (separator.or(Some(*declared).filter(|it| !b"\"\r\n".contains(it))), rest);
    }
    text = below(text, skipped);

    let (separator, rows) = split(text, separator)?;
    ensure!(!rows.is_empty(), "it is empty{}", if skipped > 0 { " below the lines that header: skips" } else { "" });
    let titles = if matches!(options.header, Header::After(_)) { 0 } else { count_titles(text, &rows, options.header) };
    let offset = sample.len() - text.len() + rows[titles].offset;
    let line = 1 + count_lines(&sample[..offset]);

    let mut spare = Vec::new();
    let mut records = Records::new(&sample[offset..], separator, &mut spare)?;
    records.advance();
    let first = &records.fields;
    ensure!(first.len() <= MAX_COLUMNS, "line {line}: it has over {MAX_COLUMNS} fields");
    let has_header = match options.header {
        Header::Unknown => match is_header(first, &rows[titles..]) {
            Some(answer) => answer,
            None => bail!(
                Format,
                "line {line}: it could be names or data, as it begins with {} and has numbers; pass header: true or false",
                quoted(&String::from_utf8_lossy(first[0]))
            ),
        },
        header => header != Header::Absent,
    };
    let name = |(position, field): (usize, &&[u8])| match has_header && !field.is_empty() {
        true => String::from_utf8_lossy(cell::without_apostrophe(field)).into_owned(),
        false => position.to_string(),
    };
    let needed = if has_header { rows[titles].filled } else { first.len() };
    let names: Vec<_> = first.iter().enumerate().map(name).collect();
    let is_text = |column: usize| {
        names.get(column).and_then(|name| options.types.get(name)).or(options.default_type.as_ref())
            == Some(&Type::Text)
    };
    if has_header
        && options.header_lines.is_none()
        && let Some(second) = second_header(text, &rows[titles..], is_text)
    {
        let other = 1 + count_lines(&sample[..sample.len() - text.len() + rows[titles + second].offset]);
        bail!(
            Format,
            "line {other}: it has text above numbers, like the header on line {line}; pass header: {last} if it has the \
             names, header: {first}..{last} to leave it out as units, or header: {first}..{first} if it is data",
            first = line - 1,
            last = other - 1
        );
    }
    let leading_rows = options.header_lines.map_or(has_header.into(), |lines| {
        let end = text.len() - below(text, lines).len();
        rows.iter().filter(|row| row.offset < end).count().max(1)
    });
    ensure!(leading_rows < SAMPLE_ROWS, "a header has fewer than {SAMPLE_ROWS} rows");
    Ok(Layout { separator, offset, line, leading_rows, names, needed })
}

fn below(text: &[u8], lines: usize) -> &[u8] {
    let line_end = if text.contains(&b'\n') { b'\n' } else { b'\r' };
    text.splitn(lines.saturating_add(1), |byte| *byte == line_end).nth(lines).unwrap_or_default()
}

/// The last row that looks like another header, and would turn a column of numbers into text. It follows the first
/// of these rows, or blank lines.
fn second_header(text: &[u8], rows: &[Row], is_text: impl Fn(usize) -> bool) -> Option<usize> {
    let first_data = (1..rows.len()).find(|&at| rows[at].has(Content::Data))?;
    let spoils = |at: usize, column: usize| {
        let below = || rows[at + 1..].iter().filter_map(|row| row.contents.get(column));
        rows[at].contents[column] == Content::Text
            && !below().any(|it| *it == Content::Text)
            && below().any(|it| *it == Content::Data)
            && !is_text(column)
    };
    (1..rows.len())
        .filter(|&at| !rows[at].has(Content::Data) && (at < first_data || is_below_gap(text, rows, at)))
        .rfind(|&at| (0..rows[at].contents.len()).any(|column| spoils(at, column)))
}

fn is_below_gap(text: &[u8], rows: &[Row], at: usize) -> bool {
    count_lines(&text[rows[at - 1].offset..rows[at].offset]) > 1
}

/// The first whole lines, of which a few come after those that are `skipped`.
fn sample(input: &Input, skipped: usize) -> Result<Vec<u8>> {
    let (mut reader, mut sample) = (Reader::new(input)?, Vec::new());
    let mut has_ended = reader.append(&mut sample, SAMPLE_BYTES)?;
    refuse_other_formats(&sample)?;
    while !has_ended && count_lines(&sample) < skipped.saturating_add(8) && sample.len() <= MAX_RECORD_BYTES {
        let more = sample.len().min(MAX_RECORD_BYTES + 2 - sample.len());
        has_ended = reader.append(&mut sample, more)?;
    }
    if !has_ended {
        let Some(last) = memchr::memrchr2(b'\n', b'\r', &sample) else {
            bail!(Format, "line 1: the row is longer than {MAX_RECORD_BYTES} bytes");
        };
        sample.truncate(last + 1);
    }
    Ok(sample)
}

fn refuse_other_formats(start: &[u8]) -> Result<()> {
    refuse_binary(start)?;
    let begins =
        |word: &[u8]| start.trim_ascii_start().get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word));
    let unspaced = start.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).take(3).collect::<Vec<_>>();
    let what = match start {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "UTF-16; pass encoding: \"UTF-16\"",
        _ if begins(b"version https://git-lfs") => "a Git LFS pointer, not the file itself; run `git lfs pull`",
        _ if begins(b"<!doctype") || begins(b"<html") || begins(b"<?xml") => "HTML or XML; did its download fail?",
        _ if matches!(unspaced[..], [b'{', b'"', _] | [b'[', b'{', b'"']) => "JSON, not CSV or Parquet",
        _ if start.iter().take_while(|byte| !b"\n\"".contains(byte)).any(|byte| *byte == 0) => {
            "neither Parquet nor UTF-8 text; if it is text, pass encoding:"
        }
        _ => return Ok(()),
    };
    bail!(Format, "it is {what}")
}

/// Takes the separator that gives the most rows one length, and then the one that makes sense of the most quotes.
fn split(text: &[u8], given: Option<u8>) -> Result<(u8, Vec<Row>)> {
    let mut best = ((0, Reverse(0)), given.unwrap_or(b','), rows_of(text, given.unwrap_or(b','))?);
    for separator in SEPARATORS.into_iter().filter(|separator| given.is_none() && text.contains(separator)) {
        let rows = rows_of(text, separator)?;
        let (count, width) = usual_width(&rows);
        let score = (count, Reverse(rows.iter().map(|row| row.quotes).sum::<usize>()));
        if width > 1 && score >= best.0 {
            best = (score, separator, rows);
        }
    }
    Ok((best.1, best.2))
}

fn rows_of(text: &[u8], separator: u8) -> Result<Vec<Row>> {
    let content = |field: &&[u8]| match [b'.', b','].map(|mark| cell::parse(field, mark).0) {
        [TEXT, TEXT] => Content::Text,
        [traits, _] if traits & MISSING != 0 => Content::Missing,
        _ => Content::Data,
    };
    let (mut spare, mut rows) = (Vec::new(), Vec::new());
    let mut records = Records::new(text, separator, &mut spare)?;
    while let Some(offset) = records.advance().filter(|_| rows.len() < SAMPLE_ROWS) {
        let filled = records.fields.iter().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1);
        let quotes = records.fields.iter().map(|field| memchr::memchr_iter(b'"', field).count()).sum();
        rows.push(Row { offset, contents: records.fields.iter().map(content).collect(), filled, quotes });
    }
    Ok(rows)
}

/// How many rows have the commonest number of fields, and that number. A separator may end some of the rows.
fn usual_width(rows: &[Row]) -> (usize, usize) {
    let fits = |width| rows.iter().filter(|row| row.contents.len() >= width && row.filled <= width).count();
    rows.iter().map(|row| (fits(row.contents.len()), row.contents.len())).max().unwrap_or_default()
}

/// Lines that are narrower than the table are a title only if a header follows them. Otherwise they could be rows.
fn count_titles(text: &[u8], rows: &[Row], header: Header) -> usize {
    let width = usual_width(rows).1;
    let is_comment = |row: &Row| text[row.offset] == b'#' && row.contents.len() != width;
    let is_narrow = |row: &Row| row.contents.len() < width || (row.filled == 1 && width > 1);
    let is_below_gap = |at: usize| is_below_gap(text, rows, at);
    // A header can lack the separator that ends the rows.
    let widest = rows.iter().filter(|row| row.contents.len() >= width).map(|row| row.filled).max().unwrap_or(0);
    let is_title = |row: &&Row| is_comment(row) || (row.has(Content::Text) && is_narrow(row) && row.filled < widest);
    // A spreadsheet pads a title of several cells to the table's width.
    let padded = rows.iter().take_while(|row| row.has(Content::Text) && row.filled < widest).count();
    if let Some((first, rest)) = rows[padded..].split_first()
        && header != Header::Absent
        && padded > 0
        && is_below_gap(padded)
        && !first.has(Content::Data)
        && first.names_data_in(rest)
    {
        return padded;
    }
    let count = match width {
        1 => rows.iter().position(|row| row.has(Content::Data)).map_or(0, |first| first.saturating_sub(1)),
        _ => rows.iter().take_while(is_title).count(),
    };
    let (titles, Some((first, rest))) = (&rows[..count], rows[count..].split_first()) else { return 0 };
    let are_single = width > 1 && titles.iter().all(|row| row.filled == 1 && row.contents.len() == 1);
    let is_named = first.has(Content::Text) && !first.has(Content::Data);
    let is_sure = match header {
        _ if titles.iter().all(is_comment) => true,
        Header::Absent => are_single,
        _ if width == 1 => is_below_gap(count) && !rest.iter().any(|row| row.has(Content::Text)),
        _ if are_single || is_below_gap(count) => is_named || first.names_data_in(rest) || header == Header::Present,
        _ => first.names_data_in(rest) && (is_named || titles.iter().all(|row| row.filled == 1)),
    };
    if is_sure { count } else { 0 }
}

/// For the first of these rows, if that can be told.
fn is_header(fields: &[&[u8]], rows: &[Row]) -> Option<bool> {
    let first = &rows[0];
    match (first.has(Content::Text), first.has(Content::Data)) {
        (has_text, false) => Some(has_text),
        (true, true) => first.names_data_in(&rows[1..]).then_some(true),
        (false, true) => (!are_positions_or_years(fields)).then_some(false),
    }
}

/// As pandas names the columns of a matrix, and as people name those of a yearly table.
fn are_positions_or_years(fields: &[&[u8]]) -> bool {
    let names = fields.strip_prefix(&[&b""[..]]).unwrap_or(fields);
    let Some((INT, Value::Int(first @ (0 | 1800..2200)))) = names.first().map(|it| cell::parse(it, b'.')) else {
        return false;
    };
    names.len() > 1 && names.iter().zip(first..).all(|(name, next)| cell::parse(name, b'.').1 == Value::Int(next))
}
