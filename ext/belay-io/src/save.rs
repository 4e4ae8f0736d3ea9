//! Saves wait in one queue, and one thread writes them in turn. So they land in call order, under whatever names.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use belay_core::{Device, Result, error};
use belay_engine::pause::Active;
use belay_engine::{self as engine, Failure, QueueSlot, RetainedBy, Retention, Scope, Signal, guarded};
use belay_files::{Elements, Format, Grouping, Item, Metadata, Place, about};
use parking_lot::Mutex;

use crate::background::{block_until, spawn};
use crate::load;
use belay_tensor::{Array, Call, Export, Watch};

struct Queued {
    path: Arc<Path>,
    watch: Watch,
    origin: Arc<str>,
    /// Until the thread takes it.
    save: Option<Save>,
    _place_in_backlog: (QueueSlot, Retention),
    _scope: Option<Arc<Scope>>,
}

struct Save {
    /// As the caller spelled it.
    given_path: PathBuf,
    origin: Arc<str>,
    format: Format,
    grouping: Grouping,
    metadata: Metadata,
    exports: Vec<(String, Values)>,
}

/// There is a thread for as long as this is not empty. It is writing the first.
static QUEUE: Mutex<VecDeque<Queued>> = Mutex::new(VecDeque::new());

struct Values(Export);

impl Elements for Values {
    fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        self.0.write_to(out)
    }
}

fn item<'a>(name: &'a str, array: &'a Array, elements: &'a dyn Elements) -> Item<'a> {
    Item { name, dtype: array.dtype(), shape: array.shape(), elements }
}

fn subject(path: &Path) -> String {
    format!("cannot save {}", path.display())
}

/// Queues the writing of these arrays' values as they are now. With no format, the path's extension chooses one.
pub fn save(
    call: &Call,
    path: &Path,
    format: Option<Format>,
    grouping: Grouping,
    arrays: &[(String, Array)],
    metadata: &Metadata,
) -> Result<Watch> {
    let about_path = |error| about(subject(path), error);
    let format = format.map_or_else(|| Format::of(path), Ok).map_err(about_path)?;
    let absolute = load::absolute(path).map_err(about_path)?;
    let no_elements = Vec::new();
    let items: Vec<_> = arrays.iter().map(|(name, array)| item(name, array, &no_elements)).collect();
    format.check(grouping, &items, metadata).map_err(about_path)?;

    let hold = engine::reserve_slot(Device::Cpu, 0, !call.is_admitted())?;
    let exports = arrays.iter().map(|(name, array)| Ok((name.clone(), Values(array.export(call, true)?))));
    let (exports, origin) = (exports.collect::<Result<Vec<_>>>()?, Arc::<str>::from(call.lease().origin()));
    let _place_in_backlog = (hold, retain(&exports));
    let (metadata, watch) = (metadata.clone(), Watch::default());
    let save = Some(Save { given_path: path.into(), origin: origin.clone(), format, grouping, metadata, exports });
    let (_scope, mut queue) = (call.lease().scope().cloned(), QUEUE.lock());
    if queue.is_empty() {
        spawn("belay-save", write_all).map_err(about_path)?;
    }
    queue.push_back(Queued { path: absolute.into(), watch: watch.clone(), origin, save, _place_in_backlog, _scope });
    Ok(watch)
}

/// Saves of the same unchanged arrays share their memory, and so count once.
fn retain(exports: &[(String, Values)]) -> Retention {
    let pieces: BTreeMap<_, _> = exports.iter().map(|(_, Values(export))| export.memory()).collect();
    let id = BuildHasherDefault::<DefaultHasher>::default().hash_one(&pieces);
    engine::retain(RetainedBy::Saves, id as usize, pieces.values().sum())
}

pub fn count_saves() -> usize {
    QUEUE.lock().len()
}

/// The path and the call of each save that has not ended.
pub fn unfinished_saves() -> Vec<(Arc<Path>, Arc<str>)> {
    QUEUE.lock().iter().map(|queued| (queued.path.clone(), queued.origin.clone())).collect()
}

/// Fires once every save so far has ended.
pub fn when_saved() -> Arc<Signal> {
    QUEUE.lock().back().map_or_else(Signal::fired, |last| last.watch.signal.clone())
}

fn write_all(mut active: Active) {
    loop {
        let first = QUEUE.lock().front_mut().and_then(|it| Some((it.path.clone(), it.watch.clone(), it.save.take()?)));
        let (path, watch, save) = first.expect("the thread has a save to write");
        drop(active);
        save.exports.iter().for_each(|(_, Values(export))| block_until(&export.watch.signal));
        // A failed array fails the save anew, which must be heard of even if the array's own failure has been.
        let error = guarded(|| save.write(&path)).err();

        active = Active::enter();
        let report = |error| Failure::report(about(subject(&save.given_path), error), &save.origin);
        error.map(report).map(|failure| watch.failure.set(failure));
        drop(save);
        // Under the lock, so that no call finds the queue empty before the signal has fired.
        let mut queue = QUEUE.lock();
        let Queued { _scope, .. } = queue.pop_front().expect("the save was the first");
        watch.signal.fire();
        if queue.is_empty() {
            return;
        }
    }
}

impl Save {
    fn write(&self, path: &Path) -> Result<()> {
        self.exports.iter().try_for_each(|(_, Values(export))| export.watch.outcome())?;
        let items: Vec<_> = self.exports.iter().map(|(name, values)| item(name, &values.0.array, values)).collect();
        belay_files::replace(path, |out| self.format.write(self.grouping, &items, &self.metadata, out))
    }
}

/// The saves that were queued at some moment.
pub struct Earlier(Vec<(Arc<Path>, Arc<Signal>)>);

impl Earlier {
    pub fn as_of_now() -> Self {
        Self(QUEUE.lock().iter().map(|queued| (queued.path.clone(), queued.watch.signal.clone())).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Blocks until those that write this file have ended.
    pub fn wait_for(&self, path: &Path) {
        let Some(place) = self.0.first().and_then(|_| Place::of(path)) else { return };
        let mut tried = HashSet::new();
        let mut latest = self.0.iter().rev().filter(|(other, _)| tried.insert(other));
        latest.find(|(other, _)| Place::of(other).as_ref() == Some(&place)).inspect(|(_, signal)| block_until(signal));
    }
}

pub fn forget_after_fork() {
    let inherited = std::mem::take(&mut *QUEUE.lock());
    for Queued { path, watch, .. } in inherited {
        let error = error!(Internal, "the save of {} was left to the parent process", path.display());
        let _ = watch.failure.set(Failure::report(error, "fork"));
        watch.signal.fire();
    }
}
