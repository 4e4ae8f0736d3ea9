use std::sync::Arc;

use belay_core::selection::{Picking, Target};
use belay_core::{Job, Result, bail, run_to_end};
use belay_cpu::View;
use belay_cpu::index::{GatherJob, Observer, ScatterJob, Selection, Selector};
use belay_cpu::map::{JoinJob, MapJob};
use belay_cpu::matmul::{MatmulJob, Packed};
use belay_cpu::network::{LossJob, NormalizeJob};
use belay_cpu::optimizer::{ScaleJob, SquaresJob, State, StepJob};
use belay_cpu::order::{NonzeroJob, OneHotJob, SearchJob, SortJob};
use belay_cpu::quantile::QuantileJob;
use belay_cpu::random::RandomJob;
use belay_cpu::reduce::ReduceJob;
use belay_cpu::scan::{AccumulateJob, RollingJob};
use belay_linalg::LinalgJob;
use smallvec::SmallVec;

use super::custom::CustomJob;
use super::{Backend, affine, in_walking_order, places, with_axis_last};
use crate::Array;
use crate::primitive::{Indexing, Primitive, pairs_of};

pub struct Cpu {
    /// Whether to run the kernel on this thread, rather than return its job for the workers.
    pub runs_inline: bool,
    /// A gather or a scatter tells it of each element that it picks.
    pub observer: Option<Observer>,
    /// The nanoseconds that the kernel is thought to take.
    pub cost: u64,
    /// For a product whose second factor is constant.
    pub packed: Option<Arc<Packed>>,
}

impl Cpu {
    /// Never inlined, so that the stack holds one kind of job and not all of them.
    #[inline(never)]
    fn start<J: Job + 'static>(&self, job: impl FnOnce() -> J) -> Result<Option<Box<dyn Job>>> {
        if self.runs_inline { run_to_end(&mut job()).map(|()| None) } else { Ok(Some(Box::new(job()))) }
    }
}

impl Backend for Cpu {
    type View = View;
    type Launched = Option<Box<dyn Job>>;

    fn supports(_: &Primitive) -> bool {
        true
    }

    #[inline]
    fn view(&mut self, array: &Array) -> Result<View> {
        array.storage.allocate().map(|()| array.raw())
    }

    unsafe fn launch(&mut self, primitive: &Primitive, inputs: &[View], outputs: &[View]) -> Result<Self::Launched> {
        let (input, output, observer) = (|at: usize| inputs[at].clone(), || outputs[0].clone(), self.observer.take());
        // SAFETY: the caller guarantees the memory, and `Primitive::infer` has checked all else that each job needs.
        unsafe {
            match *primitive {
                Primitive::Map(ref map) | Primitive::Copy(ref map) => {
                    self.start(|| MapJob::new(&map.expr, inputs, output()))
                }
                Primitive::Transfer => bail!(Internal, "internal error: a transfer was queued on the CPU"),
                Primitive::Pairs => {
                    self.start(|| JoinJob::new([(&as_floats(&inputs[0]), as_floats(&outputs[0]))].into_iter()))
                }
                Primitive::Reduce(ref map, ref reduce) => self.start(|| {
                    let walked = inputs.iter().map(|input| input.with_layout(input.layout.permuted(&reduce.order)));
                    let (inputs, (shape, reduced)) =
                        (walked.collect::<SmallVec<[_; 3]>>(), in_walking_order(map, reduce));
                    ReduceJob::new(reduce.reduction, &map.expr, &inputs, &shape, &reduced, reduce.divisor, output())
                }),
                Primitive::Gather(ref indexing) => {
                    self.start(|| GatherJob::new(selection(indexing, &inputs[0], &inputs[1..], observer), output()))
                }
                Primitive::Scatter(ref indexing) => {
                    self.start(|| ScatterJob::new(selection(indexing, &outputs[0], &inputs[1..], observer), input(0)))
                }
                Primitive::ScatterAdd(ref indexing) => self
                    .start(|| ScatterJob::adding(selection(indexing, &outputs[0], &inputs[1..], observer), input(0))),
                Primitive::Join { axis, ref bounds, .. } => self.start(|| {
                    let places = places(&outputs[0].layout, axis, bounds).map(|place| outputs[0].with_layout(place));
                    JoinJob::new(inputs.iter().zip(places))
                }),
                Primitive::Matmul { .. } => {
                    self.start(|| MatmulJob::new(input(0), input(1), output()).keeping(self.packed.clone()))
                }
                Primitive::Linalg(problem) => self.start(|| LinalgJob::new(problem, inputs, outputs)),
                Primitive::Normalize { form, axis, has, .. } => self.start(|| {
                    NormalizeJob::new(form, input(0), axis, affine(has, inputs).map(|it| it.cloned()), output())
                }),
                Primitive::CrossEntropy => self.start(|| LossJob::new(input(0), input(1), output())),
                Primitive::Sort { ranking, axis, .. } => self.start(|| {
                    let lanes = |view: &View| view.with_layout(with_axis_last(&view.layout, axis));
                    SortJob::new(lanes(&inputs[0]), ranking, lanes(&outputs[0]))
                }),
                Primitive::Search(side) => self.start(|| SearchJob::new(input(0), input(1), side, output())),
                Primitive::OneHot { .. } => self.start(|| OneHotJob::new(input(0), output())),
                Primitive::Nonzero { axis, .. } => self.start(|| NonzeroJob::new(input(0), axis, output())),
                Primitive::Quantile { lane_axes, ref quantiles, skips_nan, .. } => {
                    self.start(|| QuantileJob::new(input(0), lane_axes, quantiles.clone(), skips_nan, output()))
                }
                Primitive::Random { stream, distribution, .. } => {
                    self.start(|| RandomJob::new(stream, distribution, output()))
                }
                Primitive::Scan { accumulation, axis, .. } => {
                    self.start(|| AccumulateJob::new(accumulation, input(0), axis, output()))
                }
                Primitive::Rolling { rolling, axis, .. } => {
                    self.start(|| RollingJob::new(rolling, input(0), axis, output()))
                }
                Primitive::Step { rule, count } => self.start(|| {
                    let state = State { moments: outputs[count].clone(), steps: outputs[count + 1].clone() };
                    StepJob::new(rule, outputs[..count].into(), inputs[..count].into(), state, inputs.get(count))
                }),
                Primitive::SumOfSquares { weight } => self.start(|| SquaresJob::new(inputs.into(), weight, output())),
                Primitive::Scale { .. } => self.start(|| ScaleJob::new(outputs.into(), &inputs[0])),
                Primitive::Custom(ref custom) => self.start(|| CustomJob::new(custom, inputs, output(), self.cost)),
            }
        }
    }
}

/// A complex view's own memory, as pairs of floats. Any other view is as it was.
pub(super) fn as_floats(view: &View) -> View {
    View { base: view.base, dtype: view.dtype.part(), layout: pairs_of(view.dtype, &view.layout) }
}

fn selection(indexing: &Indexing, array: &View, indices: &[View], observer: Option<Observer>) -> Selection {
    let Picking { rest, targets, position } = indexing.picking(&array.layout);
    let selectors = indices.iter().cloned().zip(targets).map(|(index, target)| match target {
        Target::Axis { axis, length, stride } => Selector::Positions { positions: index, axis, length, stride },
        Target::Masked { strides } => Selector::Mask { mask: index, strides },
    });
    Selection { selectors: selectors.collect(), rest: array.with_layout(rest), position, observer }
}
