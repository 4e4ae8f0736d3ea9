//! Branches and calls.

use std::mem;

use super::form::Form;
use super::names::{Scope, Symbol};
use super::{Lowering, Result};
use crate::program::{Action, Guard};
use crate::syntax::Operand;
use crate::types::Type;

impl<'a> Lowering<'a> {
    pub fn control(&mut self, form: &mut Form<'a>) -> Result<()> {
        // Only a hint that the warp does not diverge here.
        form.take("uni");
        match (form.name, form.operands) {
            ("bra", [Operand::Name(label)]) => {
                let label = self.label(label)?;
                self.emit(Action::Branch(label), &[], &[]);
            }
            ("brx", [index, Operand::Name(table)]) if form.take("idx") => {
                let Symbol::BranchTargets(labels) = self.symbol(table)? else {
                    return Err(format!("`{table}` is not a list of branch targets"));
                };
                let labels = labels.iter().map(|label| self.label(label)).collect::<Result<_>>()?;
                let index = self.source(index, Type::U32)?;
                self.emit(Action::BranchTable(labels), &[], &[index]);
            }
            ("call", [Operand::List(results), Operand::Name(name), Operand::List(arguments)]) => {
                self.call(name, results, arguments)?;
            }
            ("call", [Operand::List(results), Operand::Name(name)]) => self.call(name, results, &[])?,
            ("call", [Operand::Name(name), Operand::List(arguments)]) => self.call(name, &[], arguments)?,
            ("call", [Operand::Name(name)]) => self.call(name, &[], &[])?,
            ("ret", []) => self.emit(self.calls.last().map_or(Action::Exit, |call| Action::Branch(call.1)), &[], &[]),
            ("exit", []) => self.emit(Action::Exit, &[], &[]),
            ("trap", []) => self.emit(Action::Trap, &[], &[]),
            // The sleep may be as short as zero.
            ("nanosleep", [_]) if form.take("u32") => {}
            _ => return Err("unknown operands".into()),
        }
        Ok(())
    }

    /// Inlines the callee, whose parameters become other names for the caller's variables.
    fn call(&mut self, name: &'a str, results: &[Operand], arguments: &[Operand]) -> Result<()> {
        let Some(function) = self.source.functions.iter().find(|function| function.name == name) else {
            if name != "__assertfail" {
                return Err(format!("`{name}` is not defined in this module"));
            }
            self.emit(Action::Trap, &[], &[]);
            return Ok(());
        };
        if self.calls.iter().any(|call| call.0 == name) {
            return Err(format!("`{name}` is recursive"));
        }
        if (results.len(), arguments.len()) != (function.results.len(), function.parameters.len()) {
            return Err(format!("wrong number of arguments or results for `{name}`"));
        }
        let mut scope = Scope::default();
        for (formal, actual) in function.results.iter().chain(&function.parameters).zip(results.iter().chain(arguments))
        {
            let Operand::Name(actual) = actual else { return Err("arguments must be .param variables".into()) };
            scope.define(formal.name, self.symbol(actual)?);
        }
        let end = self.new_label();
        if let Some(guard) = self.guard {
            self.guard = Some(Guard { negated: !guard.negated, ..guard });
            self.emit(Action::Branch(end), &[], &[]);
        }
        self.calls.push((name, end));
        let caller_scopes = mem::take(&mut self.scopes);
        self.block(scope, &function.body)?;
        self.scopes = caller_scopes;
        self.calls.pop();
        self.labels[end] = self.ops.len();
        Ok(())
    }

    pub fn resolve_labels(&mut self) {
        for op in &mut self.ops {
            match &mut op.action {
                Action::Branch(target) => *target = self.labels[*target],
                Action::BranchTable(targets) => targets.iter_mut().for_each(|target| *target = self.labels[*target]),
                _ => {}
            }
        }
    }
}
