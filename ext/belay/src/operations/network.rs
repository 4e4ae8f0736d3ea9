//! The rows for neural networks, but for the activations that are plain ops of the table.

use belay_core::Op;
use belay_core::network::Normalization;
use belay_tensor::ops::{elementwise, network};

use super::random::Generator;
use super::{Invocation, Rows};
use crate::decode;
use crate::ruby::{Result, Value};

pub fn declare(rows: &mut Rows) {
    //| # Neural networks
    //| Multiplies each element `x` by the probability that a standard normal variable is below `x`.
    //| `approximate: true` uses the tanh form.
    //| @param approximate: bool = false
    //|   Belay.array([0, 1]).gelu.to_a # => [0.0, 0.8413]
    //|   Belay.array([0, 1]).gelu(approximate: true).to_a # => [0.0, 0.8412]
    let gelu = rows.operation("gelu", "array, approximate:, out:", |it| {
        let op = if it.or("approximate", false, decode::flag)? { Op::GeluTanh } else { Op::Gelu };
        let operands = [it.operand_at(0)?];
        it.compute_into(|call, out| elementwise::apply(call, op, &operands, out))
    });
    gelu.op = Some(Op::Gelu);
    //| Turns logits into probabilities that sum to 1 along one axis. Large logits do not overflow, and `-Infinity`
    //| has probability 0. A lane is all NaN if it holds a NaN, `+Infinity`, or nothing but `-Infinity`.
    //| @param axis: Integer = -1
    //|   Belay.array([[0, 0], [1000, 1001]]).softmax.to_a # => [[0.5, 0.5], [0.2689, 0.7311]]
    rows.operation("softmax", "array, axis:, out:", |it| softmax(it, Normalization::Softmax));
    //| The logarithm of `softmax`, which stays finite where the probability itself would round to 0.
    //| @param axis: Integer = -1
    //|   Belay.array([[0, 0], [0, 1000]]).log_softmax.to_a # => [[-0.6931, -0.6931], [-1000.0, 0.0]]
    rows.operation("log_softmax", "array, axis:, out:", |it| softmax(it, Normalization::LogSoftmax));
    //| Computes `(x - mean) / sqrt(var + eps) * weight + bias` over the last axis, of length `n`, with `ddof` 0.
    //| `weight` and `bias` are `nil` or of shape `[n]`. A mean far larger than the spread costs no accuracy, but the
    //| sum of squared deviations must not overflow.
    //| @param weight: operand? = nil; eps: Numeric = 1e-5
    //|   Belay.array([[1, 3], [50, 10]]).layer_norm.to_a # => [[-1.0, 1.0], [1.0, -1.0]]
    rows.operation("layer_norm", "array, weight?, bias?, eps:, out:", |it| {
        let (values, epsilon) = (it.operand_at(0)?, it.or("eps", 1e-5, decode::float)?);
        let (weight, bias) = (it.optional_operand("weight")?, it.optional_operand("bias")?);
        it.compute_into(|call, out| network::layer_norm(call, &values, [weight.as_ref(), bias.as_ref()], epsilon, out))
    });
    //| Computes `array.matmul(weight.T) + bias`, which maps `[..., in]` to `[..., out]`.
    //| `weight` has the shape `[out, in]`, and `bias` the shape `[out]`.
    //| @param weight: operand
    //|   Belay.array([[1, 2]]).linear([[1, 1], [1, -1]], [10, 20]).to_a # => [[13.0, 19.0]]
    rows.operation("linear", "array, weight, bias?, out:", |it| {
        let (values, weight, bias) = (it.operand_at(0)?, it.operand_at(1)?, it.optional_operand("bias")?);
        it.compute_into(|call, out| network::linear(call, &values, &weight, bias.as_ref(), out))
    });
    //| Multiplies each element by 0 with probability `p`, and otherwise by `1 / (1 - p)`. There is no evaluation mode.
    //| It draws from `Belay::Random`, so `Belay::Random.seed` repeats its masks.
    //| @param p: Numeric
    //|   Belay.ones(100).dropout(0.5).to_a.uniq.sort # => [0.0, 2.0]
    rows.operation("dropout", "array, p, out:", |it| {
        let (array, p) = (it.array()?, it.required("p", decode::float)?);
        let generator = Generator::shared(it.gvl)?;
        let result = it.compute_into(|call, out| network::dropout(call, generator.stream(), &array, p, out))?;
        generator.advance().map(|()| result)
    });
    //| The mean loss, as a 0-d array, of logits `[..., classes]` and integer labels `[...]`; NaN if there are no rows.
    //| Unlike in PyTorch, classes are always the last axis and no label is ignored. A label outside `0...classes`
    //| raises `IndexError`: at the call for a Ruby Integer or Array, and at the read for an NDArray.
    //|   Belay.array([[0, 0], [0, 100]]).cross_entropy([0, 1]).item # => 0.3466
    rows.operation("cross_entropy", "array, labels, out:", |it| {
        let (logits, labels) = (it.array()?, it.operand_at(1)?);
        it.compute_into(|call, out| network::cross_entropy(call, &logits, &labels, out))
    });
}

fn softmax<'gvl>(it: &Invocation<'gvl>, form: Normalization) -> Result<Value<'gvl>> {
    let (array, axis) = (it.array()?, it.one_axis(-1)?);
    it.compute_into(|call, out| network::softmax(call, form, &array, axis, out))
}
