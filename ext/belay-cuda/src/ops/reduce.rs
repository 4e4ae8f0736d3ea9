//! The order of a reduction follows from its shape and dtype alone, so that its bits do not depend on the GPU, on the
//! inputs' strides, or on what was fused into it.

use belay_core::{DType, Expr, Reduction, Result};

use super::groups::Groups;
use super::walk::{PACK_BYTES, SMALL, Walk};
use crate::compile::{Source, type_name};
use crate::launch::Launch;
use crate::memory::View;
use crate::run::Run;

/// About as many threads as the largest GPUs keep in flight.
const FULL_GRID: usize = 1 << 18;
/// Slices are added only while each thread keeps this many steps.
const LEAST_STEPS: usize = 8;
const WORDS_PER_PARTIAL: usize = 2;

/// `inputs` have the shape `shape`, and `output` is contiguous and holds the axes that are not `reduced`.
pub fn reduce(
    run: &mut Run,
    (reduction, divisor): (Reduction, Option<f64>),
    (expr, inputs): (&Expr, &[View]),
    (shape, reduced): (&[usize], &[bool]),
    output: &View,
) -> Result<()> {
    let (size, cells, divisor) = (shape.iter().product::<usize>(), output.layout.size(), divisor.unwrap_or(1.0));
    if cells == 0 {
        return Ok(());
    }
    // An expression of constants still has one slot for an input.
    let idle = output.with_layout(belay_core::Layout::at(output.layout.offset).broadcast_to(shape)?);
    let views: Vec<_> = if inputs.is_empty() { vec![&idle] } else { inputs.iter().collect() };
    let [kept, reduced_axes] = [false, true]
        .map(|kind| Walk::over(shape, &views, (0..shape.len()).filter(|&axis| reduced[axis] == kind)).for_size(size));
    let length = reduced_axes.size();

    let is_along_memory = (0..shape.len()).rfind(|&axis| shape[axis] != 1).is_none_or(|axis| reduced[axis]);
    let pack = if size < SMALL { 1 } else { PACK_BYTES / expr.dtype().size() };
    let span = if is_along_memory { pack } else { 1 };
    let group_size = if is_along_memory { Groups::sharing(length.div_ceil(span), 1).size } else { 1 };
    let threads = if is_along_memory { cells * group_size } else { cells.div_ceil(pack) };
    let slices =
        if size < SMALL { 1 } else { (FULL_GRID / threads).min(length / (span * group_size * LEAST_STEPS)).max(1) };

    let widest = views.iter().map(|view| PACK_BYTES / view.dtype.size()).fold(pack, usize::min);
    let (inner, outer) = if is_along_memory { (&reduced_axes, &kept) } else { (&kept, &reduced_axes) };
    let packs =
        if is_along_memory { reduced_axes.takes_packs(widest) } else { kept.inner_length().is_multiple_of(widest) };
    let width = if packs { widest } else { 1 };
    let across = if is_along_memory { 1 } else { width };
    let pattern =
        |at: usize| inner.pattern(at, width, views[at].is_aligned(width) && outer.keeps_aligned(at, width, 0));
    let patterns: Vec<_> = (0..inputs.len()).map(pattern).collect();

    let source = |kernel| {
        let reducer =
            format_args!("#include \"reducers.cuh\"\ntypedef {reduction:?}<{}> Reducer;", type_name(expr.dtype()));
        Source::new(kernel).line(reducer).alias("Output", output.dtype)
    };
    let partials = (slices > 1).then(|| run.scratch(&[slices, cells, WORDS_PER_PARTIAL], DType::U64)).transpose()?;
    let groups = Groups { size: group_size, count: cells / across * slices };
    let launch =
        views.iter().copied().fold(Launch::default(), Launch::reads).constants(expr).walk(&kept).walk(&reduced_axes);
    let launch = launch.groups(groups).divisor(cells / across).count(length).count(span).count(slices).float(divisor);
    let ranks = source("reduce").define("KEPT_RANK", kept.rank()).define("REDUCED_RANK", reduced_axes.rank());
    let first = ranks.define("CELLS", across).expr(expr, width, &patterns);
    launch.writes(partials.as_ref().unwrap_or(output)).threads(run, first, groups.threads())?;

    let Some(partials) = partials else { return Ok(()) };
    let groups = Groups::sharing(slices.div_ceil(LEAST_STEPS / 2), cells);
    let launch = Launch::default().reads(&partials).writes(output).groups(groups).count(slices).float(divisor);
    launch.threads(run, source("merge"), groups.threads())
}
