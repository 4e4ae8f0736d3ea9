//! Everything that is done to untrusted bytes. The fuzz targets use this too.

use std::collections::HashSet;
use std::path::{Component, Path};

use belay_core::{DType, ErrorKind, Region, Result};
use belay_files::handle::Handle;
use belay_files::marshal::Unpacker;
use belay_files::{Contents, Index, TimeDTypes, bytes_wanted, fill, mappable_offset, survey};

/// Only sparse and compressed data can be larger than its file, and it is left unread beyond this.
const MAX_FILLED: usize = 4 << 20;

/// The headers, and each array's elements.
pub fn load(file: &[u8], threads: usize) -> Result<(Contents, Vec<Vec<u8>>)> {
    read(file, survey(&file)?, threads)
}

fn read(file: &[u8], contents: Contents, threads: usize) -> Result<(Contents, Vec<Vec<u8>>)> {
    let mut arrays: Vec<_> = contents.entries.iter().map(|entry| vec![0xaa; entry.nbytes()]).collect();
    fill(&file, contents.entries.iter().zip(arrays.iter_mut().map(Vec::as_mut_slice)).collect(), threads)?;
    for (entry, elements) in contents.entries.iter().zip(&arrays) {
        if let Some(offset) = mappable_offset(&file, entry)? {
            assert!(file[offset as usize..][..elements.len()] == elements[..], "mapping and reading disagree");
        }
    }
    Ok((contents, arrays))
}

/// Each array's elements, or `None` if the file is refused, which only a `Format` error may do.
pub fn try_file(file: &[u8]) -> Option<Vec<Vec<u8>>> {
    let wanted = refused_or(bytes_wanted(file));
    let mut contents = refused_or(survey(&file))?;
    let is_whole = |end| end <= file.len() as u64 || !file.starts_with(b"\x93NUMPY");
    assert!(wanted.expect("a stream of it is refused").is_none_or(is_whole), "a stream of it is read too far");
    if contents.entries.iter().map(|entry| entry.nbytes()).fold(0, usize::saturating_add) > MAX_FILLED {
        return Some(Vec::new());
    }
    if contents.names_of_times().next().is_some() {
        contents.choose(&TimeDTypes::All(DType::I64));
        refused_or(read(file, contents, 1));
    }
    refused_or(load(file, 1)).map(|(_, arrays)| arrays)
}

/// As [`try_file`], for the index of a sharded checkpoint. None of its shards may lie outside its folder.
pub fn try_index(file: &[u8]) -> Option<Index> {
    let index = refused_or(Index::read(&file))??;
    let mut parts = index.shards().flat_map(|shard| Path::new(shard).components());
    assert!(parts.all(|part| matches!(part, Component::Normal(_) | Component::CurDir)));
    drop(parts);
    Some(index)
}

/// As [`try_file`], for the pieces of a Marshal payload.
pub fn try_payload(pieces: &[&[u8]]) -> Option<Vec<u8>> {
    let lengths: Vec<_> = pieces.iter().map(|piece| piece.len()).collect();
    let mut unpacker = refused_or(Unpacker::new(pieces.first()?, &lengths[1..]))?;
    let bytes = unpacker.header.shape.iter().product::<usize>() * unpacker.header.dtype.size();
    assert!(bytes <= lengths.iter().sum());
    let mut elements = vec![0; bytes];
    refused_or(pieces.iter().try_for_each(|piece| unpacker.take(piece, &mut elements)))?;
    refused_or(unpacker.finish(&elements)).map(|()| elements)
}

/// As [`try_file`], for a shared array's handle. One that is accepted must be safe to use.
pub fn try_handle(bytes: &[u8]) -> Option<Handle> {
    const MAX_VISITED: usize = 4096;
    let handle = refused_or(Handle::parse(bytes))?;
    let (layout, mut seen) = (&handle.layout, HashSet::new());
    assert!(Region::of(layout).bounds().end <= handle.length, "it leaves its segment");
    for offset in layout.offsets().take(MAX_VISITED) {
        assert!(offset < handle.length, "it leaves its segment");
        assert!(seen.insert(offset) || handle.is_frozen, "it is writable and repeats an element");
    }
    assert_eq!(Handle::parse(&handle.pack()).as_ref(), Ok(&handle));
    Some(handle)
}

/// A handle with its checksum recomputed, so that damage gets past it.
pub fn resealed(bytes: &[u8]) -> Vec<u8> {
    let body = &bytes[..bytes.len().saturating_sub(4)];
    [body, &crc32fast::hash(body).to_le_bytes()].concat()
}

fn refused_or<T>(outcome: Result<T>) -> Option<T> {
    outcome.inspect_err(|error| assert_eq!(error.kind(), ErrorKind::Format, "{error}")).ok()
}
