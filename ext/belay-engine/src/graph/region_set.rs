use belay_core::Region;
use smallvec::SmallVec;

const MOST_PARTS: usize = 4;
/// Regions with no more elements than this between them share a part.
const NEAR: usize = 4096;

/// A few regions that hold all that was added, so that writes to the two ends of a ring do not claim its middle.
#[derive(Default)]
pub struct RegionSet(SmallVec<[Region; MOST_PARTS]>);

impl RegionSet {
    /// `row_length` is as for [`Region::union`].
    #[inline]
    pub fn add(&mut self, region: &Region, row_length: usize) {
        let (new, is_full) = (region.bounds(), self.0.len() == MOST_PARTS);
        let gap = |part: &Region| part.bounds().start.max(new.start).saturating_sub(part.bounds().end.min(new.end));
        match self.0.iter_mut().min_by_key(|part| gap(part)) {
            Some(part) if is_full || gap(part) <= NEAR => *part = part.union(region, row_length),
            _ => self.0.push(*region),
        }
    }

    #[inline]
    pub fn overlaps(&self, region: &Region) -> bool {
        self.0.iter().any(|part| part.overlaps(region))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_holds_all_that_was_added_and_keeps_far_places_apart() {
        let (mut regions, starts) = (RegionSet::default(), [90_000, 0, 10, 50_000, 70_000, 60_000, 99_000]);
        for (count, start) in starts.into_iter().enumerate() {
            regions.add(&Region::span(start, 5), 1);
            assert!(starts[..=count].iter().all(|start| regions.overlaps(&Region::span(start + 4, 1))));
            assert!(!regions.overlaps(&Region::span(15, 49_985)));
        }
    }
}
