//! Turns one entry point into a program.
//!
//! An instruction may become several simple ops: `.ftz` and `.sat`, say, are ops of their own. Calls are inlined.

mod allocation;
mod bits;
mod compare;
mod control;
mod convert;
mod float;
mod form;
mod integer;
mod memory;
mod names;
mod operands;
mod propagation;
mod synchronize;

use std::collections::HashMap;

use crate::lanes::{self, Compute, LaneFunction};
use crate::program::{Action, Guard, Op, Preset, Program, Register};
use crate::statics::Statics;
use crate::syntax::{Function, Instruction, Source, Statement};
use crate::types::{Space, Type};
use form::Form;
use names::{Layout, Scope, Symbol};

type Result<T> = std::result::Result<T, String>;

struct Lowering<'a> {
    source: &'a Source<'a>,
    statics: &'a Statics,
    ops: Vec<Op>,
    /// Each label's place in `ops`. Branches hold indices into this until the end.
    labels: Vec<usize>,
    scopes: Vec<Scope<'a>>,
    /// The functions being inlined, each with the label that its `ret` goes to.
    calls: Vec<(&'a str, usize)>,
    registers: u32,
    presets: HashMap<Preset, Register>,
    parameters: Layout,
    local: Layout,
    shared: Layout,
    /// By the place of the declaration, as all calls of a function see the same shared variables.
    shared_offsets: HashMap<(&'a str, u32), usize>,
    guard: Option<Guard>,
    line: u32,
    /// Registers from here on are temporaries of the current instruction.
    first_temporary: u32,
}

const CARRY: Register = Register(1);

pub fn kernel<'a>(source: &'a Source<'a>, statics: &'a Statics, entry: &'a Function<'a>) -> Result<Program> {
    let mut lowering = Lowering {
        source,
        statics,
        ops: Vec::new(),
        labels: Vec::new(),
        scopes: Vec::new(),
        calls: Vec::new(),
        registers: CARRY.0 + 1,
        presets: HashMap::new(),
        parameters: Layout::default(),
        local: Layout::default(),
        shared: Layout::default(),
        shared_offsets: HashMap::new(),
        guard: None,
        line: 0,
        first_temporary: 0,
    };
    let (mut scope, mut parameters) = (Scope::default(), Vec::new());
    for parameter in &entry.parameters {
        let offset = lowering.parameters.place(parameter);
        scope.define(parameter.name, Symbol::Variable(Space::Parameter, Preset::Constant(offset as u64)));
        parameters.push(offset..offset + parameter.bytes);
    }
    lowering.block(scope, &entry.body)?;
    lowering.emit(Action::Exit, &[], &[]);
    lowering.propagate_presets();
    lowering.resolve_labels();
    let mut presets: Vec<_> = lowering.presets.into_iter().map(|(preset, register)| (register, preset)).collect();
    Ok(Program {
        registers: allocation::compact(&mut lowering.ops, &lowering.labels, &mut presets, lowering.registers),
        ops: lowering.ops,
        presets,
        parameters,
        local_bytes: lowering.local.bytes,
        shared_bytes: lowering.shared.bytes.next_multiple_of(lowering.shared.alignment),
    })
}

impl<'a> Lowering<'a> {
    fn block(&mut self, mut scope: Scope<'a>, statements: &'a [Statement<'a>]) -> Result<()> {
        for statement in statements {
            self.declare(&mut scope, statement)?;
        }
        self.scopes.push(scope);
        for statement in statements {
            match statement {
                Statement::Label(name) => {
                    let label = self.label(name)?;
                    self.labels[label] = self.ops.len();
                }
                Statement::Block(statements) => self.block(Scope::default(), statements)?,
                Statement::Instruction(instruction) => self
                    .instruction(instruction)
                    .map_err(|why| format!("line {}: `{}`: {why}", instruction.line, instruction.opcode))?,
                _ => {}
            }
        }
        self.scopes.pop();
        Ok(())
    }

    fn instruction(&mut self, instruction: &'a Instruction<'a>) -> Result<()> {
        (self.line, self.first_temporary) = (instruction.line, self.registers);
        self.guard = instruction.guard.as_ref().map(|operand| self.guard(operand)).transpose()?;
        let form = &mut Form::new(instruction);
        match form.name {
            "mov" => self.mov(form)?,
            "setp" => self.set_predicate(form)?,
            "ld" | "ldu" => self.load(form)?,
            "st" => self.store(form)?,
            "atom" | "red" => self.atomic(form)?,
            "bra" | "brx" | "call" | "ret" | "exit" | "trap" | "nanosleep" => self.control(form)?,
            "bar" | "barrier" => self.barrier(form)?,
            "membar" | "fence" => self.fence(form)?,
            "shfl" | "vote" | "match" | "redux" | "activemask" => self.warp_operation(form)?,
            _ => {
                let value = self.expression(form)?;
                let target = self.target(form.operand(0)?)?;
                self.assign(target, value);
            }
        }
        self.guard = None;
        form.finish()
    }

    /// The value of an instruction that only computes its first operand from the others.
    fn expression(&mut self, form: &mut Form<'a>) -> Result<Register> {
        match form.name {
            "cvt" => self.convert(form),
            "cvta" | "isspacep" => self.address_conversion(form),
            "set" => self.set(form),
            "selp" | "slct" => self.select(form),
            "and" | "or" | "xor" | "not" | "cnot" | "lop3" => self.logic(form),
            "shl" | "shr" | "shf" => self.shift(form),
            "popc" | "clz" | "brev" | "bfind" | "bfe" | "bfi" | "prmt" => self.bit_field(form),
            _ => match form.take_type()? {
                Type::F32 => self.float::<f32>(form, Type::F32),
                Type::F64 => self.float::<f64>(form, Type::F64),
                ty if ty.is_integer() => self.integer(form, ty),
                _ => Err("16-bit floats are supported only in conversions".into()),
            },
        }
    }

    fn emit(&mut self, action: Action, outputs: &[Register], inputs: &[Register]) {
        let (guard, line) = (self.guard, self.line);
        let mut op = Op { action, guard, outputs: [Register::SINK; 4], inputs: [Register::SINK; 5], line };
        op.outputs[..outputs.len()].copy_from_slice(outputs);
        op.inputs[..inputs.len()].copy_from_slice(inputs);
        self.ops.push(op);
    }

    fn new_register(&mut self) -> Register {
        self.registers += 1;
        Register(self.registers - 1)
    }

    fn temporary(&mut self, inputs: &[Register], compute: Compute) -> Register {
        let output = self.new_register();
        self.emit(Action::Compute(compute), &[output], inputs);
        output
    }

    fn compute<const N: usize>(&mut self, inputs: [Register; N], function: impl LaneFunction<N>) -> Register {
        self.temporary(&inputs, lanes::vectorized(function))
    }

    fn compute_costly<const N: usize>(&mut self, inputs: [Register; N], function: impl LaneFunction<N>) -> Register {
        self.temporary(&inputs, lanes::scalar(function))
    }

    /// Applies a function to the instruction's sources, which are all of one type.
    fn map<const N: usize>(&mut self, form: &Form<'a>, ty: Type, function: impl LaneFunction<N>) -> Result<Register> {
        let inputs = self.sources(form, ty)?;
        Ok(self.compute(inputs, function))
    }

    fn map_costly<const N: usize>(
        &mut self,
        form: &Form<'a>,
        ty: Type,
        function: impl LaneFunction<N>,
    ) -> Result<Register> {
        let inputs = self.sources(form, ty)?;
        Ok(self.compute_costly(inputs, function))
    }

    /// Must be the last use of `value`: a temporary just computed is computed straight into `target` instead.
    fn assign(&mut self, target: Register, value: Register) {
        match self.ops.last_mut() {
            Some(op) if op.outputs[0] == value && value.0 >= self.first_temporary => op.outputs[0] = target,
            _ => self.emit(Action::Copy, &[target], &[value]),
        }
    }
}
