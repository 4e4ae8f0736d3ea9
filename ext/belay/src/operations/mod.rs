//! Every method that takes keywords, as a row: its name, its signature and what it runs.
//! The comment above a row is its description, in the form that rakelib/reference/source.rb gives.

mod complex;
mod convolve;
mod creation;
mod draws;
mod elementwise;
mod fft;
mod filter;
mod groups;
mod interp;
mod invocation;
mod linalg;
mod network;
mod order;
mod promotion;
mod random;
mod reduction;
mod scan;
mod search;
mod shape;

use std::sync::OnceLock;

use belay_core::{Op, bail};
use magnus::rb_sys::AsRawId;
use magnus::{Module, RClass, RModule, Ruby};
use rb_sys::ID;
use rustc_hash::FxHashMap;

pub use elementwise::apply_directly;
use invocation::Invocation;

use crate::decode::Signature;
use crate::frame::Frame;
use crate::ruby::{self, Gvl, List, Result, Value};

/// Where a row is defined.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    /// An operation: a method, a module function, and a name for `invoke`.
    Operation,
    /// An operation on a list of arrays, which has no receiver.
    ListOperation,
    Function,
    Method,
    /// A method of `Belay::Random` and of its instances.
    Generator,
    /// A function of `Belay::Linalg`, and a name for `invoke`.
    Linalg,
    /// A function of `Belay::Native`, for the operations in lib/ to build on. It has no description.
    Native,
}

type Run = Box<dyn for<'a> Fn(&Invocation<'a>) -> Result<Value<'a>> + Send + Sync>;

struct Row {
    name: &'static str,
    scope: Scope,
    signature: Signature,
    run: Run,
    /// The op of the table that it applies, if it does nothing else.
    op: Option<Op>,
}

#[derive(Default)]
struct Rows(Vec<Row>);

impl Rows {
    fn add(
        &mut self,
        scope: Scope,
        name: &'static str,
        signature: &'static str,
        run: impl for<'a> Fn(&Invocation<'a>) -> Result<Value<'a>> + Send + Sync + 'static,
    ) -> &mut Row {
        self.0.push(Row { name, scope, signature: Signature::parse(signature), run: Box::new(run), op: None });
        self.0.last_mut().expect("a row was just added")
    }

    fn operation(
        &mut self,
        name: &'static str,
        signature: &'static str,
        run: impl for<'a> Fn(&Invocation<'a>) -> Result<Value<'a>> + Send + Sync + 'static,
    ) -> &mut Row {
        self.add(Scope::Operation, name, signature, run)
    }
}

static ROWS: OnceLock<FxHashMap<ID, Row>> = OnceLock::new();

pub fn init(ruby: &Ruby, belay: RModule, native: RModule, class: RClass) -> Result<(), magnus::Error> {
    let mut rows = Rows::default();
    complex::declare(&mut rows);
    convolve::declare(&mut rows);
    creation::declare(&mut rows);
    draws::declare(&mut rows);
    elementwise::declare(&mut rows);
    fft::declare(&mut rows);
    filter::declare(&mut rows);
    groups::declare(&mut rows);
    interp::declare(&mut rows);
    linalg::declare(&mut rows);
    network::declare(&mut rows);
    order::declare(&mut rows);
    promotion::declare(&mut rows);
    random::declare(&mut rows);
    reduction::declare(&mut rows);
    scan::declare(&mut rows);
    search::declare(&mut rows);
    shape::declare(&mut rows);
    let generator = belay.define_class("Random", ruby.class_object())?;
    random::SHARED.set(generator);
    let linalg = belay.define_module("Linalg")?;
    let method = method!(|this, arguments| called_row(this.gvl())?.call(this.gvl(), Some(this), arguments));
    let function = method!(|this, arguments| called_row(this.gvl())?.call(this.gvl(), None, arguments));
    for Row { name, scope, .. } in &rows.0 {
        if matches!(scope, Scope::Operation | Scope::Method) {
            ruby::define(class, &[(name, method)]);
        }
        if matches!(scope, Scope::Operation | Scope::ListOperation | Scope::Function) {
            ruby::define_singleton(belay, &[(name, function)]);
        }
        if *scope == Scope::Linalg {
            ruby::define_singleton(linalg, &[(name, function)]);
        }
        if *scope == Scope::Native {
            ruby::define_singleton(native, &[(name, function)]);
        }
        if *scope == Scope::Generator {
            ruby::define(generator, &[(name, method)]);
            ruby::define_singleton(generator, &[(name, method)]);
        }
    }
    ROWS.get_or_init(|| rows.0.into_iter().map(|row| (ruby.intern(row.name).as_raw(), row)).collect());
    let list = method!(0, |this, []| Ok(List::collect(this.gvl(), names().iter().map(|it| this.gvl().symbol(it)))));
    let plain = method!(2, |_, [value, what]| crate::decode::plain(value, &what.to_text()));
    ruby::define_singleton(native, &[("operations", list), ("plain", plain)]);
    promotion::define_check(native);
    Ok(())
}

#[inline]
fn called_row(gvl: Gvl) -> Result<&'static Row> {
    match ROWS.get().and_then(|rows| rows.get(&gvl.called_name())) {
        Some(row) => Ok(row),
        None => bail!(Internal, "internal error: this method is not one of Belay's"),
    }
}

/// Those that `invoke` takes.
fn names() -> Vec<&'static str> {
    let is_listed = |row: &&Row| matches!(row.scope, Scope::Operation | Scope::ListOperation | Scope::Linalg);
    ROWS.get().into_iter().flat_map(|rows| rows.values()).filter(is_listed).map(|row| row.name).collect()
}

impl Row {
    fn call<'gvl>(
        &'static self,
        gvl: Gvl<'gvl>,
        receiver: Option<Value<'gvl>>,
        arguments: &[Value<'gvl>],
    ) -> Result<Value<'gvl>> {
        let direct = self.op.and_then(|op| match (receiver, arguments) {
            (Some(this), []) => apply_directly(op, &[this]),
            (Some(this), &[other]) => apply_directly(op, &[this, other]),
            (Some(_), _) => None,
            (None, operands) => apply_directly(op, operands),
        });
        if let Some(result) = direct {
            return result;
        }
        let bound = self.signature.bind(gvl, self.name, receiver, arguments)?;
        Frame::with_arguments(self.name, &bound)
            .run(|frame| Ok(gvl.value((self.run)(&Invocation { frame, bound: &bound })?)))
    }
}
