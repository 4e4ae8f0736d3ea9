use std::sync::Arc;

use super::Array;

/// The positions of two arrays that share an element, if any do. Unlike a test of regions, it is exact.
pub fn find_overlap<'a>(arrays: impl IntoIterator<Item = &'a Array>) -> Option<[usize; 2]> {
    let mut arrays: Vec<_> = arrays.into_iter().enumerate().collect();
    arrays.sort_unstable_by_key(|(_, array)| Arc::as_ptr(&array.storage));
    arrays.chunk_by(|(_, a), (_, b)| a.shares_storage(b)).filter(|views| views.len() > 1).find_map(|views| {
        let runs = views.iter().flat_map(|&(at, view)| view.layout.runs().map(move |run| (run.start, run.end, at)));
        let mut runs: Vec<_> = runs.collect();
        runs.sort_unstable();
        let pair = runs.windows(2).find(|pair| pair[1].0 < pair[0].1)?;
        Some([pair[0].2.min(pair[1].2), pair[0].2.max(pair[1].2)])
    })
}
