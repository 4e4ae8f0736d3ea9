//! The arrays whose gradients are wanted, and backward passes.

use std::sync::Arc;

use belay_core::{Number, bail};
use belay_tensor::Operand;
use belay_tensor::grad::{Backward, Target};
use belay_tensor::ops::create;
use belay_tensor::tracer::{Event, Tracer};
use magnus::{RClass, RModule};

use crate::frame::Frame;
use crate::ruby::{self, Result, Value};
use crate::{decode, fiber, handle, operand, out_of_memory, tracing};

const ZERO: Operand = Operand::Number(Number::Int(0));

pub fn init(belay: RModule, native: RModule, class: RClass) {
    ruby::define_singleton(belay, &[("recording?", method!(0, |this, []| Ok(fiber::is_recording(this.gvl()))))]);
    let private = [
        ("recording_mode", method!(0, |this, []| Ok(fiber::recording_mode(this.gvl())))),
        ("recording_mode=", method!(1, |_, [mode]| fiber::set_recording_mode(mode))),
        ("attach_grad", method!(3, |_, arguments| attach(arguments))),
        ("absent_gradient?", method!(1, |_, [it]| is_absent_gradient(it))),
        ("backward", method!(3, |_, arguments| fiber::without_timeout(|| backward(arguments)))),
    ];
    ruby::define_singleton(native, &private);
    let methods = [
        ("grad", method!(0, |this, []| gradient_handle(this))),
        ("zero_grad!", method!(0, |this, []| zero_gradient(this))),
        ("detach", method!(0, |this, []| handle::wrap_derived(handle::get(&this)?.detached(), this))),
    ];
    ruby::define(class, &methods);
}

pub fn target_of(this: Value) -> Option<Arc<Target>> {
    handle::leaf_in(&this)?.target()
}

/// The optimizers that ask this keep their counts in Ruby, where no replay would advance them.
fn is_absent_gradient(gradient: Value) -> Result<bool> {
    tracing::with(gradient.gvl(), Tracer::spoil);
    Ok(handle::get(&gradient)?.is_absent_gradient())
}

fn gradient_handle(this: Value) -> Result<Value> {
    let target = target_of(this).inspect(Target::note_exposed);
    tracing::with(this.gvl(), |tracer| target.clone().map(|target| tracer.note(Event::Exposed(target))));
    target.map_or(Ok(this.gvl().nil()), |target| handle::wrap_derived(target.gradient.as_gradient(), this))
}

/// With no mode there is no gradient. With no buffer it goes to zeros, in the array that it went to before if any.
fn attach([this, buffer, mode]: [Value; 3]) -> Result<Value> {
    Frame::run_on("attach_grad", this, |frame, array| {
        let modes = [("write", false), ("add", true)];
        let adds = mode.unless_nil().map(|mode| decode::choice(mode, "mode", &modes)).transpose()?;
        let leaf = handle::leaf_in(&this).cloned().map_or_else(|| array.to_leaf(), Ok)?;
        let had_target = target_of(this).is_some();
        let gradient = || match target_of(this) {
            _ if !buffer.is_nil() => handle::get_writable(&buffer).cloned(),
            Some(target) => frame.attempt(|call| target.zero(call)).map(|()| target.gradient.clone()),
            None => fiber::making_in(leaf.storage().made_in(), || {
                frame.attempt(|call| create::full(call, leaf.shape(), &ZERO, Some(leaf.dtype())))
            }),
        };
        let target = adds.map(|adds| gradient().map(|gradient| (gradient, adds))).transpose()?;
        // Another thread may have made the handle a leaf while this one waited for memory.
        handle::leaf_in(&this).unwrap_or(&leaf).set_target(target)?;
        handle::become_leaf(&this, leaf);
        target_of(this).inspect(if buffer.is_nil() { Target::note_zeroed } else { Target::note_exposed });
        tracing::with(this.gvl(), |tracer| {
            // A replay could not give one of the program's arrays a new gradient.
            if tracer.is_captured(array) && !(had_target && buffer.is_nil()) {
                tracer.spoil();
            }
            target_of(this).map(|target| tracer.note(Event::Zeroed(target)))
        });
        Ok(this)
    })
}

fn zero_gradient(this: Value) -> Result<Value> {
    let Some(target) = target_of(this) else { bail!(Gradient, "this array has no gradient; call attach_grad first") };
    Frame::run_on("zero_grad!", this, |frame, _| frame.attempt(|call| target.zero(call)).map(|()| this))
}

/// A seed of nil is ones.
fn backward([heads, seeds, retain]: [Value; 3]) -> Result<Value> {
    let Some((heads, seeds)) = heads.as_list().zip(seeds.as_list()).filter(|(a, b)| a.len() == b.len()) else {
        bail!(Argument, "backward needs as many seeds as arrays")
    };
    let retains = decode::flag(retain, "retain")?;
    Frame::empty(retain.gvl(), "backward").run(|frame| {
        out_of_memory::check_list(heads.len(), operand::BYTES_IN_A_LIST)?;
        let seeded = heads.iter().zip(seeds.iter()).map(|(head, seed)| {
            let array = handle::get(&head)?.clone();
            frame.place(array.device());
            frame.retain(head)?;
            if seed.is_nil() && array.dtype().is_complex() {
                bail!(
                    Gradient,
                    "backward needs a real loss or a seed, and this is {}; take real or abs first",
                    array.dtype()
                );
            }
            Ok((array, if seed.is_nil() { Operand::Number(Number::Int(1)) } else { operand::read(frame, seed)? }))
        });
        let mut pass = Backward::new(seeded.collect::<Result<_>>()?, retains)?;
        frame.attempt_steps(|call| pass.step(call))?;
        Ok(frame.gvl().nil())
    })
}
