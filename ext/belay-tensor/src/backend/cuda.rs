use belay_core::{Result, bail};
use belay_cuda::ops::{self, Selected, optimizer, order, scan};
use belay_cuda::{Run, View};

use super::{Backend, affine, in_walking_order, places, with_axis_last};
use crate::Array;
use crate::primitive::{Primitive, pairs_of};

impl Backend for Run {
    type View = View;
    /// What a gather or a scatter has picked.
    type Launched = Option<Selected>;

    fn supports(primitive: &Primitive) -> bool {
        !matches!(primitive, Primitive::Linalg(_) | Primitive::Custom(_))
    }

    fn view(&mut self, array: &Array) -> Result<View> {
        array.on_gpu(self)
    }

    unsafe fn launch(&mut self, primitive: &Primitive, inputs: &[View], outputs: &[View]) -> Result<Option<Selected>> {
        let output = &outputs[0];
        let enqueued = match *primitive {
            Primitive::Map(ref map) | Primitive::Copy(ref map) => ops::map(self, &map.expr, inputs, output),
            Primitive::Pairs => ops::copy(self, &as_floats(&inputs[0]), &as_floats(output)),
            Primitive::Reduce(ref map, ref reduce) => {
                let walked: Vec<_> =
                    inputs.iter().map(|it| it.with_layout(it.layout.permuted(&reduce.order))).collect();
                let (shape, reduced) = in_walking_order(map, reduce);
                ops::reduce(self, (reduce.reduction, reduce.divisor), (&map.expr, &walked), (&shape, &reduced), output)
            }
            Primitive::Gather(ref indexing) => {
                return ops::gather(self, &indexing.picking(&inputs[0].layout), &inputs[0], &inputs[1..], output)
                    .map(Some);
            }
            Primitive::Scatter(ref indexing) => {
                return ops::scatter(self, &indexing.picking(&output.layout), output, &inputs[1..], &inputs[0])
                    .map(Some);
            }
            Primitive::ScatterAdd(ref indexing) => {
                // The kernel adds floats, so the parts of complex numbers are one more axis that remains.
                let (array, values) = (as_floats(output), as_floats(&inputs[0]));
                let mut picking = indexing.picking(&array.layout);
                if output.dtype.is_complex() {
                    picking.rest.push(2, 1);
                }
                order::scatter_add(self, &picking, &array, &inputs[1], &values)
            }
            Primitive::Join { axis, ref bounds, .. } => {
                let mut parts = inputs.iter().zip(places(&output.layout, axis, bounds));
                parts.try_for_each(|(part, place)| ops::copy(self, part, &output.with_layout(place)))
            }
            Primitive::Matmul { .. } => ops::matmul(self, &inputs[0], &inputs[1], output),
            Primitive::Normalize { form, axis, has, .. } => {
                ops::normalize(self, form, (&inputs[0], axis), affine(has, inputs), output)
            }
            Primitive::CrossEntropy => ops::loss(self, &inputs[0], &inputs[1], output),
            Primitive::Sort { ranking, axis, .. } => {
                let lanes = |view: &View| view.with_layout(with_axis_last(&view.layout, axis));
                order::sort(self, &lanes(&inputs[0]), ranking, &lanes(output))
            }
            Primitive::Search(side) => order::search(self, &inputs[0], &inputs[1], side, output),
            Primitive::OneHot { .. } => order::one_hot(self, &inputs[0], output),
            Primitive::Nonzero { axis, .. } => order::nonzero(self, &inputs[0], axis, output),
            Primitive::Quantile { lane_axes, ref quantiles, skips_nan, .. } => {
                ops::quantile(self, (&inputs[0], lane_axes), (quantiles, skips_nan), output)
            }
            Primitive::Random { stream, distribution, .. } => ops::random(self, stream, distribution, output),
            Primitive::Scan { accumulation, axis, .. } => {
                scan::accumulate(self, accumulation, (&inputs[0], axis), output)
            }
            Primitive::Rolling { rolling, axis, .. } => scan::rolling(self, rolling, (&inputs[0], axis), output),
            Primitive::Step { rule, count } => {
                let (lists, state) = ([&outputs[..count], &inputs[..count]], [&outputs[count], &outputs[count + 1]]);
                optimizer::step(self, rule, lists, state, inputs.get(count))
            }
            Primitive::SumOfSquares { weight } => optimizer::squares(self, inputs, weight, output),
            Primitive::Scale { .. } => optimizer::scale(self, outputs, &inputs[0]),
            Primitive::Transfer | Primitive::Linalg(_) | Primitive::Custom(_) => {
                bail!(Internal, "internal error: a GPU was given a primitive that it has no kernel for")
            }
        };
        enqueued.map(|()| None)
    }
}

/// A complex view's own memory, as pairs of floats. Any other view is as it was.
fn as_floats(view: &View) -> View {
    View { dtype: view.dtype.part(), ..view.with_layout(pairs_of(view.dtype, &view.layout)) }
}
