//! Telling what a file is from its first bytes.

use belay_core::{Result, bail};

use crate::contents::Contents;
use crate::format::Format;
use crate::source::{Cursor, PREFIX_BYTES, Source};
use crate::{npy, npz, params, safetensors};

/// What is often passed in place of an array file: a signature, and what to say.
const OTHERS: [(&[u8], &str); 18] = [
    (b"version https://git-lfs", "a Git LFS pointer, not the file that it stands for; run `git lfs pull`"),
    (b"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46", "a PyTorch checkpoint, which is pickled; export it as safetensors"),
    (b"\x89HDF\r\n", "an HDF5 file, which Belay does not read"),
    (b"MATLAB ", "a MATLAB file, which Belay does not read"),
    (b"GGUF", "a GGUF file, which Belay does not read"),
    (b"PAR1", "a Parquet file; use Belay.read_table"),
    (b"ARROW1", "an Arrow file (Feather), which Belay does not read"),
    (b"FEA1", "a Feather file, which Belay does not read"),
    (b"SQLite format 3", "an SQLite database, which Belay does not read"),
    (b"\xd0\xcf\x11\xe0", "an old Office file, such as an Excel workbook; export it as CSV"),
    (b"7z\xbc\xaf", "a 7z archive; unpack it first"),
    (b"\x04\x22\x4d\x18", "compressed with LZ4; decompress it first"),
    (b"\x1f\x8b", "compressed with gzip; decompress it first"),
    (b"BZh", "compressed with bzip2; decompress it first"),
    (b"\xfd7zXZ", "compressed with xz; decompress it first"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd; decompress it first"),
    (b"\x04\x08", "Ruby's Marshal data; use Marshal.load if you trust it"),
    (b"\0\0\0\0\0\0\0\0", "damaged: it begins with zeros"),
];

/// How protocols 2 and later begin, and how 0 and 1 begin an array, a dict, a list and an object.
const PICKLES: [&[u8]; 8] = [b"\x80", b"cnumpy", b"(dp", b"}q", b"(lp", b"]q", b"ccopy_reg\n", b"ccollections\n"];

/// Finds the arrays in a file of any format, having checked that their bytes are all there.
pub fn survey(source: &dyn Source) -> Result<Contents> {
    match detect(&Cursor::start_of(source)?)? {
        Format::Safetensors => safetensors::read_contents(source),
        Format::Npy => npy::read_contents(source),
        Format::Npz => npz::read_contents(source),
        Format::Params => params::read_contents(source),
    }
}

/// How far to read a stream that begins so, before asking again. An npy stream ends with its array, since another may
/// follow. The other formats take all that there is.
pub fn bytes_wanted(start: &[u8]) -> Result<Option<u64>> {
    if start.iter().zip(npy::MAGIC).all(|(byte, expected)| byte == expected) {
        return npy::bytes_wanted(start).map(Some);
    }
    match start.get(..PREFIX_BYTES as usize).map(|start| Ok((detect(start)?, start))).transpose()? {
        None => Ok(Some(PREFIX_BYTES)),
        Some((Format::Safetensors, start)) => safetensors::header_length(&start).map(|_| None),
        Some(_) => Ok(None),
    }
}

fn detect(start: &[u8]) -> Result<Format> {
    let after_length = start.get(8..).unwrap_or_default();
    // First, because the length that safetensors begins with can look like any short signature.
    if start.get(4..8) == Some(&[0; 4]) && after_length.trim_ascii_start().starts_with(b"{") {
        return Ok(Format::Safetensors);
    }
    if start.starts_with(npy::MAGIC) {
        return Ok(Format::Npy);
    }
    if [npz::LOCAL, npz::END].iter().any(|signature| start.starts_with(&signature.to_le_bytes())) {
        return Ok(Format::Npz);
    }
    if start.starts_with(&params::MAGIC.to_le_bytes()) {
        return Ok(Format::Params);
    }
    if after_length.starts_with(b"{\"") && !is_text(&start[..8]) {
        return Ok(Format::Safetensors);
    }
    bail!(Format, "it is {}", identify(start))
}

fn is_text(bytes: &[u8]) -> bool {
    let is_utf8 = str::from_utf8(bytes).err().is_none_or(|error| error.error_len().is_none());
    is_utf8 && bytes.iter().all(|byte| !byte.is_ascii_control() || byte.is_ascii_whitespace())
}

/// What to say of a binary file in a format that is known and not read. Text may begin with any word.
pub fn other_format(start: &[u8]) -> Option<&'static str> {
    OTHERS.iter().find(|(signature, _)| start.starts_with(signature) && !is_text(start)).map(|(_, what)| *what)
}

fn identify(start: &[u8]) -> &'static str {
    let markup = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(start).trim_ascii_start();
    match OTHERS.iter().find(|(signature, _)| start.starts_with(signature)) {
        _ if start.is_empty() => "empty",
        Some((_, what)) => what,
        None if safetensors::is_index(start) => {
            "the index of a sharded checkpoint, which must be loaded by its own path"
        }
        None if PICKLES.iter().any(|opening| start.starts_with(opening)) => "a Python pickle, which Belay never loads",
        None if is_text(start) && markup.starts_with(b"<") => "an HTML or XML page; did its download fail?",
        None if is_text(start) && start.len() > 2 => "text, not a safetensors, npy, npz or params file",
        None if start.len() < 10 => "truncated, or not a safetensors, npy, npz or params file",
        None => "not a safetensors, npy, npz or params file",
    }
}
