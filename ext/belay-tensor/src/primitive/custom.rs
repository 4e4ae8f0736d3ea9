//! Primitives that are defined whole in one place, in safe code. They run on the CPU, whatever the arrays' device.

use std::any::Any;
use std::sync::Arc;

use belay_core::{Element, Result, Shape};
use belay_cpu::ndarray::{ArrayViewD, ArrayViewMutD, LinalgScalar};

use super::Primitive;
use crate::{Array, Call};

/// `f32`, `f64` or `i64`.
pub trait Real: Element + LinalgScalar {}

impl<T: Element + LinalgScalar> Real for T {}

/// The inputs and the one result share a dtype, which is [`Real`].
pub trait CustomOp: Any + Send + Sync {
    /// That of the result.
    fn shape(&self, inputs: &[Array]) -> Shape;

    /// A guess at the nanoseconds that one element of the result takes.
    fn cost(&self, inputs: &[Array]) -> usize;

    /// Fills `output`, which is the part of the result that begins at `first` on its first axis and holds zeros.
    fn run<T: Real>(&self, inputs: &[ArrayViewD<T>], first: usize, output: ArrayViewMutD<T>)
    where
        Self: Sized;

    /// The gradient of `inputs[at]`, from that of the result.
    fn vjp(&self, call: &Call, inputs: &[Array], at: usize, gradient: &Array) -> Result<Array>;
}

pub(crate) type Kernel<T> = fn(&dyn Any, &[ArrayViewD<T>], usize, ArrayViewMutD<T>);

#[derive(Clone)]
pub struct Custom {
    pub(crate) op: Arc<dyn CustomOp>,
    /// Its `run` for each dtype, since a generic method cannot be called through `dyn`.
    pub(crate) kernels: (Kernel<f32>, Kernel<f64>, Kernel<i64>),
}

impl Primitive {
    pub fn custom<O: CustomOp>(op: O) -> Self {
        fn kernel<O: CustomOp, T: Real>(
            op: &dyn Any,
            inputs: &[ArrayViewD<T>],
            first: usize,
            output: ArrayViewMutD<T>,
        ) {
            op.downcast_ref::<O>().expect("a kernel is given its own op").run(inputs, first, output)
        }
        Self::Custom(Custom { op: Arc::new(op), kernels: (kernel::<O, f32>, kernel::<O, f64>, kernel::<O, i64>) })
    }
}
