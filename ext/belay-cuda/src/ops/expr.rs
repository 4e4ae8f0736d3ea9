//! An expression as CUDA source. Its constants are parameters, so `a + 1` and `a + 2` share a kernel.

use belay_core::ops::Hazard;
use belay_core::{Expr, Node, Scalar, Step};

use super::walk::AccessPattern;
use crate::compile::{Source, type_name};
use crate::launch::Launch;

fn constants(expr: &Expr) -> impl Iterator<Item = Scalar> {
    expr.nodes().iter().filter_map(|node| {
        if let Step::Constant(bytes) = node.step { Some(Scalar::from_le_bytes(bytes)) } else { None }
    })
}

/// C++ has no empty arrays.
fn constant_slots(expr: &Expr) -> usize {
    constants(expr).count().max(1)
}

fn hazard_of(node: &Node) -> Option<Hazard> {
    if let Step::Apply(op, _) = node.step { op.hazard(node.dtype) } else { None }
}

/// An op that can fail is never fused into another, so there is at most one kind.
pub fn hazard(expr: &Expr) -> Option<Hazard> {
    expr.nodes().iter().find_map(hazard_of)
}

impl Launch {
    pub fn constants(self, expr: &Expr) -> Self {
        constants(expr).chain([0]).take(constant_slots(expr)).fold(self, Self::scalar)
    }
}

impl Source {
    /// Defines `WIDTH`, and `Expr` over inputs whose packs lie in these ways.
    pub fn expr(self, expr: &Expr, width: usize, patterns: &[AccessPattern]) -> Self {
        let (result, inputs, slots) = (type_name(expr.dtype()), patterns.len(), constant_slots(expr));
        let mut source = self.line("#include \"arithmetic.cuh\"").define("WIDTH", width).line(format_args!(
            "struct Expr {{\ntypedef {result} Result;\nenum {{ INPUTS = {inputs}, CONSTANTS = {slots} }};\n\
             static Pack<Result, WIDTH> evaluate(void *const *arrays, const i64 *offsets, const i64 *strides, \
             const Scalar *constants, u64 position, u32 count, bool &has_failed) {{"
        ));
        for node in expr.nodes() {
            if let Step::Input(at) = node.step {
                let (kind, pattern) = (type_name(node.dtype), patterns[at as usize]);
                source = source.line(format_args!(
                    "const auto input{at} = load<{kind}, WIDTH, {pattern}>(({kind} *)arrays[{at}] + offsets[{at}], \
                     strides[{at}], count);"
                ));
            }
        }
        source = source.line("Pack<Result, WIDTH> results;\nUNROLL for (int at = 0; at < WIDTH; at++) {");
        let mut slots = 0..;
        for (number, node) in expr.nodes().iter().enumerate() {
            let kind = type_name(node.dtype);
            let value = match node.step {
                Step::Input(at) => format!("input{at}.at[at]"),
                Step::Constant(_) => format!("from_bits<{kind}>(constants[{}])", slots.next().unwrap_or(0)),
                Step::Position => "position + at".into(),
                Step::Cast(operand) => format!("cast<{kind}>(n{operand})"),
                Step::Select([mask, set, clear]) => format!("n{mask} ? n{set} : n{clear}"),
                Step::Part(whole, which) => format!("n{whole}.parts[{which}]"),
                Step::Complex([real, imag]) => format!("{{{{n{real}, n{imag}}}}}"),
                Step::Apply(op, operands) => {
                    let (names, body) = op.cuda();
                    let bound: Vec<_> =
                        names.iter().zip(operands).map(|(name, id)| format!("{name} = n{id}")).collect();
                    let (working, bound) = (type_name(expr.dtype_of(operands[0])), bound.join(", "));
                    format!("[&] {{ typedef {working} T; const T {bound}; return {kind}({body}); }}()")
                }
            };
            source = source.line(format_args!("const {kind} n{number} = {value};"));
            if let Some((hazard, last)) = hazard_of(node).zip(node.operands().last()) {
                let test = if hazard == Hazard::ZeroDivisor { "==" } else { "<" };
                source = source.line(format_args!("has_failed |= n{last} {test} 0;"));
            }
        }
        source.line(format_args!("results.at[at] = n{};\n}}\nreturn results;\n}}\n}};", expr.root()))
    }
}
