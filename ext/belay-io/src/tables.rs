//! Tables. As in a load, threads survey and fill while the caller waits, and the caller finds memory in between.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use belay_core::{Result, Shape};
use belay_engine as engine;
use belay_files::{DiskFile, Source};
use belay_tables::{Chunks, Field, Format, Input, Options, Piece, Resources, Table, Texts, Values};
use belay_tensor::storage::Uninit;
use belay_tensor::{Array, Export, memory};

use crate::load::absolute;
use crate::{Origin, Pending};

/// Set when the caller has stopped waiting. Every read and write then fails.
type Abandoned = Arc<AtomicBool>;

fn check(is_abandoned: &Abandoned) -> io::Result<()> {
    if is_abandoned.load(Relaxed) { Err(io::Error::from_raw_os_error(libc::ECANCELED)) } else { Ok(()) }
}

struct InMemory(Arc<Vec<u8>>, Abandoned);

impl Source for InMemory {
    fn size(&self) -> u64 {
        self.0.len() as u64
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        check(&self.1).and_then(|()| self.0.read_at(buffer, offset))
    }
}

/// It can be opened more than once.
#[derive(Clone)]
pub enum TableFile {
    Path(PathBuf),
    Bytes(Arc<Vec<u8>>),
}

impl TableFile {
    pub fn new(origin: Origin) -> Result<Self> {
        match origin {
            Origin::Path(path) => absolute(&path).map(Self::Path),
            Origin::Bytes(bytes) => Ok(Self::Bytes(bytes.into())),
        }
    }

    /// Opens it on a new thread, and runs `body` there.
    fn begin<T: Send + 'static>(
        &self,
        body: impl FnOnce(&Input) -> Result<T> + Send + 'static,
    ) -> Result<Pending<Opened<T>>> {
        let file = self.clone();
        let body = move |flag: &mut Abandoned| match file {
            Self::Path(path) => body(&(Arc::new(DiskFile::open(&path, flag.clone())?) as Input)),
            Self::Bytes(bytes) => body(&(Arc::new(InMemory(bytes, flag.clone())) as Input)),
        };
        let flag = Abandoned::default();
        Pending::begin(flag.clone(), flag, body, |is_abandoned, contents| Opened { contents, is_abandoned })
    }

    pub fn inflate(&self) -> Result<Pending<Opened<Option<Vec<u8>>>>> {
        let most_bytes = memory::limit();
        self.begin(move |input| belay_tables::inflate(input, most_bytes))
    }

    pub fn survey(&self, options: Options, may_sample: bool) -> Result<Pending<Opened<Table>>> {
        let resources = resources();
        self.begin(move |input| belay_tables::survey(input, &options, may_sample, resources))
    }

    pub fn stream(&self, options: Options) -> Result<Pending<Opened<Chunks>>> {
        let threads = engine::threads();
        self.begin(move |input| Chunks::open(input, &options, threads))
    }
}

fn resources() -> Resources {
    Resources { threads: engine::threads(), most_bytes: memory::limit() }
}

pub struct Opened<T> {
    pub contents: T,
    is_abandoned: Abandoned,
}

/// A column's elements. Those of a text column are codes, for the strings in its pieces.
pub struct Filled {
    pub elements: Uninit,
    pub pieces: Vec<Piece>,
}

impl Opened<Table> {
    pub fn find_memory(&self) -> Result<Vec<Uninit>> {
        let Table { rows, columns, .. } = &self.contents;
        let shape = |width: Option<usize>| [*rows].into_iter().chain(width).collect::<Shape>();
        columns.iter().map(|column| Uninit::new(&shape(column.width), column.dtype())).collect()
    }

    pub fn fill(self, arrays: Vec<Uninit>) -> Result<Pending<Vec<Filled>>> {
        let resources = resources();
        let body = move |arrays: &mut Vec<Uninit>| {
            self.contents.fill(arrays.iter_mut().map(Uninit::bytes_mut).collect(), resources)
        };
        Pending::begin(self.is_abandoned, arrays, body, |arrays, strings| {
            arrays.into_iter().zip(strings).map(|(elements, pieces)| Filled { elements, pieces }).collect()
        })
    }
}

impl Opened<Chunks> {
    /// For the next rows, if any are left.
    pub fn find_memory(&self, rows: usize) -> Result<Option<Uninit>> {
        let chunks = &self.contents;
        (chunks.rows_left > 0)
            .then(|| Uninit::new(&[rows.min(chunks.rows_left), chunks.width()], chunks.dtype()))
            .transpose()
    }

    pub fn fill(self, chunk: Uninit) -> Result<Pending<(Self, Array)>> {
        let body = |(opened, chunk): &mut (Self, Uninit)| opened.contents.fill(chunk.bytes_mut());
        Pending::begin(self.is_abandoned.clone(), (self, chunk), body, |(opened, chunk), ()| {
            (opened, chunk.into_array())
        })
    }
}

/// A column that is to be written.
pub enum Written {
    /// Its watch has fired.
    Numbers(Export),
    /// Likewise, in this many ticks a second.
    Times(Export, i64),
    Text(Vec<u32>, Texts),
}

struct Abandonable<'a>(&'a mut dyn Write, &'a Abandoned);

impl Write for Abandonable<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        check(self.1).and_then(|()| self.0.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// If the caller stops waiting before the last byte, the old file stays.
pub fn write(path: &Path, format: Format, columns: Vec<(String, Written)>) -> Result<Pending<()>> {
    let (path, is_abandoned) = (absolute(path)?, Abandoned::default());
    let flag = is_abandoned.clone();
    let body = move |columns: &mut Vec<(String, Written)>| {
        let fields = columns.iter().map(|(name, column)| column.values().map(|values| Field { name, values }));
        let fields = fields.collect::<Result<Vec<_>>>()?;
        format.check(&fields)?;
        belay_files::replace(&path, |out| format.write(&fields, &mut Abandonable(out, &flag)))
    };
    Pending::begin(is_abandoned, columns, body, |_, ()| ())
}

impl Written {
    fn values(&self) -> Result<Values<'_>> {
        Ok(match self {
            Self::Numbers(it) => {
                Values::Numbers { dtype: it.array.dtype(), shape: it.array.shape(), elements: it.bytes()? }
            }
            Self::Times(it, per_second) => Values::Times { per_second: *per_second, ticks: it.bytes()?.as_chunks().0 },
            Self::Text(codes, texts) => Values::Text { codes, texts },
        })
    }
}
