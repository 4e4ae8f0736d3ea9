//! `Belay::Group` objects: each owns one [`Group`].

use std::sync::{Arc, LazyLock};

use belay_core::{Error, ErrorKind, Op, bail};
use belay_dist::{Collective, Group};
use magnus::RModule;

use crate::decode::{self, Bound, Signature};
use crate::frame::Frame;
use crate::ruby::{self, Class, List, NIL, Raise, Result, VALUE, Wrapped};
use crate::{handle, operand, reading};

const REDUCTIONS: [(&str, Op); 4] =
    [("sum", Op::Add), ("prod", Op::Multiply), ("min", Op::Minimum), ("max", Op::Maximum)];

static CLASS: Class<Arc<Group>> = Class::new(c"Belay::Group");

impl Wrapped for Arc<Group> {}

pub fn wrap(group: Arc<Group>) -> VALUE {
    CLASS.wrap(group)
}

fn get(this: VALUE) -> Result<Arc<Group>> {
    CLASS.get(&this).cloned()
}

pub fn init(belay: RModule) -> std::result::Result<(), magnus::Error> {
    macro_rules! collective {
        ($name:literal, $signature:literal, $decode:expr) => {{
            static SIGNATURE: LazyLock<Signature> = LazyLock::new(|| Signature::parse($signature));
            ($name, method!(|this, arguments| call(this, $name, &SIGNATURE, arguments, $decode)))
        }};
    }
    let class = CLASS.define(belay)?;
    let methods = [
        ("rank", method!(0, |this, []| Ok(ruby::integer(get(this)?.rank)))),
        ("size", method!(0, |this, []| Ok(ruby::integer(get(this)?.size)))),
        ("barrier", method!(barrier)),
        collective!("broadcast", "array, root:, out:", |it| Ok(Collective::Broadcast {
            root: it.or("root", 0, decode::count)?
        })),
        collective!("all_reduce", "array, op:, out:", all_reduce),
        collective!("all_gather", "array, out:", |_| Ok(Collective::AllGather)),
        collective!("all_to_all", "array, out:", |_| Ok(Collective::AllToAll)),
        collective!("all_to_allv", "array, send_counts!, recv_counts!, out:", all_to_allv),
    ];
    methods.into_iter().for_each(|(name, method)| ruby::define(class, name, method));
    Ok(())
}

fn all_reduce(arguments: &Bound) -> Result<Collective> {
    let choose = |value, what: &str| decode::choice(value, what, &REDUCTIONS.map(|reduction| (reduction.0, reduction)));
    let (name, op) = arguments.or("op", REDUCTIONS[0], choose)?;
    Ok(Collective::AllReduce(name, op))
}

fn all_to_allv(arguments: &Bound) -> Result<Collective> {
    let counts = |value, what: &str| match List::of(value) {
        Some(_) => decode::list(value, what, decode::count),
        None => bail!(Type, "{what} must be an Array of Integers, not {}", ruby::describe(value)),
    };
    let (send_counts, receive_counts) =
        (arguments.required("send_counts", counts)?, arguments.required("recv_counts", counts)?);
    Ok(Collective::AllToAllV { send_counts, receive_counts })
}

fn barrier(this: VALUE, arguments: &[VALUE]) -> Result<VALUE> {
    let done = take_turn(this, "barrier", |group, is_queued| {
        ruby::exactly::<0>(arguments)?;
        Frame::run("barrier", None, |frame| {
            let done = frame.attempt(|call| group.barrier(call))?;
            *is_queued = true;
            handle::wrap(done)
        })
    })?;
    reading::wait(done, &[]).map(|_| NIL)
}

fn call(
    this: VALUE,
    name: &'static str,
    signature: &Signature,
    arguments: &[VALUE],
    decode: fn(&Bound) -> Result<Collective>,
) -> Result<VALUE> {
    take_turn(this, name, |group, is_queued| {
        let bound = signature.bind(name, None, arguments)?;
        Frame::run(name, Some(&|text| bound.describe_keywords(text)), |frame| {
            queue(frame, group, &bound, &decode(&bound)?, is_queued)
        })
    })
}

/// A call that raises still takes its turn, so that the peers raise too and all stay in step. One that a full queue
/// turns away, or that is interrupted, does not, since it may be made again.
fn take_turn(this: VALUE, name: &'static str, body: impl FnOnce(&Group, &mut bool) -> Result<VALUE>) -> Result<VALUE> {
    let (group, mut is_queued) = (get(this)?, false);
    let outcome = body(&group, &mut is_queued);
    if let Err(Raise::Belay(error)) = &outcome
        && !is_queued
        && error.kind() != ErrorKind::Backlog
        && !group.is_inherited()
    {
        Frame::new(name, NIL).attempt(|call| group.refuse(call, Error::clone(error)))?;
    }
    outcome
}

fn queue(frame: &Frame, group: &Group, bound: &Bound, collective: &Collective, is_queued: &mut bool) -> Result<VALUE> {
    let (operand, out) = (operand::read(frame, bound.first())?, bound.get("out").unwrap_or(NIL));
    let destination = (out != NIL).then(|| handle::get_writable(&out)).transpose()?;
    destination.map(|_| frame.retain(out)).transpose()?;
    let input = operand::to_array(frame, operand)?;
    let result = frame.attempt(|call| group.run(call, collective, &input, destination))?;
    *is_queued = true;
    let Some(destination) = destination else { return handle::wrap(result) };
    if !result.is_same_view(destination) {
        // An attempt of its own, so that a shortage of memory cannot repeat the collective.
        frame.attempt(|call| {
            call.admit();
            destination.receive(call, result.clone())
        })?;
    }
    Ok(out)
}
