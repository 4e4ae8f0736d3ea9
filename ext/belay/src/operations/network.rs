//! The rows for neural networks, but for the activations that are plain ops of the table.

use belay_core::Op;
use belay_core::network::Normalization;
use belay_tensor::ops::{elementwise, network};

use super::Rows;
use super::random::Generator;
use crate::decode;

pub fn declare(rows: &mut Rows) {
    let gelu = rows.operation("gelu", "array, approximate:, out:", |it| {
        let op = if it.or("approximate", false, decode::flag)? { Op::GeluTanh } else { Op::Gelu };
        let operands = [it.operand_at(0)?];
        it.compute_into(|call, out| elementwise::apply(call, op, &operands, out))
    });
    gelu.op = Some(Op::Gelu);
    for (name, form) in [("softmax", Normalization::Softmax), ("log_softmax", Normalization::LogSoftmax)] {
        rows.operation(name, "array, axis:, out:", move |it| {
            let (array, axis) = (it.array()?, it.one_axis(-1)?);
            it.compute_into(|call, out| network::softmax(call, form, &array, axis, out))
        });
    }
    rows.operation("layer_norm", "array, weight?, bias?, eps:, out:", |it| {
        let (values, epsilon) = (it.operand_at(0)?, it.or("eps", 1e-5, decode::float)?);
        let (weight, bias) = (it.optional_operand("weight")?, it.optional_operand("bias")?);
        it.compute_into(|call, out| network::layer_norm(call, &values, [weight.as_ref(), bias.as_ref()], epsilon, out))
    });
    rows.operation("linear", "array, weight, bias?, out:", |it| {
        let (values, weight, bias) = (it.operand_at(0)?, it.operand_at(1)?, it.optional_operand("bias")?);
        it.compute_into(|call, out| network::linear(call, &values, &weight, bias.as_ref(), out))
    });
    rows.operation("dropout", "array, p, out:", |it| {
        let (array, p) = (it.array()?, it.required("p", decode::float)?);
        let generator = Generator::shared(it.gvl)?;
        let result = it.compute_into(|call, out| network::dropout(call, generator.stream(), &array, p, out))?;
        generator.advance().map(|()| result)
    });
    rows.operation("cross_entropy", "array, labels, out:", |it| {
        let (logits, labels) = (it.array()?, it.operand_at(1)?);
        it.compute_into(|call, out| network::cross_entropy(call, &logits, &labels, out))
    });
}
