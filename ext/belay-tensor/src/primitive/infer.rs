//! The inputs that each primitive takes, and the results that it gives. A launch refuses any other arrays, so the
//! operations that choose them are safe code.

use belay_core::optimizer::starts;
use belay_core::random::Distribution;
use belay_core::{DType, Reduction, Result, Shape, error};
use belay_linalg::{Problem, Routine};
use smallvec::{SmallVec, smallvec};

use super::{Map, Primitive, Reduce};
use crate::Array;

/// A result that is yet to be computed.
pub struct Spec {
    pub shape: Shape,
    pub dtype: DType,
}

type Specs = SmallVec<[Spec; 1]>;

impl Primitive {
    /// Its results. Operations check what users give them, so an error here is a bug.
    #[inline]
    pub fn infer(&self, inputs: &[Array]) -> Result<Specs> {
        self.results(inputs).ok_or_else(|| error!(Internal, "internal error: a kernel was given inputs it cannot take"))
    }

    fn results(&self, inputs: &[Array]) -> Option<Specs> {
        let one = |is_valid: bool, shape: &[usize], dtype| {
            is_valid.then(|| smallvec![Spec { shape: Shape::from_slice(shape), dtype }])
        };
        let none = |is_valid: bool| is_valid.then(Specs::new);
        match (self, inputs) {
            (Self::Map(map), _) | (Self::Copy(map), [_]) => one(map.reads(inputs), &map.shape, map.expr.dtype()),
            (Self::Transfer, [source]) => one(source.is_contiguous(), source.shape(), source.dtype()),
            (Self::Pairs, [source]) if source.dtype().is_complex() => {
                one(true, &[source.shape(), &[2]].concat(), source.dtype().part())
            }
            (Self::Pairs, [pairs]) => {
                let dtype = pairs.dtype().to_complex();
                one(dtype.part() == pairs.dtype(), pairs.shape().strip_suffix(&[2])?, dtype)
            }
            (Self::Reduce(map, reduce), _) => {
                one(map.reads(inputs) && reduce.fits(map), &reduce.kept_shape(map), reduce.dtype)
            }
            (Self::Gather(indexing), [source, indices @ ..]) if indexing.fits(source, indices) => {
                one(true, &indexing.shape(source, indices).ok()??, source.dtype())
            }
            (Self::Scatter(indexing), [array, values, indices @ ..]) => {
                none(indexing.fits(array, indices) && values.dtype() == array.dtype())
            }
            (Self::ScatterAdd(indexing), [array, values, positions]) => {
                let (narrow, wide) = (array.dtype(), values.dtype());
                let can_add = narrow == wide
                    || (narrow.is_inexact() && narrow.kind() == wide.kind() && wide.promote(narrow) == wide);
                none(indexing.fits(array, &inputs[2..]) && positions.dtype().is_integer() && can_add)
            }
            (&Self::Join { axis, ref bounds, dtype }, [first, ..]) if bounds.len() == inputs.len() + 1 => {
                let with_length = |length| with_length(first.shape(), axis, length);
                let fits = |(part, ends): (&Array, &[usize])| {
                    ends[1].checked_sub(ends[0]).and_then(with_length).is_some_and(|shape| shape == part.layout.shape)
                };
                let is_valid = bounds[0] == 0 && inputs.iter().zip(bounds.windows(2)).all(fits);
                one(is_valid, &with_length(bounds[inputs.len()])?, dtype)
            }
            (Self::Matmul { batch, dtype }, [a, b]) => {
                let ([.., rows, k], [.., depth, columns]) = (a.shape(), b.shape()) else { return None };
                let shape: Shape = batch.iter().chain([rows, columns]).copied().collect();
                one(
                    k == depth && [a.dtype(), b.dtype()] == [*dtype; 2] && a.ndim().max(b.ndim()) <= shape.len(),
                    &shape,
                    a.dtype(),
                )
            }
            (Self::Linalg(problem), _) => factors(problem, inputs),
            (&Self::Normalize { axis, has, dtype, .. }, [values, affine @ ..]) => {
                let (wide, length) = (dtype.widened(), *values.shape().get(axis)?);
                let is_valid = wide.is_float()
                    && values.dtype().widened() == wide
                    && affine.len() == has[0] as usize + has[1] as usize
                    && affine.iter().all(|parameter| is_packed(parameter, wide, &[length]));
                one(is_valid, values.shape(), dtype)
            }
            (Self::CrossEntropy, [table, labels, _]) => {
                let (_, rows) = table.shape().split_last()?;
                let is_table = matches!(table.dtype(), DType::F32 | DType::F64) && table.is_contiguous();
                one(is_table && labels.dtype().is_integer() && labels.shape() == rows, rows, table.dtype())
            }
            (&Self::Sort { ranking, axis, kept }, [values]) => {
                match (ranking.gives_positions, *values.shape().get(axis)?) {
                    (true, length) => one(kept <= length, &with_length(values.shape(), axis, kept)?, DType::I64),
                    (false, length) => one(kept == length, values.shape(), values.dtype()),
                }
            }
            (Self::Search(_), [sorted, values]) => {
                one(sorted.ndim() == 1 && sorted.dtype() == values.dtype(), values.shape(), DType::I64)
            }
            (&Self::OneHot { depth, dtype }, [labels]) => {
                one(labels.dtype().is_integer(), &[labels.shape(), &[depth]].concat(), dtype)
            }
            (&Self::Nonzero { axis, count }, [flags]) => {
                one(flags.dtype() == DType::Bool && axis < flags.ndim(), &[count], DType::I64)
            }
            (Self::Quantile { lane_axes, quantiles, dtype, .. }, [values]) => {
                let lanes = &values.shape()[..values.ndim().checked_sub(*lane_axes)?];
                let is_valid = dtype.is_float() && quantiles.iter().all(|quantile| (0.0..=1.0).contains(quantile));
                one(is_valid, &[&[quantiles.len()], lanes].concat(), *dtype)
            }
            (Self::Random { distribution, shape, dtype, .. }, []) => {
                let draws_floats = matches!(distribution, Distribution::Uniform { .. } | Distribution::Normal { .. });
                one(dtype.is_float() == draws_floats, shape, *dtype)
            }
            (&Self::Scan { accumulation, axis, dtype }, [values]) => {
                let needs_float = accumulation.alpha().is_some() || values.dtype().is_float();
                one(axis < values.ndim() && (dtype.is_float() || !needs_float), values.shape(), dtype)
            }
            (&Self::Rolling { rolling, axis, dtype }, [values]) => {
                one(axis < values.ndim() && dtype.is_float() && rolling.width > 0, values.shape(), dtype)
            }
            (&Self::Step { rule, count }, _) => {
                let (parameters, [moments, steps, read @ ..]) = inputs.split_at_checked(count)? else { return None };
                let (gradients, guard) = read.split_at_checked(count)?;
                let length = starts(parameters.iter().map(Array::size))[count];
                none(
                    is_list(parameters)
                        && parameters.iter().zip(gradients).all(|(it, its)| is_packed(its, it.dtype(), it.shape()))
                        && is_packed(moments, parameters[0].dtype().widened(), &[rule.method.moments(), length])
                        && is_packed(steps, DType::I64, &[])
                        && (guard.is_empty() || matches!(guard, [guard] if is_packed(guard, DType::F64, &[]))),
                )
            }
            (Self::SumOfSquares { .. }, list) => one(is_list(list), &[], DType::F64),
            (&Self::Scale { count }, [list @ .., factor]) => {
                none(list.len() == count && is_list(list) && is_packed(factor, DType::F64, &[]))
            }
            (Self::Custom(custom), _) => Some(smallvec![custom.op.result(inputs)]),
            _ => None,
        }
    }
}

impl Map {
    /// Whether the inputs have the dtypes that the expression expects.
    fn reads(&self, inputs: &[Array]) -> bool {
        self.expr.inputs().all(|(at, dtype)| inputs.get(at).is_some_and(|input| input.dtype() == dtype))
    }
}

impl Reduce {
    pub(crate) fn kept_shape(&self, map: &Map) -> Shape {
        let mut kept = Shape::new();
        map.shape
            .iter()
            .zip(&self.reduced)
            .filter(|(_, reduced)| !**reduced)
            .for_each(|(&length, _)| kept.push(length));
        kept
    }

    fn fits(&self, map: &Map) -> bool {
        let has_identity =
            matches!(self.reduction, Reduction::Sum | Reduction::Prod) || map.expr.dtype() == DType::Bool;
        let is_position = matches!(self.reduction, Reduction::ArgMin | Reduction::ArgMax);
        [self.reduced.len(), self.order.len()] == [map.shape.len(); 2]
            && (0..map.shape.len()).all(|axis| self.order.contains(&axis))
            && (!is_position || self.dtype == DType::I64)
            && (has_identity || !map.shape.contains(&0) || self.kept_shape(map).contains(&0))
    }
}

fn factors(problem: &Problem, inputs: &[Array]) -> Option<Specs> {
    let Problem { routine, rows, columns, sides, dtype, is_complex } = *problem;
    let parts = |is_complex: bool| &[2][..is_complex.into()];
    let [batch @ .., _, _] = inputs.first()?.shape().strip_suffix(parts(is_complex))? else { return None };
    let is_operand = |(input, columns): (&Array, usize)| {
        input.dtype() == dtype && input.shape() == [batch, &[rows, columns], parts(is_complex)].concat()
    };
    let has_sides = matches!(routine, Routine::Solve | Routine::Triangular { .. } | Routine::LeastSquares { .. });
    let takes_any_shape = matches!(
        routine,
        Routine::Qr(_) | Routine::Svd(_) | Routine::LeastSquares { .. } | Routine::PseudoInverse { .. }
    );
    let is_valid = matches!(dtype, DType::F32 | DType::F64)
        && (takes_any_shape || rows == columns)
        && inputs.len() == 1 + has_sides as usize
        && inputs.iter().zip([columns, sides]).all(is_operand);
    let spec = |(at, shape): (usize, &Vec<usize>)| Spec {
        shape: batch.iter().chain(shape).chain(parts(problem.gives_complex(at))).copied().collect(),
        dtype,
    };
    is_valid.then(|| problem.results().iter().enumerate().map(spec).collect())
}

fn with_length(shape: &[usize], axis: usize, length: usize) -> Option<Shape> {
    let mut shape = Shape::from_slice(shape);
    *shape.get_mut(axis)? = length;
    Some(shape)
}

fn is_packed(array: &Array, dtype: DType, shape: &[usize]) -> bool {
    array.dtype() == dtype && array.shape() == shape && array.is_contiguous()
}

fn is_list(arrays: &[Array]) -> bool {
    let Some(dtype) = arrays.first().map(Array::dtype) else { return false };
    dtype.is_float() && arrays.iter().all(|array| array.dtype() == dtype && array.is_contiguous())
}
