//! Quantiles by NumPy's linear method, computed in `f64`.

mod keys;
mod lanes;
mod long;
mod short;
#[cfg(test)]
mod tests;

use belay_core::{Job, Result, bail};

use crate::access::{Input, Output};
use keys::SORTABLE;
use lanes::Lanes;
use long::LongLanes;

/// Quantiles of each lane. A lane that is empty gives NaN, as does one with a NaN unless those are skipped.
pub struct QuantileJob {
    lanes: Lanes,
    /// For lanes that one chunk cannot sort.
    long: Option<Box<LongLanes>>,
    has_begun: bool,
}

impl QuantileJob {
    pub(crate) fn over(source: Input, lane_axes: usize, quantiles: Vec<f64>, skip_nan: bool, output: Output) -> Self {
        let lanes = Lanes::new(source, lane_axes, quantiles, skip_nan, output);
        Self { long: (lanes.length > SORTABLE).then(Box::default), lanes, has_begun: false }
    }
}

impl Job for QuantileJob {
    fn next_phase(&mut self) -> Result<usize> {
        let (lanes, has_begun) = (&self.lanes, std::mem::replace(&mut self.has_begun, true));
        if !has_begun && let Some(quantile) = lanes.quantiles.iter().find(|it| !(0.0..=1.0).contains(*it)) {
            bail!(Argument, "quantile {quantile} is not between 0 and 1");
        }
        match &mut self.long {
            _ if lanes.count == 0 || lanes.quantiles.is_empty() => Ok(0),
            Some(long) => long.next_phase(lanes),
            None => Ok(if has_begun { 0 } else { short::chunks(lanes) }),
        }
    }

    fn run_chunk(&self, chunk: usize) -> Result<()> {
        match &self.long {
            Some(long) => long.run_chunk(&self.lanes, chunk),
            None => short::run_chunk(&self.lanes, chunk),
        }
    }
}
