use std::ops::Range;

use crate::Layout;

/// A superset of the elements that a view touches: those in `start..end` that lie within the first `width` of each
/// `period`, counted from `start`. This tells apart rows, columns and blocks of a matrix at constant cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Region {
    start: usize,
    end: usize,
    /// 0 when there are no gaps.
    period: usize,
    width: usize,
}

impl Region {
    pub const EMPTY: Self = Self::span(0, 0);

    #[inline]
    pub const fn span(start: usize, length: usize) -> Self {
        Self { start, end: start + length, period: 0, width: length }
    }

    #[inline]
    fn periodic(start: usize, end: usize, period: usize, width: usize) -> Self {
        let has_gaps = width < period && width < end - start;
        if has_gaps { Self { start, end, period, width } } else { Self::span(start, end - start) }
    }

    pub fn of(layout: &Layout) -> Self {
        if layout.is_contiguous() {
            return if layout.size() == 0 { Self::EMPTY } else { Self::span(layout.offset, layout.size()) };
        }
        let layout = layout.normalized();
        let extent = |skip| 1 + layout.axes().skip(skip).map(|(n, stride)| (n - 1) * stride as usize).sum::<usize>();
        let (start, end) = (layout.offset, layout.offset + extent(0));
        // Any split into outer and inner axes gives a valid pattern; the sparsest is the most telling.
        let mut best = Self::span(start, end - start);
        let mut period = 0;
        for (axis, &stride) in layout.strides.iter().enumerate() {
            period = gcd(period, stride as usize);
            let candidate = Self::periodic(start, end, period, extent(axis + 1));
            if candidate.density() < best.density() {
                best = candidate;
            }
        }
        best
    }

    fn density(&self) -> f64 {
        if self.period == 0 { 1.0 } else { self.width as f64 / self.period as f64 }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.start == self.end
    }

    pub fn bounds(&self) -> Range<usize> {
        self.start..self.end
    }

    /// The number of its elements.
    pub fn size(&self) -> usize {
        let length = self.end - self.start;
        let in_periods = |periods| periods * self.width + self.width.min(length % self.period);
        length.checked_div(self.period).map_or(length, in_periods)
    }

    /// How many of its elements come before this offset, if it has the offset.
    #[inline]
    pub fn position_of(&self, offset: usize) -> Option<usize> {
        let from_start = self.bounds().contains(&offset).then(|| offset - self.start)?;
        let Some(periods) = from_start.checked_div(self.period) else { return Some(from_start) };
        (from_start % self.period < self.width).then(|| periods * self.width + from_start % self.period)
    }

    /// The offset of the element that has this many before it.
    #[inline]
    pub fn offset_at(&self, position: usize) -> usize {
        self.start + position / self.width * self.period + position % self.width
    }

    /// The elements at these positions, as ranges of adjacent offsets.
    pub fn runs(self, mut positions: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        std::iter::from_fn(move || {
            let first = positions.clone().next()?;
            let (start, length) = (self.offset_at(first), positions.len().min(self.width - first % self.width));
            positions.start += length;
            Some(start..start + length)
        })
    }

    /// Where a layout's elements lie once those of its region, which this is, are packed together.
    pub fn packed(&self, layout: &Layout) -> Layout {
        let position = |offset| self.position_of(offset).expect("a layout lies within its region");
        let mut packed = Layout::at(position(layout.offset));
        for (length, stride) in layout.axes() {
            let next = layout.offset.wrapping_add_signed(if length > 1 { stride } else { 0 });
            packed.push(length, position(next).wrapping_sub(packed.offset) as isize);
        }
        packed
    }

    /// False only if the two share no element.
    #[inline]
    pub fn overlaps(&self, other: &Self) -> bool {
        if self.start.max(other.start) >= self.end.min(other.end) {
            return false;
        }
        let period = match (self.period, other.period) {
            (0, 0) => return true,
            (a, b) => gcd(a, b),
        };
        let (first, second) = if self.start <= other.start { (self, other) } else { (other, self) };
        let phase = (second.start - first.start) % period;
        phase < first.width || phase + second.width > period
    }

    /// True only if every element of `other` is in this one.
    #[inline]
    pub fn contains(&self, other: &Self) -> bool {
        self.start <= other.start
            && other.end <= self.end
            && (self.period == 0
                || other.period.is_multiple_of(self.period)
                    && (other.start - self.start) % self.period + other.width <= self.width)
    }

    /// A region that holds both. `row_length` is the period to try when neither has one.
    #[inline]
    pub fn union(&self, other: &Self, row_length: usize) -> Self {
        if other.is_empty() || self.contains(other) {
            return *self;
        }
        if self.is_empty() {
            return *other;
        }
        let (first, second) = if self.start <= other.start { (self, other) } else { (other, self) };
        let period = match gcd(self.period, other.period) {
            0 => row_length.max(1),
            period => period,
        };
        let width = first.width.max((second.start - first.start) % period + second.width);
        Self::periodic(first.start, first.end.max(second.end), period, width)
    }
}

#[inline]
fn gcd(mut a: usize, mut b: usize) -> usize {
    while a != 0 && b != 0 && a != b {
        (a, b) = (b, a % b);
    }
    a.max(b)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holds(region: &Region, offset: usize) -> bool {
        region.bounds().contains(&offset)
            && (region.period == 0 || (offset - region.start) % region.period < region.width)
    }

    fn small_views() -> Vec<Layout> {
        let slices = [(0, 4, 1), (0, 1, 1), (3, 1, 1), (1, 2, 1), (0, 2, 2), (3, 2, -2), (0, 2, 3), (2, 0, 1)];
        let mut views = vec![Layout::contiguous(&[4, 4, 5])];
        for axis in 0..3 {
            views = views
                .iter()
                .flat_map(|view| slices.map(|(start, n, step)| view.sliced(axis, start, n, step)))
                .collect();
        }
        views
    }

    #[test]
    fn every_answer_is_on_the_safe_side() {
        let mask = |region: &Region| (0..80).filter(|&at| holds(region, at)).fold(0u128, |mask, at| mask | 1 << at);
        let views = small_views();
        let regions: Vec<_> = views.iter().map(Region::of).map(|region| (region, mask(&region))).collect();
        for (view, (a, in_a)) in views.iter().zip(&regions) {
            assert!(view.offsets().all(|offset| holds(a, offset)), "{view:?}");
            for (b, in_b) in &regions {
                assert!(a.overlaps(b) || in_a & in_b == 0, "{a:?} {b:?}");
                assert!(!a.contains(b) || in_b & !in_a == 0, "{a:?} {b:?}");
                assert_eq!((in_a | in_b) & !mask(&a.union(b, 5)), 0, "{a:?} {b:?}");
            }
        }
    }

    #[test]
    fn a_packed_view_has_the_same_elements() {
        for view in
            small_views().iter().filter(|view| view.size() > 0).flat_map(|it| [it.clone(), it.permuted(&[2, 0, 1])])
        {
            let region = Region::of(&view);
            let packed: Vec<_> = region.runs(0..region.size()).flatten().collect();
            assert!(packed.iter().copied().eq((0..80).filter(|&at| holds(&region, at))), "{view:?}");
            assert!(region.packed(&view).offsets().map(|at| packed[at]).eq(view.offsets()), "{view:?}");
        }
    }

    #[test]
    fn columns_are_disjoint() {
        let column = |at| Region::of(&Layout::contiguous(&[100, 8]).sliced(1, at, 1, 1));
        assert!(!column(2).overlaps(&column(3)));
        assert!(!column(2).overlaps(&Region::span(83, 7)));
        assert!(!Region::span(3, 1).union(&Region::span(803, 1), 8).overlaps(&column(2)));
    }
}
