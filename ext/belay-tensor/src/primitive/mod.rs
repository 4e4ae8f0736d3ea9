//! What an operation computes, as plain data. Every operation that users see is a view, or is made of these.

mod complex;
mod cost;
mod custom;
mod indexing;
mod infer;

use belay_core::network::Normalization;
use belay_core::optimizer::Rule;
use belay_core::order::{Ranking, Side};
use belay_core::random::{Distribution, Stream};
use belay_core::scan::{Accumulation, Rolling};
use belay_core::{DType, Expr, Reduction, Shape};
use belay_linalg::Problem;
use smallvec::SmallVec;

pub(crate) use complex::pairs_of;
pub use custom::{Chunk, Custom, CustomOp};
pub use indexing::{IndexArray, Indexing};
pub use infer::Spec;

use crate::Array;

pub type Inputs = SmallVec<[Array; 3]>;
pub type Outputs = SmallVec<[Array; 1]>;

/// Each variant's comment names its inputs, in order. A `dtype` is that of the result.
#[derive(Clone)]
pub enum Primitive {
    Map(Map),
    /// As a `Map` of one input, but just those elements of the result fail whose originals have.
    Copy(Map),
    /// A contiguous array on another device.
    Transfer,
    /// A complex array, which it copies as floats with a last axis of 2. Or such floats, which it copies as complex.
    Pairs,
    /// Boxed, since every launch moves a whole primitive several times.
    Reduce(Map, Box<Reduce>),
    /// The indexed array, and then the index arrays.
    Gather(Indexing),
    /// The indexed array, which it updates, the values, and then the index arrays.
    Scatter(Indexing),
    /// As `Scatter`, with one array of positions. The values may be of a wider float dtype.
    ScatterAdd(Indexing),
    /// The parts. Each lies between two neighbours of `bounds`.
    Join {
        axis: usize,
        bounds: Vec<usize>,
        dtype: DType,
    },
    /// Two batches of matrices, whose batch axes broadcast to these. `apply` casts them to what the kernel takes.
    Matmul {
        batch: Shape,
        dtype: DType,
    },
    /// A batch of matrices, and one of right-hand sides if the routine has them.
    Linalg(Problem),
    /// The values, and then the weight and the bias if `has` them: contiguous, in the widened dtype.
    Normalize {
        form: Normalization,
        axis: usize,
        has: [bool; 2],
        dtype: DType,
    },
    /// The `log_softmax` of the logits, contiguous and wide; integer labels; and the logits, for the gradient alone.
    CrossEntropy,
    /// The values. It gives the first `kept` of each sorted lane, which are all unless it gives positions.
    Sort {
        ranking: Ranking,
        axis: usize,
        kept: usize,
    },
    /// A sorted vector, and values of its dtype.
    Search(Side),
    /// Integer labels.
    OneHot {
        depth: usize,
        dtype: DType,
    },
    /// Bools, of which `count` are set. It gives the position of each of those on one axis.
    Nonzero {
        axis: usize,
        count: usize,
    },
    /// The values, whose last axes form a lane. The result has one float for each quantile of each lane.
    Quantile {
        lane_axes: usize,
        quantiles: Vec<f64>,
        skips_nan: bool,
        dtype: DType,
    },
    Random {
        stream: Stream,
        distribution: Distribution,
        shape: Shape,
        dtype: DType,
    },
    Scan {
        accumulation: Accumulation,
        axis: usize,
        dtype: DType,
    },
    Rolling {
        rolling: Rolling,
        axis: usize,
        dtype: DType,
    },
    /// A list of `count` parameters, their moments and the number of steps, all of which it updates. Then the
    /// gradients, and perhaps one `f64` that must be 0 for the step to be taken. A *list* is one or more contiguous
    /// arrays of one float dtype.
    Step {
        rule: Rule,
        count: usize,
    },
    /// A list, whose elements are multiplied by `weight` before they are squared and summed into one `f64`.
    SumOfSquares {
        weight: f64,
    },
    /// A list of `count` arrays, which it updates, and one `f64`.
    Scale {
        count: usize,
    },
    Custom(Custom),
}

/// An expression's value at each position of a shape, to which the inputs broadcast.
#[derive(Clone, PartialEq)]
pub struct Map {
    pub expr: Expr,
    pub shape: Shape,
}

/// A reduction over some axes of a [`Map`]. The result has the other axes.
#[derive(Clone, PartialEq)]
pub struct Reduce {
    pub reduction: Reduction,
    pub reduced: SmallVec<[bool; 8]>,
    /// The order in which to walk the axes. It keeps the kept axes in their order.
    pub order: Shape,
    pub divisor: Option<f64>,
    pub dtype: DType,
}

impl Map {
    /// The elements of one array, cast to `dtype`.
    pub fn cast(array: &Array, dtype: DType) -> Self {
        let mut expr = Expr::default();
        let value = expr.input(0, array.dtype());
        expr.cast(value, dtype);
        Self { expr, shape: array.shape().into() }
    }
}

impl Primitive {
    /// How many of its inputs, from the first, it changes in place. Such a primitive has no other results.
    #[inline]
    pub fn updated(&self) -> usize {
        match *self {
            Self::Scatter(_) | Self::ScatterAdd(_) => 1,
            Self::Step { count, .. } => count + 2,
            Self::Scale { count } => count,
            _ => 0,
        }
    }

    /// Whether its kernel can write a result into `out`, which is not among the inputs.
    #[inline]
    pub(crate) fn can_write(&self, spec: &Spec, out: &Array) -> bool {
        (out.dtype(), out.shape()) == (spec.dtype, &spec.shape[..])
            && (out.is_contiguous() || matches!(self, Self::Map(_) | Self::Scan { .. } | Self::Rolling { .. }))
    }

    /// Whether its kernel could stray if this input changed as it ran, as memory that other processes write can.
    pub(crate) fn needs_steady(&self, input: usize) -> bool {
        match self {
            Self::Map(_) | Self::Copy(_) | Self::Transfer | Self::Reduce(..) | Self::Join { .. } => false,
            Self::Pairs | Self::Matmul { .. } | Self::Normalize { .. } => false,
            Self::Step { .. } | Self::SumOfSquares { .. } | Self::Scale { .. } => false,
            Self::Gather(_) => input > 0,
            Self::CrossEntropy => input < 2,
            _ => true,
        }
    }

    /// Gives the inputs the shapes in which its kernel reads them.
    #[inline]
    pub(crate) fn broadcast(&self, inputs: &mut [Array]) -> belay_core::Result<()> {
        for input in inputs {
            match self {
                Self::Map(map) | Self::Copy(map) | Self::Reduce(map, _) if map.shape != input.layout.shape => {
                    input.layout = input.layout.broadcast_to(&map.shape)?
                }
                Self::Matmul { batch, .. } if !batch.is_empty() => {
                    let matrix = &input.shape()[input.ndim().saturating_sub(2)..];
                    input.layout = input.layout.broadcast_to(&[batch, matrix].concat())?
                }
                _ => {}
            }
        }
        Ok(())
    }
}
