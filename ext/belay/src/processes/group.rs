//! `Belay::Group` objects: each owns one [`Group`].

use std::sync::Arc;

use belay_core::{Error, ErrorKind, Op, bail};
use belay_dist::{Collective, Group};
use magnus::{DataTypeFunctions, RModule};

use crate::decode::{self, Bound, Signature};
use crate::frame::Frame;
use crate::ruby::{self, Class, Gvl, Raise, Result, Value};
use crate::{fiber, handle, operand, reading};

const REDUCTIONS: [(&str, Op); 4] =
    [("sum", Op::Add), ("prod", Op::Multiply), ("min", Op::Minimum), ("max", Op::Maximum)];

#[derive(DataTypeFunctions)]
struct Contents(Arc<Group>);

static CLASS: Class<Contents> = Class::new(c"Belay::Group");

pub fn wrap(gvl: Gvl, group: Arc<Group>) -> Value {
    CLASS.wrap(gvl, Contents(group), true)
}

fn get(this: Value) -> Result<Arc<Group>> {
    Ok(CLASS.get(&this)?.0.clone())
}

pub fn init(belay: RModule) -> Result<(), magnus::Error> {
    macro_rules! collective {
        ($name:literal, $signature:literal, $decode:expr) => {
            ($name, method!(|this, arguments| call(this, $name, signature!($signature), arguments, $decode)))
        };
    }
    let class = CLASS.define(belay)?;
    let methods = [
        ("rank", method!(0, |this, []| Ok(get(this)?.rank))),
        ("size", method!(0, |this, []| Ok(get(this)?.size))),
        ("barrier", method!(barrier)),
        collective!("broadcast", "array, root:, out:", broadcast),
        collective!("all_reduce", "array, op:, out:", all_reduce),
        collective!("all_gather", "array, out:", |_| Ok(Collective::AllGather)),
        collective!("all_to_all", "array, out:", |_| Ok(Collective::AllToAll)),
        collective!("all_to_allv", "array, send_counts!, recv_counts!, out:", all_to_allv),
    ];
    ruby::define(class, &methods);
    Ok(())
}

fn broadcast(arguments: &Bound) -> Result<Collective> {
    Ok(Collective::Broadcast { root: arguments.or("root", 0, decode::count)? })
}

fn all_reduce(arguments: &Bound) -> Result<Collective> {
    let choose = |value, what: &str| decode::choice(value, what, &REDUCTIONS.map(|reduction| (reduction.0, reduction)));
    let (name, op) = arguments.or("op", REDUCTIONS[0], choose)?;
    Ok(Collective::AllReduce(name, op))
}

fn all_to_allv(arguments: &Bound) -> Result<Collective> {
    let counts = |value: Value, what: &str| match value.as_list() {
        Some(_) => decode::list(value, what, decode::count),
        None => bail!(Type, "{what} must be an Array of Integers, not {value}"),
    };
    let (send_counts, receive_counts) =
        (arguments.required("send_counts", counts)?, arguments.required("recv_counts", counts)?);
    Ok(Collective::AllToAllV { send_counts, receive_counts })
}

fn barrier(this: Value, arguments: &[Value]) -> Result<()> {
    let done = in_sequence(this, "barrier", |group, is_queued| {
        ruby::exactly::<0>(arguments)?;
        Frame::empty(this.gvl(), "barrier").run(|frame| {
            let done = frame.attempt(|call| group.barrier(call))?;
            *is_queued = true;
            handle::wrap(this.gvl(), done)
        })
    })?;
    reading::wait(done, &[]).map(drop)
}

fn call<'gvl>(
    this: Value<'gvl>,
    name: &'static str,
    signature: &'static Signature,
    arguments: &[Value<'gvl>],
    decode: fn(&Bound) -> Result<Collective>,
) -> Result<Value<'gvl>> {
    in_sequence(this, name, |group, is_queued| {
        let bound = signature.bind(this.gvl(), name, None, arguments)?;
        Frame::with_arguments(name, &bound).run(|frame| queue(frame, group, &bound, &decode(&bound)?, is_queued))
    })
}

/// A call that raises still counts in the group's sequence, so that the peers raise too and all stay in step. One that
/// a full queue refuses, or that is interrupted, does not, since it may be made again.
fn in_sequence<T>(this: Value, name: &'static str, body: impl FnOnce(&Group, &mut bool) -> Result<T>) -> Result<T> {
    let (group, mut is_queued) = (get(this)?, false);
    let outcome = fiber::without_timeout(|| body(&group, &mut is_queued));
    if let Err(Raise::Belay(error)) = &outcome
        && !is_queued
        && error.kind() != ErrorKind::Backlog
        && !group.is_inherited()
    {
        fiber::without_timeout(|| {
            Frame::empty(this.gvl(), name).attempt(|call| group.refuse(call, Error::clone(error)))
        })?;
    }
    outcome
}

fn queue<'gvl>(
    frame: &Frame,
    group: &Group,
    bound: &Bound<'gvl>,
    collective: &Collective,
    is_queued: &mut bool,
) -> Result<Value<'gvl>> {
    let (operand, out) = (operand::read(frame, bound.first())?, bound.get("out").unwrap_or(bound.gvl.nil()));
    let destination = (!out.is_nil()).then(|| handle::get_writable(&out)).transpose()?;
    destination.map(|_| frame.retain(out)).transpose()?;
    let input = operand::to_array(frame, operand)?;
    let result = frame.attempt(|call| group.run(call, collective, &input, destination))?;
    *is_queued = true;
    let Some(destination) = destination else { return handle::wrap(bound.gvl, result) };
    if !result.is_same_view(destination) {
        // An attempt of its own, so that running out of memory cannot repeat the collective.
        frame.attempt(|call| {
            call.admit();
            destination.receive(call, result.clone())
        })?;
    }
    Ok(out)
}
