//! The layers and losses of neural networks. Integers promote as for `exp`, and 16-bit floats are rounded only once.

use belay_core::network::{Normalization, label_error};
use belay_core::random::{Distribution, Stream};
use belay_core::{DType, Kind, Layout, Number, Reduction, Result, bail};

use super::product::matmul;
use super::random;
use super::reduce::Axes;
use crate::dispatch::apply;
use crate::fused::FusedExpr;
use crate::primitive::Primitive;
use crate::{Array, Call, Operand};

/// `softmax` or `log_softmax`. A 0-d array counts as one lane of one element.
pub fn softmax(call: &Call, form: Normalization, array: &Array, axis: i64, out: Option<&Array>) -> Result<Array> {
    let axis = if array.ndim() == 0 && matches!(axis, -1 | 0) { 0 } else { array.axis(axis)? };
    let dtype = array.dtype().to_float();
    out.map(|out| out.check_receives(array.shape(), dtype)).transpose()?;
    normalize(call, form, array, axis, [None, None], dtype, out)
}

pub fn layer_norm(
    call: &Call,
    values: &Operand,
    affine: [Option<&Operand>; 2],
    epsilon: f64,
    out: Option<&Array>,
) -> Result<Array> {
    let [leading @ .., length] = values.shape() else { bail!(Shape, "layer_norm needs an array with an axis") };
    if !(0.0..f64::INFINITY).contains(&epsilon) {
        bail!(Argument, "eps must be finite and at least 0, not {epsilon:?}");
    }
    check_parameter("weight", affine[0], *length)?;
    check_parameter("bias", affine[1], *length)?;
    let dtype = Operand::common_dtype(affine.into_iter().flatten().chain([values])).to_float();
    out.map(|out| out.check_receives(values.shape(), dtype)).transpose()?;
    let [weight, bias] = affine.map(|parameter| {
        let parameter = parameter.map(|parameter| widened(call, parameter, dtype)).transpose()?;
        parameter.map(|array| array.contiguous(call)).transpose()
    });
    let (layer, array) = (Normalization::Layer { epsilon }, values.to_argument(dtype)?);
    normalize(call, layer, &array, leading.len(), [weight?, bias?], dtype, out)
}

fn check_parameter(name: &str, parameter: Option<&Operand>, length: usize) -> Result<()> {
    match parameter.map(Operand::shape) {
        Some(shape) if shape != [length] => bail!(Shape, "{name} must have shape [{length}], not {shape:?}"),
        _ => Ok(()),
    }
}

/// An operand of an op whose result has `dtype`, in the dtype that the op is computed in.
fn widened(call: &Call, operand: &Operand, dtype: DType) -> Result<Array> {
    operand.to_argument(dtype)?.cast(call, dtype.widened())
}

/// The result is `out` if the kernel could write there, and otherwise a new array.
fn normalize(
    call: &Call,
    normalization: Normalization,
    array: &Array,
    axis: usize,
    affine: [Option<Array>; 2],
    dtype: DType,
    out: Option<&Array>,
) -> Result<Array> {
    let wide = dtype.widened();
    let source = if array.dtype().widened() == wide { array.clone() } else { array.astype(call, wide)? };
    let with_axis = |array: &Array| if array.ndim() == 0 { array.with_new_axis(0) } else { array.clone() };
    let primitive =
        Primitive::Normalize { form: normalization, axis, has: affine.each_ref().map(Option::is_some), dtype };
    let inputs = [with_axis(&source)].into_iter().chain(affine.into_iter().flatten());
    let result = apply(call, primitive, inputs, out.map(with_axis).as_ref())?;
    Ok(if array.ndim() == 0 { result.viewed(Layout::at(result.layout.offset)) } else { result })
}

/// `values` times the transpose of `weight`, plus `bias`.
pub fn linear(
    call: &Call,
    values: &Operand,
    weight: &Operand,
    bias: Option<&Operand>,
    out: Option<&Array>,
) -> Result<Array> {
    let (leading, outputs) = match (values.shape(), weight.shape()) {
        ([leading @ .., width], [outputs, inputs]) if width == inputs => (leading, *outputs),
        (values, weight) => bail!(Shape, "linear needs shapes [..., in] and [out, in], not {values:?} and {weight:?}"),
    };
    check_parameter("bias", bias, outputs)?;
    let dtype = Operand::common_dtype([values, weight].into_iter().chain(bias)).to_float();
    let shape = [leading, &[outputs]].concat();
    Array::check_fits(&shape, dtype, call.device())?;
    out.map(|out| out.check_receives(&shape, dtype)).transpose()?;

    let (values, weight) = (widened(call, values, dtype)?, widened(call, weight, dtype)?);
    let transposed = Operand::Array(weight.viewed(weight.layout.permuted(&[1, 0])));
    if bias.is_none() && dtype == dtype.widened() {
        return matmul(call, &Operand::Array(values), &transposed, out);
    }
    let product = matmul(call, &Operand::Array(values), &transposed, None)?;
    let mut fused = FusedExpr::of(&product, product.dtype());
    if let Some(bias) = bias {
        let nodes = [fused.root, fused.operand(bias, dtype)?];
        fused = fused.build(nodes, |[product, bias]| product + bias);
    }
    fused.cast(dtype).evaluate(call, out)
}

/// Multiplies each element by 0 with probability `p`, and otherwise by `1 / (1 - p)`.
pub fn dropout(call: &Call, stream: Stream, array: &Array, p: f64, out: Option<&Array>) -> Result<Array> {
    if !(0.0..=1.0).contains(&p) {
        bail!(Argument, "p must be from 0 to 1, not {p:?}");
    }
    let dtype = array.dtype().to_float();
    out.map(|out| out.check_receives(array.shape(), dtype)).transpose()?;
    let draws = random::draw(call, stream, Distribution::Uniform { low: 0.0, high: 1.0 }, array.shape(), DType::F32)?;
    let values = FusedExpr::of(array, dtype.widened());
    let kept = values.zip(&draws, |x, draw| x * x.constant(1.0 / (1.0 - p)).unless(draw.lt(p), 0.0))?;
    kept.cast(dtype).evaluate(call, out)
}

/// The mean over the rows of `logits` of minus the `log_softmax` at each row's label.
pub fn cross_entropy(call: &Call, logits: &Array, labels: &Operand, out: Option<&Array>) -> Result<Array> {
    let Some((&classes, rows)) = logits.shape().split_last().filter(|(_, rows)| *rows == labels.shape()) else {
        let (logits, labels) = (logits.shape(), labels.shape());
        bail!(Shape, "cross_entropy needs logits [..., classes] and labels [...], not {logits:?} and {labels:?}")
    };
    let (labels, dtype) = (checked_labels(labels, classes)?, logits.dtype().to_float());
    out.map(|out| out.check_receives(&[], dtype)).transpose()?;

    let wide = dtype.widened();
    let table =
        call.unrecorded(|| normalize(call, Normalization::LogSoftmax, logits, rows.len(), [None, None], wide, None))?;
    let losses = apply(call, Primitive::CrossEntropy, [table, labels, logits.clone()], None)?;
    let count = Some(losses.size() as f64);
    Axes::all(&losses).reduce_and_divide(call, Reduction::Sum, FusedExpr::of(&losses, wide), dtype, count)
}

/// Checks the labels that are known at the call. Those in an array are left to the kernel.
pub(super) fn checked_labels(labels: &Operand, classes: usize) -> Result<Array> {
    let check = |label: Number| match label.kind() {
        Kind::Bool | Kind::Float | Kind::Complex => bail!(Type, "labels must be integers, not {label}"),
        _ if (0.0..classes as f64).contains(&label.to_f64()) => Ok(()),
        _ => Err(label_error(label, classes)),
    };
    match labels {
        Operand::Number(label) => check(*label)?,
        Operand::Literal(literal) => literal.numbers().try_for_each(check)?,
        Operand::Array(array) if array.dtype().is_integer() => {}
        Operand::Array(array) => bail!(Type, "labels must be integers, not {}", array.dtype()),
    }
    labels.to_argument(DType::I64)
}
