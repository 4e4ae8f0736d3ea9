//! Where the jobs that are safe code take their callers' views, and turn them into checked arrays.

use belay_core::network::Normalization;
use belay_core::optimizer::Rule;
use belay_core::order::{Ranking, Side};
use belay_core::random::{Distribution, Stream};
use belay_core::scan::{Accumulation, Rolling};
use belay_core::{Expr, Layout};

use crate::access::{Input, Output, View};
use crate::index::{Ends, GatherJob, ScatterJob, Selection, Selector};
use crate::map::{JoinJob, MapJob};
use crate::network::{LossJob, NormalizeJob};
use crate::optimizer::{ScaleJob, SquaresJob, State, StepJob};
use crate::order::{NonzeroJob, OneHotJob, SearchJob, SortJob};
use crate::quantile::QuantileJob;
use crate::random::RandomJob;
use crate::scan::{AccumulateJob, RollingJob};

/// Declares constructors, each of which passes its caller's guarantee on to the arrays that it makes.
macro_rules! constructors {
    ($($(#[$docs:meta])* $job:ident::$name:ident($($argument:ident: $type:ty),+) $body:block)+) => {$(
        impl $job {
            $(#[$docs])*
            ///
            /// # Safety
            /// [`View`]'s contract holds for each view, and no output shares an element with another view.
            pub unsafe fn $name($($argument: $type),+) -> Self {
                // SAFETY: the caller guarantees it, and the job owns the arrays.
                unsafe { $body }
            }
        }
    )+};
}

constructors! {
    /// The last axis of each view is its lane. `output` has the source's shape, though a lane of positions may be
    /// shorter. It holds int64 for positions, and otherwise the source's dtype.
    SortJob::new(source: View, ranking: Ranking, output: View) {
        Self::over(Input::new(source), ranking, Output::new(output))
    }

    /// `sorted` has one axis and the dtype of `values`. `output` is a contiguous int64 array of their shape.
    SearchJob::new(sorted: View, values: View, side: Side, output: View) {
        Self::over(Input::new(sorted), Input::new(values), side, Output::new(output))
    }

    /// `flags` are bools, and `output` is a contiguous int64 vector.
    NonzeroJob::new(flags: View, axis: usize, output: View) {
        Self::over(Input::new(flags), axis, Output::new(output))
    }

    /// `labels` are integers. `output` is contiguous, and has their shape and one more axis.
    OneHotJob::new(labels: View, output: View) {
        Self::over(Input::new(labels), Output::new(output))
    }

    /// The last `lane_axes` axes of `source` form one lane. `output` is contiguous, and has the shape
    /// `[quantiles.len(), ...leading axes]`.
    QuantileJob::new(source: View, lane_axes: usize, quantiles: Vec<f64>, skip_nan: bool, output: View) {
        Self::over(Input::new(source), lane_axes, quantiles, skip_nan, Output::new(output))
    }

    /// `output` is contiguous.
    RandomJob::new(stream: Stream, distribution: Distribution, output: View) {
        Self::over(stream, distribution, Output::new(output))
    }

    /// The two have one shape. The output is of a float dtype if the source is, or if this is an average.
    AccumulateJob::new(accumulation: Accumulation, source: View, axis: usize, output: View) {
        Self::over(accumulation, Input::new(source), axis, Output::new(output))
    }

    /// The two have one shape, and the output is of a float dtype.
    RollingJob::new(rolling: Rolling, source: View, axis: usize, output: View) {
        Self::over(rolling, Input::new(source), axis, Output::new(output))
    }

    /// `source` and `output` have one shape, and float dtypes that widen to the same one. `affine` is the weight and
    /// the bias of layer normalisation, which are contiguous, of that wide dtype, and as long as the axis.
    NormalizeJob::new(normalization: Normalization, source: View, axis: usize, affine: [Option<View>; 2], output: View) {
        let affine = affine.map(|view| view.map(|view| Input::new(view)));
        Self::over(normalization, Input::new(source), axis, affine, Output::new(output))
    }

    /// `labels` are integers, and `output` has their shape. `log_probabilities` has one more axis, of classes. Those
    /// two are contiguous, and both `f32` or both `f64`.
    LossJob::new(log_probabilities: View, labels: View, output: View) {
        Self::over(Input::new(log_probabilities), Input::new(labels), Output::new(output))
    }

    /// `tensors` are a list, and `output` is one `f64`.
    SquaresJob::new(tensors: Vec<View>, weight: f64, output: View) {
        Self::over(tensors.into_iter().map(|view| Input::new(view)).collect(), weight, Output::new(output))
    }

    /// `tensors` are a list of outputs, and `factor` is one `f64`.
    ScaleJob::new(tensors: Vec<View>, factor: &View) {
        let factor = Input::new(factor.clone()).get(factor.layout.offset);
        Self::over(tensors.into_iter().map(|view| Output::new(view)).collect(), factor)
    }

    /// `parameters` are a list, and they and the state are outputs. Each gradient is contiguous, with its parameter's
    /// size and dtype. The job changes nothing if `guard`, one `f64`, is given and is not 0.
    StepJob::new(rule: Rule, parameters: Vec<View>, gradients: Vec<View>, state: State, guard: Option<&View>) {
        Self::over(
            rule,
            parameters.into_iter().map(|view| Output::new(view)).collect(),
            gradients.into_iter().map(|view| Input::new(view)).collect(),
            State { moments: Output::new(state.moments), steps: Output::new(state.steps) },
            guard.is_none_or(|guard| Input::new(guard.clone()).get::<f64>(guard.layout.offset) == 0.0),
        )
    }

    /// The indexed array counts as a view of every element that the selectors can select. `output` is contiguous.
    GatherJob::new(selection: Selection, output: View) {
        let (selection, array) = checked(selection);
        Self::over(selection, Input::new(array), Output::new(output))
    }

    /// The indexed array counts as an output, of every element that the selectors can select.
    ScatterJob::new(selection: Selection, values: View) {
        let (selection, array) = checked(selection);
        Self::over(selection, Ends::Scatter(Output::new(array), Input::new(values)))
    }

    /// As [`ScatterJob::new`], but adds the values in the order of the indices. They may be of a wider float dtype than
    /// the array.
    ScatterJob::adding(selection: Selection, values: View) {
        let (selection, array) = checked(selection);
        Self::over(selection, Ends::Add(Output::new(array), Input::new(values)))
    }
}

/// Also gives a view of all that the selection can select.
///
/// # Safety
/// [`View`]'s contract holds for the selectors, for as long as the result lives.
unsafe fn checked(Selection { rest, selectors, position, observer }: Selection) -> (Selection<Layout, Input>, View) {
    let mut array = rest.clone();
    let selectors = selectors.into_iter().map(|selector| match selector {
        Selector::Positions { positions, axis, length, stride } => {
            array.layout.push(length, stride);
            // SAFETY: the caller guarantees it.
            Selector::Positions { positions: unsafe { Input::new(positions) }, axis, length, stride }
        }
        Selector::Mask { mask, strides } => {
            mask.layout.shape.iter().zip(&strides).for_each(|(&length, &stride)| array.layout.push(length, stride));
            // SAFETY: as above.
            Selector::Mask { mask: unsafe { Input::new(mask) }, strides }
        }
    });
    (Selection { rest: rest.layout, selectors: selectors.collect(), position, observer }, array)
}

impl JoinJob {
    /// Casts each part into its place.
    ///
    /// # Safety
    /// [`View`]'s contract holds. A place has its part's shape, and shares no element with any other view.
    pub unsafe fn new<'a>(parts: impl Iterator<Item = (&'a View, View)>) -> Self {
        Self::of(parts.map(|(part, place)| {
            let mut expr = Expr::default();
            let value = expr.input(0, part.dtype);
            expr.cast(value, place.dtype);
            // SAFETY: the caller guarantees it.
            unsafe { MapJob::new(&expr, std::slice::from_ref(part), place) }
        }))
    }
}
