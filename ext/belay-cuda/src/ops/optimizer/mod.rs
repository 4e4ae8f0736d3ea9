//! Kernels over whole lists of tensors, each list contiguous and of one float dtype.
//!
//! Work in place must not be issued twice, so a shortage of memory is final once an array may have changed.

mod list;

use belay_core::optimizer::{Method, Rule};
use belay_core::{DType, Expr, Reduction, Result};

use super::groups::Groups;
use crate::compile::Source;
use crate::gpu::as_final;
use crate::launch::{BLOCK, Launch};
use crate::memory::View;
use crate::run::Run;
use list::List;

/// As in kernels/step.cuh.
const STATE_WORDS: usize = 3;

/// `moments` has a row for each of the method's moments. Nothing changes if `guard` is given and is not 0.
pub fn step(
    run: &mut Run,
    Rule { method, rate, decay, betas, epsilon }: Rule,
    [parameters, gradients]: [&[View]; 2],
    [moments, steps]: [&View; 2],
    guard: Option<&View>,
) -> Result<()> {
    let step_state = run.scratch(&[STATE_WORDS], DType::U64)?;
    let corrected = if method.moments() == 2 { betas } else { [0.0; 2] };
    let begin = Launch::default().writes(steps).reads_if(guard).writes(&step_state).float(rate);
    corrected.into_iter().fold(begin, Launch::float).blocks(run, Source::new("begin_step"), 1, 1)?;

    let (decay, kept) = if method == Method::AdamW { (0.0, 1.0 - rate * decay) } else { (decay, 1.0) };
    let head = || {
        let launch = Launch::default().reads(&step_state).writes_if((method.moments() > 0).then_some(moments));
        let numbers = [decay, kept, betas[0], betas[1], epsilon];
        numbers.into_iter().fold(launch.count(moments.layout.shape[1]), Launch::float)
    };
    let source = Source::new("step").define("METHOD", method as u8);
    List::new(parameters, gradients, true).launch(run, source, head).map_err(as_final)
}

/// The sum of the squares of each element times `weight`, as one `f64`.
pub fn squares(run: &mut Run, tensors: &[View], weight: f64, output: &View) -> Result<()> {
    let list = List::new(tensors, &[], false);
    let sums = run.scratch(&[list.tiles()], DType::F64)?;
    let head = || Launch::default().writes(&sums).float(weight).groups(Groups { size: BLOCK, count: list.tiles() });
    list.launch(run, Source::new("squares"), head)?;
    let mut sum = Expr::default();
    sum.input(0, DType::F64);
    super::reduce(run, (Reduction::Sum, None), (&sum, &[sums]), (&[list.tiles()], &[true]), output)
}

/// `factor` is one `f64`.
pub fn scale(run: &mut Run, tensors: &[View], factor: &View) -> Result<()> {
    let head = || Launch::default().reads(factor);
    List::new(tensors, &[], true).launch(run, Source::new("scale"), head).map_err(as_final)
}
