//! A load has three steps: one thread surveys the files, the caller finds memory, and several threads fill it.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use belay_core::{Error, Result, bail};
use belay_engine as engine;
use belay_files::{Contents, DiskFile, Entry, Index, Source, TimeDTypes, about, from_io, quoted};
use belay_tensor::memory;

use crate::mapping::{map_file, mapped_array};
use crate::{Pending, save};
use belay_tensor::storage::Uninit;
use belay_tensor::{Array, Call};

/// Copying this much once more costs less than starting a second thread.
const MOST_READ_AHEAD: usize = 256 << 10;

pub enum Origin {
    Path(PathBuf),
    /// What an IO has given.
    Bytes(Vec<u8>),
}

enum Bytes {
    OnDisk(DiskFile),
    InMemory(Vec<u8>),
}

struct File {
    bytes: Bytes,
    /// Its name in an index.
    shard: Option<String>,
    /// The entries that are in it.
    entries: Range<usize>,
}

/// A file whose headers are sound, or the shards of a checkpoint.
pub struct Surveyed {
    pub contents: Contents,
    files: Vec<File>,
    /// For each array, where it is to be mapped from.
    offsets: Vec<Option<u64>>,
    /// The elements of the arrays that are not mapped, if they are few and could be read.
    read_ahead: Option<Vec<Vec<u8>>>,
    is_abandoned: Arc<AtomicBool>,
}

/// Reads the headers, once the earlier saves to these files have ended.
pub fn survey(origin: Origin, maps: bool, dtypes: TimeDTypes) -> Result<Pending<Surveyed>> {
    let origin = if let Origin::Path(path) = origin { Origin::Path(absolute(&path)?) } else { origin };
    let is_abandoned = Arc::<AtomicBool>::default();
    let flag = is_abandoned.clone();
    let body = move |saves: &mut save::Earlier| {
        let open = |path: &Path| DiskFile::open(path, is_abandoned.clone());
        let (mut contents, files) = match origin {
            Origin::Bytes(bytes) => survey_one(Bytes::InMemory(bytes))?,
            Origin::Path(path) => {
                saves.wait_for(&path);
                let file = open(&path)?;
                match Index::read(&file)? {
                    Some(index) => survey_shards(&index, &|shard| {
                        saves.wait_for(&path.with_file_name(shard));
                        open(&Index::locate(&path, shard)?)
                    })?,
                    None => survey_one(Bytes::OnDisk(file))?,
                }
            }
        };
        dtypes.check(contents.names_of_times())?;
        contents.choose(&dtypes);
        let placed =
            files.iter().flat_map(|file| contents.entries[file.entries.clone()].iter().map(move |it| (file, it)));
        let offsets = placed.map(|(file, entry)| match &file.bytes {
            Bytes::OnDisk(disk) if maps => belay_files::mappable_offset(disk, entry).map_err(|error| file.blame(error)),
            _ => Ok(None),
        });
        let offsets = offsets.collect::<Result<_>>()?;
        Ok(Surveyed { contents, files, offsets, read_ahead: None, is_abandoned }.read_ahead_if_small())
    };
    Pending::begin(flag, save::Earlier::as_of_now(), body, |_, surveyed| surveyed)
}

/// Ends when the saves to this file that are queued now have ended.
pub fn earlier_saves(path: &Path) -> Result<Pending<()>> {
    let (path, saves) = (absolute(path)?, save::Earlier::as_of_now());
    if saves.is_empty() {
        return Ok(Pending::ready(()));
    }
    let body = move |saves: &mut save::Earlier| {
        saves.wait_for(&path);
        Ok(())
    };
    Pending::begin(Arc::default(), saves, body, |_, ()| ())
}

fn survey_one(bytes: Bytes) -> Result<(Contents, Vec<File>)> {
    let contents = belay_files::survey(bytes.source())?;
    let entries = 0..contents.entries.len();
    Ok((contents, vec![File { bytes, shard: None, entries }]))
}

fn survey_shards(index: &Index, open: &dyn Fn(&str) -> Result<DiskFile>) -> Result<(Contents, Vec<File>)> {
    let (mut whole, mut files) = (Contents::named(Vec::new())?, Vec::new());
    for (at, shard) in index.shards().enumerate() {
        let first = whole.entries.len();
        let merged =
            open(shard).and_then(|file| index.merge(at, belay_files::survey(&file)?, &mut whole).map(|()| file));
        let bytes = Bytes::OnDisk(merged.map_err(|error| about_shard(shard, error))?);
        files.push(File { bytes, shard: Some(shard.into()), entries: first..whole.entries.len() });
    }
    Ok((Contents { metadata: whole.metadata, ..Contents::named(whole.entries)? }, files))
}

fn about_shard(shard: &str, error: Error) -> Error {
    about(format_args!("shard {}", quoted(shard)), error)
}

impl Bytes {
    fn source(&self) -> &dyn Source {
        match self {
            Self::OnDisk(file) => file,
            Self::InMemory(bytes) => bytes,
        }
    }
}

impl File {
    fn blame(&self, error: Error) -> Error {
        self.shard.iter().fold(error, |error, shard| about_shard(shard, error))
    }
}

/// The working folder may change before the path is used.
pub(crate) fn absolute(path: &Path) -> Result<PathBuf> {
    if path.as_os_str().is_empty() { Ok(path.into()) } else { std::path::absolute(path).map_err(from_io) }
}

pub enum Loaded {
    Array(Array),
    /// The elements of an entry that is text.
    Text(Uninit),
}

enum Destination {
    Mapped(Array),
    Own(Uninit),
}

/// Memory for each array of a file.
pub struct Loading(Vec<Destination>);

impl Surveyed {
    pub fn find_memory(&self, call: &Call) -> Result<Loading> {
        call.refuse_if_traced("read a file")?;
        let (bytes, limit) = (self.unmapped_bytes(), memory::limit());
        if bytes > limit {
            bail!(OutOfMemory, "its arrays need {bytes} bytes, and memory_limit is {limit}");
        }
        let mut destinations = Vec::with_capacity(self.offsets.len());
        for file in &self.files {
            let offsets = &self.offsets[file.entries.clone()];
            let mapping = match &file.bytes {
                Bytes::OnDisk(disk) if offsets.iter().any(Option::is_some) => Some(map_file(disk)?),
                _ => None,
            };
            for (entry, offset) in self.contents.entries[file.entries.clone()].iter().zip(offsets) {
                destinations.push(match offset.zip(mapping.clone()) {
                    Some((offset, mapping)) => {
                        let length = entry.shape.iter().product();
                        Destination::Mapped(mapped_array(entry.dtype, length, mapping, offset as usize))
                    }
                    None => Destination::Own(Uninit::new(&entry.shape, entry.dtype)?),
                });
            }
        }
        Ok(Loading(destinations))
    }

    /// Gives the contents back, with the elements of each entry.
    pub fn fill(self, mut loading: Loading) -> Result<Pending<(Contents, Vec<Loaded>)>> {
        if let Some(buffers) = &self.read_ahead {
            loading.targets().zip(buffers).for_each(|(elements, buffer)| elements.copy_from_slice(buffer));
            return Ok(Pending::ready(self.finish(loading)));
        }
        let threads = engine::threads();
        let body = move |(surveyed, loading): &mut (Self, Loading)| surveyed.read(&mut loading.targets(), threads);
        Pending::begin(self.is_abandoned.clone(), (self, loading), body, |(it, loading), ()| it.finish(loading))
    }

    /// Takes a buffer for each array that is not mapped.
    fn read<'a>(&'a self, buffers: &mut dyn Iterator<Item = &'a mut [u8]>, threads: usize) -> Result<()> {
        self.files.iter().try_for_each(|file| {
            let targets = self.unmapped(file.entries.clone()).zip(&mut *buffers).collect();
            belay_files::fill(file.bytes.source(), targets, threads).map_err(|error| file.blame(error))
        })
    }

    fn finish(self, Loading(destinations): Loading) -> (Contents, Vec<Loaded>) {
        let loaded = self.contents.entries.iter().zip(destinations).map(|(entry, destination)| match destination {
            Destination::Own(uninit) if entry.is_text() => Loaded::Text(uninit),
            Destination::Own(uninit) => Loaded::Array(uninit.into_array().viewed(entry.layout())),
            Destination::Mapped(array) => Loaded::Array(array.viewed(entry.layout())),
        });
        let loaded = loaded.collect();
        (self.contents, loaded)
    }

    fn unmapped(&self, entries: Range<usize>) -> impl Iterator<Item = &Entry> {
        entries.filter(|&at| self.offsets[at].is_none()).map(|at| &self.contents.entries[at])
    }

    fn unmapped_bytes(&self) -> usize {
        self.unmapped(0..self.offsets.len()).map(Entry::nbytes).fold(0, usize::saturating_add)
    }

    /// What cannot be read is left for `fill` to report, since a caller may want no more than the headers.
    fn read_ahead_if_small(mut self) -> Self {
        if self.unmapped_bytes() <= MOST_READ_AHEAD {
            let mut buffers: Vec<_> = self.unmapped(0..self.offsets.len()).map(|it| vec![0; it.nbytes()]).collect();
            let outcome = self.read(&mut buffers.iter_mut().map(Vec::as_mut_slice), 1);
            self.read_ahead = outcome.is_ok().then_some(buffers);
        }
        self
    }
}

impl Loading {
    fn targets(&mut self) -> impl Iterator<Item = &mut [u8]> {
        self.0.iter_mut().filter_map(|destination| match destination {
            Destination::Own(uninit) => Some(uninit.bytes_mut()),
            Destination::Mapped(_) => None,
        })
    }
}
