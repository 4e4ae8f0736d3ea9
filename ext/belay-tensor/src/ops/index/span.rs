use belay_core::{Result, bail};

/// A Range or stepped range, as the user wrote it.
#[derive(Clone, Copy)]
pub struct Span {
    pub begin: Option<i64>,
    pub end: Option<i64>,
    pub includes_end: bool,
    pub step: i64,
}

impl Span {
    pub const ALL: Self = Self { begin: None, end: None, includes_end: true, step: 1 };

    /// The first position, the number of positions and the step, on an axis of this length.
    pub fn resolve(&self, length: usize) -> Result<(usize, usize, isize)> {
        if self.step == 0 {
            bail!(Argument, "a range's step cannot be 0");
        }
        let (length, step) = (length as i128, self.step as i128);
        let from_end = |at: i64| if at < 0 { at as i128 + length } else { at as i128 };
        let (first, past) = if step > 0 { (0, length) } else { (length - 1, -1) };
        let clamp = |at: i128| at.clamp(first.min(past), first.max(past));
        let begin = self.begin.map_or(first, |begin| clamp(from_end(begin)));
        let end = self.end.map_or(past, |end| clamp(from_end(end) + self.includes_end as i128 * step.signum()));
        let count = (((end - begin) * step.signum()).max(0) as u128).div_ceil(step.unsigned_abs());
        Ok((begin.max(0) as usize, count as usize, self.step as isize))
    }
}
