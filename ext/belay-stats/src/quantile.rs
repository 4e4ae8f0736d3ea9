//! Rolling quantiles, after Suomela (2014).
//!
//! The lane is cut into blocks of one width, and each is sorted once into a linked list. A window is what is left of one
//! block's list and what has been put back into the next one's, so after the sort a step takes constant time.

use std::hint::select_unpredictable as select;
use std::ops::Range;
use std::sync::Arc;

use belay_core::Result;
use belay_cpu::memory::filled;
use belay_cpu::order::sort_words;

use crate::{LaneKernel, float_key};

/// NaN is passed over, and the first windows are short.
#[derive(Clone, Copy)]
pub struct Quantile {
    /// From 1 to the lane's length.
    pub width: usize,
    pub fraction: f64,
    /// A window with fewer values gives NaN.
    pub fewest: usize,
}

#[derive(Clone, Copy, Default)]
struct Node {
    key: i64,
    /// In the lane.
    position: usize,
    below: usize,
    above: usize,
}

struct Block {
    /// By rank, between a head with the least key and a tail with the greatest.
    nodes: Vec<Node>,
    /// By place in the block. A NaN has 0.
    ranks: Vec<usize>,
    /// Working memory for the sort.
    words: Vec<i64>,
}

impl Block {
    fn new(width: usize) -> Result<Self> {
        Ok(Self {
            nodes: filled(width + 2, Node::default)?,
            ranks: filled(width, || 0)?,
            words: filled(2 * width, || 0)?,
        })
    }

    /// Makes a list of the values in `places` that are not NaN, and returns how many there are.
    fn load(&mut self, lane: &[f64], places: Range<usize>) -> usize {
        let (start, values) = (places.start, &lane[places]);
        // A place stands in for the low bits of its key, so that the sort is of plain words.
        let mask = self.ranks.len().next_power_of_two() as i64 - 1;
        let ((words, sorted), mut count) = (self.words.split_at_mut(self.ranks.len()), 0);
        for (place, &value) in values.iter().enumerate() {
            words[count] = float_key(value) & !mask | place as i64;
            count += usize::from(!value.is_nan());
        }
        let sorted = &mut sorted[..count];
        sort_words(&mut words[..count], sorted);
        let key = |word: i64| float_key(values[(word & mask) as usize]);
        if !sorted.is_sorted_by_key(|&word| key(word)) {
            sorted.sort_unstable_by_key(|&word| (key(word), word));
        }
        self.ranks.fill(0);
        for (rank, &word) in (1..).zip(&*sorted) {
            let place = (word & mask) as usize;
            self.nodes[rank] = Node { key: key(word), position: start + place, below: rank - 1, above: rank + 1 };
            self.ranks[place] = rank;
        }
        self.nodes[0] = Node { key: i64::MIN, position: 0, below: 0, above: 1 };
        self.nodes[count + 1] = Node { key: i64::MAX, position: 0, below: count, above: count + 1 };
        count
    }
}

/// The node keeps its own links, so that nodes can be put back in the opposite order. Returns the one above.
#[inline(always)]
fn unlink(nodes: &mut [Node], rank: usize) -> usize {
    let Node { below, above, .. } = nodes[rank];
    (nodes[below].above, nodes[above].below) = (above, below);
    above
}

/// Divides a window into its `lower` least values and the rest. Of equal values, those of the old block come first.
#[derive(Clone, Copy)]
struct Cut {
    lower: usize,
    /// The first node above the cut, in each list.
    old: usize,
    new: usize,
}

impl Cut {
    /// One step towards having `wanted` values below it. It has no branch, since none could be predicted.
    #[inline(always)]
    fn approach(&mut self, wanted: usize, olds: &[Node], news: &[Node]) {
        let (old, new) = (olds[self.old], news[self.new]);
        let (rises, falls) = (self.lower < wanted, self.lower > wanted);
        let (is_old_next, was_old_last) = (old.key <= new.key, olds[old.below].key > news[new.below].key);
        self.old = select(falls & was_old_last, old.below, select(rises & is_old_next, old.above, self.old));
        self.new = select(falls & !was_old_last, new.below, select(rises & !is_old_next, new.above, self.new));
        self.lower = self.lower + usize::from(rises) - usize::from(falls);
    }

    /// The position of the first value above it.
    #[inline(always)]
    fn next(self, olds: &[Node], news: &[Node]) -> usize {
        let (old, new) = (olds[self.old], news[self.new]);
        select(old.key <= new.key, old.position, new.position)
    }
}

impl Quantile {
    /// Visits each window that ends in `ends` and has enough values, with the positions of the two values that its
    /// quantile lies between, and the share of the second.
    #[inline(always)]
    fn each_window(
        self,
        lane: &[f64],
        ends: Range<usize>,
        mut visit: impl FnMut(usize, [usize; 2], f64),
    ) -> Result<()> {
        let (width, first) = (self.width, ends.start / self.width * self.width);
        let (mut old, mut new) = (Block::new(width)?, Block::new(width)?);
        let mut count = old.load(lane, first.saturating_sub(width)..first);
        let mut cut = Cut { lower: 0, old: 1, new: 0 };
        let (mut counted, mut wanted, mut share) = (0, 0, 0.0);
        for block in (first..ends.end).step_by(width) {
            let places = block..ends.end.min(block + width);
            cut.new = new.load(lane, places.clone()) + 1;
            let (olds, news) = (&mut old.nodes[..], &mut new.nodes[..]);
            for &rank in new.ranks.iter().rev().filter(|&&rank| rank > 0) {
                unlink(news, rank);
            }
            for (end, (&leaving, &coming)) in places.zip(old.ranks.iter().zip(&new.ranks)) {
                if leaving > 0 {
                    let above = unlink(olds, leaving);
                    (count, cut.lower) = (count - 1, cut.lower - usize::from(leaving < cut.old));
                    cut.old = select(leaving == cut.old, above, cut.old);
                }
                if coming > 0 {
                    let Node { key, below, above, .. } = news[coming];
                    (news[below].above, news[above].below) = (coming, coming);
                    let (is_before, is_less) = (coming < cut.new, key < olds[cut.old].key);
                    (count, cut.lower) = (count + 1, cut.lower + usize::from(is_before & is_less));
                    cut.new = select(is_before & !is_less, coming, cut.new);
                }
                if count != counted {
                    let place = self.fraction * count.saturating_sub(1) as f64;
                    (counted, wanted) = (count, place as usize);
                    share = place - wanted as f64;
                }
                loop {
                    cut.approach(wanted, olds, news);
                    if cut.lower == wanted {
                        break;
                    }
                }
                if count >= self.fewest.max(1) && end >= ends.start {
                    let mut higher = cut;
                    if share > 0.0 {
                        higher.approach(wanted + 1, olds, news);
                    }
                    visit(end, [cut.next(olds, news), higher.next(olds, news)], share);
                }
            }
            std::mem::swap(&mut old, &mut new);
            cut.old = cut.new;
        }
        Ok(())
    }
}

impl LaneKernel for Quantile {
    fn nanoseconds(&self) -> usize {
        15 + self.width.ilog2() as usize
    }

    fn stretch(&self) -> usize {
        8 * self.width
    }

    fn scratch_bytes(&self, _: usize) -> usize {
        2 * self.width * (size_of::<Node>() + 3 * size_of::<i64>())
    }

    fn run(&self, lanes: &[&[f64]], start: usize, results: &mut [f64]) -> Result<()> {
        let values = lanes[0];
        results.fill(f64::NAN);
        self.each_window(values, start..start + results.len(), |end, [low, high], share| {
            let (low, high) = (values[low], values[high]);
            results[end - start] = match high - low {
                _ if share == 0.0 => low,
                gap if gap.is_finite() => low + gap * share,
                _ => low * (1.0 - share) + high * share,
            };
        })
    }

    fn gradient(&self) -> Option<Arc<dyn LaneKernel>> {
        Some(Arc::new(Gradient(*self)))
    }
}

struct Gradient(Quantile);

impl LaneKernel for Gradient {
    fn nanoseconds(&self) -> usize {
        self.0.nanoseconds()
    }

    fn stretch(&self) -> usize {
        self.0.stretch()
    }

    fn scratch_bytes(&self, length: usize) -> usize {
        self.0.scratch_bytes(length)
    }

    fn run(&self, lanes: &[&[f64]], start: usize, results: &mut [f64]) -> Result<()> {
        let (values, gradient) = (lanes[0], lanes[1]);
        let ends = start..values.len().min(start + results.len() + self.0.width - 1);
        self.0.each_window(values, ends, |end, positions, share| {
            for (position, share) in positions.into_iter().zip([1.0 - share, share]) {
                if let Some(result) = results.get_mut(position.wrapping_sub(start)).filter(|_| share > 0.0) {
                    *result += gradient[end] * share;
                }
            }
        })
    }
}
