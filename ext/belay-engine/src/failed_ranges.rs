use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use belay_core::{Layout, Region};

use crate::failure::Failure;

/// Exactly which elements have failed, as disjoint ranges by their start. Regions would not do: they may say too much.
#[derive(Clone, Default)]
pub enum FailedRanges {
    #[default]
    None,
    /// It takes no memory of its own, since a whole queue of results may fail for lack of that.
    One(usize, Failed),
    #[expect(clippy::box_collection, reason = "every array would be as large as the largest variant")]
    Many(Box<BTreeMap<usize, Failed>>),
}

/// Where a range ends, and why it failed.
type Failed = (usize, Arc<Failure>);

impl FailedRanges {
    pub fn is_empty(&self) -> bool {
        matches!(self, Self::None)
    }

    /// The last failed range that meets `range`.
    fn last_in(&self, range: &Range<usize>) -> Option<(Range<usize>, &Arc<Failure>)> {
        let (&start, (end, failure)) = match self {
            Self::None => None,
            Self::One(start, failed) => (*start < range.end).then_some((start, failed)),
            Self::Many(ranges) => ranges.range(..range.end).next_back(),
        }?;
        (*end > range.start && !range.is_empty()).then_some((start..*end, failure))
    }

    pub fn find(&self, layout: &Layout) -> Option<Arc<Failure>> {
        self.last_in(&Region::of(layout).bounds())?;
        layout.runs().find_map(|run| self.last_in(&run).map(|(_, failure)| failure.clone()))
    }

    /// As `find`, but it forgets the failures that have been seen.
    pub fn find_unseen(&mut self, layout: &Layout) -> Option<Arc<Failure>> {
        self.last_in(&Region::of(layout).bounds())?;
        for run in layout.runs() {
            while let Some((failed, failure)) = self.last_in(&run) {
                if !failure.is_seen() {
                    return Some(failure.clone());
                }
                self.take(failed.start);
            }
        }
        None
    }

    /// The failed parts of `range`, from the last to the first.
    pub fn parts_of(&self, mut range: Range<usize>) -> impl Iterator<Item = (Range<usize>, &Arc<Failure>)> {
        std::iter::from_fn(move || {
            let (failed, failure) = self.last_in(&range)?;
            let part = failed.start.max(range.start)..failed.end.min(range.end);
            range.end = part.start;
            Some((part, failure))
        })
    }

    pub fn insert(&mut self, range: Range<usize>, failure: Arc<Failure>) {
        self.remove(&range);
        self.put(range.start, (range.end, failure));
    }

    pub fn clear_errors(&mut self, layout: &Layout) {
        if self.last_in(&Region::of(layout).bounds()).is_some() {
            layout.runs().for_each(|run| self.remove(&run));
        }
    }

    fn remove(&mut self, range: &Range<usize>) {
        while let Some((failed, failure)) = self.last_in(range) {
            let failure = failure.clone();
            self.take(failed.start);
            if failed.end > range.end {
                self.put(range.end, (failed.end, failure.clone()));
            }
            if failed.start < range.start {
                self.put(failed.start, (range.start, failure));
            }
        }
    }

    fn put(&mut self, start: usize, failed: Failed) {
        *self = match std::mem::take(self) {
            Self::None => Self::One(start, failed),
            Self::One(first, its_failed) => Self::Many(Box::new([(first, its_failed), (start, failed)].into())),
            Self::Many(mut ranges) => {
                ranges.insert(start, failed);
                Self::Many(ranges)
            }
        }
    }

    /// A range begins at `start`.
    fn take(&mut self, start: usize) {
        match self {
            Self::Many(ranges) if ranges.len() > 1 => _ = ranges.remove(&start),
            _ => *self = Self::None,
        }
    }
}
