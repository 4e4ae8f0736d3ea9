//! The kinds of device, each with a kernel for the primitives that it supports.

mod cpu;
mod cuda;
mod custom;

use belay_core::{Device, Layout, Result, Shape};
use smallvec::SmallVec;

pub use cpu::Cpu;

use crate::Array;
use crate::primitive::{Map, Primitive, Reduce};

pub trait Backend {
    /// An array as its kernels see it.
    type View;
    /// What is left to do after a launch.
    type Launched;

    /// A primitive that it lacks runs on the CPU, on copies of its inputs.
    fn supports(primitive: &Primitive) -> bool;

    /// Allocates the array, if that is yet to be done.
    fn view(&mut self, array: &Array) -> Result<Self::View>;

    /// The arrays that a primitive updates are its `outputs`, and are not among its `inputs`.
    ///
    /// # Safety
    /// The views are of arrays that a `Launch` of this primitive has accepted. Until the kernel has ended, nothing else
    /// writes an input's elements or touches an output's.
    unsafe fn launch(
        &mut self,
        primitive: &Primitive,
        inputs: &[Self::View],
        outputs: &[Self::View],
    ) -> Result<Self::Launched>;

    fn views(&mut self, arrays: &[Array]) -> Result<SmallVec<[Self::View; 3]>> {
        let mut views = SmallVec::with_capacity(arrays.len());
        arrays.iter().try_for_each(|array| self.view(array).map(|view| views.push(view))).map(|()| views)
    }
}

pub fn supports(device: Device, primitive: &Primitive) -> bool {
    match device {
        Device::Cpu => Cpu::supports(primitive),
        Device::Cuda(_) => belay_cuda::Run::supports(primitive),
    }
}

/// The shape and the reduced axes, in the order in which they are walked.
fn in_walking_order(map: &Map, reduce: &Reduce) -> (Shape, SmallVec<[bool; 8]>) {
    reduce.order.iter().map(|&axis| (map.shape[axis], reduce.reduced[axis])).unzip()
}

/// The sorting kernels take lanes along the last axis.
fn with_axis_last(layout: &Layout, axis: usize) -> Layout {
    layout.permuted(&(0..layout.ndim()).filter(|&other| other != axis).chain([axis]).collect::<Shape>())
}

/// Where each part of a join goes.
fn places<'a>(whole: &'a Layout, axis: usize, bounds: &'a [usize]) -> impl Iterator<Item = Layout> + 'a {
    bounds.windows(2).map(move |ends| whole.sliced(axis, ends[0], ends[1] - ends[0], 1))
}

/// The weight and the bias of a normalization.
fn affine<V>(has: [bool; 2], inputs: &[V]) -> [Option<&V>; 2] {
    [has[0].then(|| &inputs[1]), has[1].then(|| &inputs[inputs.len() - 1])]
}
