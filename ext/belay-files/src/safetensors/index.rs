//! The index of a sharded checkpoint: JSON whose `weight_map` gives the file that holds each array.

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path, PathBuf};

use belay_core::{Result, bail};

use super::parse_json;
use crate::contents::{Contents, Entry, Grouping, check_count, check_memory, quoted};
use crate::literal::Literal;
use crate::source::{Cursor, Source, from_io};

const MAX_SHARDS: usize = 4096;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Debug)]
pub struct Index {
    /// Each file, relative to the index, and the number of arrays that it is said to hold.
    shards: Vec<(String, usize)>,
    shard_of: HashMap<String, usize>,
}

/// Whether a file that begins so is meant as an index.
pub fn is_index(start: &[u8]) -> bool {
    let has = |key: &[u8]| start.windows(key.len()).any(|window| window == key);
    let text = start.strip_prefix(BYTE_ORDER_MARK).unwrap_or(start).trim_ascii_start();
    text.starts_with(b"{") && !text.contains(&0) && (has(b"\"weight_map\"") || has(b"\"metadata\""))
}

impl Index {
    /// `None` if the file is something else.
    pub fn read(source: &dyn Source) -> Result<Option<Self>> {
        let start = Cursor::start_of(source)?;
        if !is_index(&start) {
            return Ok(None);
        }
        let skipped = if start.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() as u64 } else { 0 };
        let json = parse_json(source, skipped, source.size() - skipped)?;
        let Literal::Map(places) = json.field("weight_map")? else {
            bail!(Format, "its \"weight_map\" is not a dictionary");
        };
        let (mut shards, mut shard_of) = (Vec::new(), HashMap::with_capacity(check_count(places.len() as u64)?));
        let mut numbers = HashMap::new();
        for (name, file) in places {
            let Literal::Text(file) = file else { bail!(Format, "the shard of {} is not a string", quoted(name)) };
            let number = *numbers.entry(file).or_insert(shards.len());
            if number == shards.len() {
                ensure!(number < MAX_SHARDS, "it has more than {MAX_SHARDS} shards");
                let mut parts = Path::new(file).components();
                let is_inside = parts.all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
                ensure!(is_inside && !file.contains('\0'), "its shard {} is not inside its folder", quoted(file));
                shards.push((file.clone(), 0));
            }
            shards[number].1 += 1;
            ensure!(shard_of.insert(name.clone(), number).is_none(), "it lists {} twice", quoted(name));
        }
        Ok(Some(Self { shards, shard_of }))
    }

    pub fn shards(&self) -> impl Iterator<Item = &str> {
        self.shards.iter().map(|(file, _)| &file[..])
    }

    /// Where a shard of the index at `path` really is. A link may lead out of the index's folder only to where the
    /// index's own link leads, as in a Hugging Face cache.
    pub fn locate(path: &Path, shard: &str) -> Result<PathBuf> {
        let resolved = |path: &Path| path.canonicalize().map_err(from_io);
        let folder = path.parent().unwrap_or(path);
        let shard = resolved(&folder.join(shard))?;
        if !shard.starts_with(resolved(folder)?) && shard.parent() != resolved(path)?.parent() {
            bail!(Format, "it is a link to {}, which is outside the index's folder", shard.display());
        }
        Ok(shard)
    }

    /// Adds the contents of the shard at this position to `whole`, except for arrays that are said to be in another.
    pub fn merge(&self, shard: usize, mut contents: Contents, whole: &mut Contents) -> Result<()> {
        ensure!(contents.grouping == Grouping::Named, "its arrays have no names");
        contents.entries.retain(|entry| self.shard_of.get(&*entry.name).is_none_or(|other| *other == shard));
        let present: HashSet<_> = contents.names().filter(|name| self.shard_of.contains_key(*name)).collect();
        if present.len() < self.shards[shard].1 {
            let absent = self.shard_of.iter().filter(|(name, other)| **other == shard && !present.contains(&name[..]));
            let name = absent.map(|(name, _)| &name[..]).min().unwrap_or_default();
            bail!(Format, "it has no array {}, though the index says so", quoted(name));
        }
        let count = check_count((whole.entries.len() + contents.entries.len()) as u64)?;
        check_memory((2 * count * size_of::<Entry>()) as u64)?;
        whole.entries.append(&mut contents.entries);
        if shard == 0 {
            whole.metadata = contents.metadata;
        }
        Ok(())
    }
}
