use std::cmp::Reverse;

use belay_core::{Expr, Result, Shape, Step};

use super::expr::hazard;
use super::walk::{AccessPattern, PACK_BYTES, SMALL, Walk};
use crate::compile::Source;
use crate::launch::Launch;
use crate::memory::View;
use crate::run::Run;

/// The inputs have the output's shape, and either are the output or share no element with it.
pub fn map(run: &mut Run, expr: &Expr, inputs: &[View], output: &View) -> Result<()> {
    let (shape, size) = (&output.layout.shape, output.layout.size());
    if size == 0 {
        return Ok(());
    }
    let mut order: Shape = (0..shape.len()).collect();
    if expr.nodes().iter().all(|node| node.step != Step::Position) {
        order.sort_by_key(|&axis| Reverse(output.layout.strides[axis].unsigned_abs()));
    }
    let views: Vec<_> = inputs.iter().chain([output]).collect();
    let walk = Walk::over(shape, &views, order.into_iter()).for_size(size);
    let pattern = |array: usize, width| walk.pattern(array, width, views[array].is_aligned(width));
    let widest = views.iter().map(|view| PACK_BYTES / view.dtype.size()).min().unwrap_or(1);
    let packs = size >= SMALL && walk.takes_packs(widest) && pattern(inputs.len(), widest) == AccessPattern::Packed;
    let width = if packs { widest } else { 1 };
    let patterns: Vec<_> = (0..inputs.len()).map(|array| pattern(array, width)).collect();

    let report = hazard(expr).map(|hazard| run.report(1).map(|report| (report, hazard))).transpose()?;
    let launch = inputs.iter().fold(Launch::default(), Launch::reads).writes(output).constants(expr);
    launch.walk(&walk).count(size).writes_if(report.as_ref().map(|(report, _)| report.view())).threads(
        run,
        Source::new("map").define("RANK", walk.rank()).expr(expr, width, &patterns),
        size.div_ceil(width),
    )?;
    if let Some((mut report, hazard)) = report {
        run.check_when_done(move || if report.word(0)? == 0 { Ok(()) } else { hazard.fail() });
    }
    Ok(())
}

/// Casts `source` into `destination`, which has its shape.
pub fn copy(run: &mut Run, source: &View, destination: &View) -> Result<()> {
    let mut expr = Expr::default();
    let value = expr.input(0, source.dtype);
    expr.cast(value, destination.dtype);
    map(run, &expr, std::slice::from_ref(source), destination)
}

/// A contiguous copy in scratch.
pub fn packed(run: &mut Run, source: &View) -> Result<View> {
    let scratch = run.scratch(&source.layout.shape, source.dtype)?;
    copy(run, source, &scratch).map(|()| scratch)
}
