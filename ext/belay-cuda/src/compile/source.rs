//! The text that instantiates a template.

use std::fmt::{Display, Write};

use belay_core::DType;

/// The name and text of each file in kernels/.
pub const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/kernels.rs"));

pub fn type_name(dtype: DType) -> &'static str {
    ["bool", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f16", "bf16", "f32", "f64", "c64", "c128"]
        [dtype as usize]
}

/// A kernel of kernels/, and the definitions that it needs.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Source {
    pub kernel: &'static str,
    definitions: String,
}

impl Source {
    pub fn new(kernel: &'static str) -> Self {
        Self { kernel, definitions: String::new() }
    }

    pub fn line(mut self, line: impl Display) -> Self {
        writeln!(self.definitions, "{line}").expect("a String takes any text");
        self
    }

    pub fn define(self, name: &str, value: impl Display) -> Self {
        self.line(format_args!("constexpr auto {name} = {value};"))
    }

    pub fn alias(self, name: &str, dtype: DType) -> Self {
        self.line(format_args!("typedef {} {name};", type_name(dtype)))
    }

    /// For a kernel that only moves elements, so that dtypes of one size share it.
    pub fn alias_bits(self, name: &str, dtype: DType) -> Self {
        self.line(format_args!("typedef u{} {name};", 8 * dtype.size()))
    }

    pub fn text(&self) -> String {
        format!("#include \"launch.cuh\"\n{}#include \"{}.cu\"\n", self.definitions, self.kernel)
    }
}
