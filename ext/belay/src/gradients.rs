//! The arrays whose gradients are wanted, and backward passes.

use std::sync::Arc;

use belay_core::{Number, bail};
use belay_tensor::Operand;
use belay_tensor::autograd::{Backward, Target};
use belay_tensor::ops::create;
use magnus::{RClass, RModule};

use crate::frame::Frame;
use crate::ruby::{self, List, NIL, Result, VALUE};
use crate::{decode, fiber, gc, handle, operand, out_of_memory, settings};

const STEPS_BETWEEN_INTERRUPTS: usize = 256;
const ZERO: Operand = Operand::Number(Number::Int(0));

pub fn init(belay: RModule, native: RModule, class: RClass) {
    ruby::define_singleton(belay, "recording?", method!(0, |_, []| Ok(ruby::boolean(fiber::is_recording()))));
    let private = [
        ("recording_mode", method!(0, |_, []| Ok(fiber::recording_mode()))),
        ("recording_mode=", method!(1, |_, [mode]| fiber::set_recording_mode(mode))),
        ("attach_grad", method!(3, |_, [array, buffer, mode]| attach(array, buffer, mode))),
        ("absent_gradient?", method!(1, |_, [it]| Ok(ruby::boolean(handle::get(&it)?.is_absent_gradient())))),
        ("backward", method!(3, |_, [heads, seeds, retain]| backward(heads, seeds, retain))),
    ];
    private.into_iter().for_each(|(name, method)| ruby::define_singleton(native, name, method));
    let methods = [
        ("grad", method!(0, |this, []| gradient_handle(this))),
        ("zero_grad!", method!(0, |this, []| zero_gradient(this))),
        ("detach", method!(0, |this, []| handle::wrap_derived(handle::get(&this)?.detached(), this))),
    ];
    methods.into_iter().for_each(|(name, method)| ruby::define(class, name, method));
}

pub fn target_of(this: VALUE) -> Option<Arc<Target>> {
    handle::leaf_in(&this)?.target()
}

fn gradient_handle(this: VALUE) -> Result<VALUE> {
    let target = target_of(this).inspect(Target::note_exposed);
    target.map_or(Ok(NIL), |target| handle::wrap_derived(target.gradient.as_gradient(), this))
}

/// With no mode there is no gradient. With no buffer it goes to zeros, in the array that it went to before if any.
fn attach(this: VALUE, buffer: VALUE, mode: VALUE) -> Result<VALUE> {
    Frame::run("attach_grad", None, |frame| {
        let modes = [("write", false), ("add", true)];
        let adds = (mode != NIL).then(|| decode::choice(mode, "mode", &modes)).transpose()?;
        frame.retain(this)?;
        let leaf = handle::leaf_in(&this).cloned().map_or_else(|| Result::Ok(handle::get(&this)?.to_leaf()?), Ok)?;
        let gradient = || match target_of(this) {
            _ if buffer != NIL => handle::get_writable(&buffer).cloned(),
            Some(target) => zero(frame, &target).map(|()| target.gradient.clone()),
            None => frame.attempt(|call| create::full(call, leaf.shape(), &ZERO, Some(leaf.dtype()))),
        };
        let target = adds.map(|adds| gradient().map(|gradient| (gradient, adds))).transpose()?;
        // Another thread may have made the handle a leaf while this one waited for room.
        handle::leaf_in(&this).unwrap_or(&leaf).set_target(target)?;
        handle::become_leaf(&this, leaf);
        target_of(this).inspect(if buffer == NIL { Target::note_zeroed } else { Target::note_exposed });
        Ok(this)
    })
}

fn zero(frame: &Frame, target: &Arc<Target>) -> Result<()> {
    frame.attempt(|call| target.zero(call))
}

fn zero_gradient(this: VALUE) -> Result<VALUE> {
    let Some(target) = target_of(this) else { bail!(Gradient, "this array has no gradient; call attach_grad first") };
    Frame::run("zero_grad!", None, |frame| frame.retain(this).and_then(|()| zero(frame, &target)).map(|()| this))
}

/// A seed of nil is ones.
fn backward(heads: VALUE, seeds: VALUE, retain: VALUE) -> Result<VALUE> {
    let Some((heads, seeds)) = List::of(heads).zip(List::of(seeds)).filter(|(a, b)| a.len() == b.len()) else {
        bail!(Argument, "backward needs as many seeds as arrays")
    };
    let retains = decode::flag(retain, "retain")?;
    Frame::run("backward", None, |frame| {
        out_of_memory::check_room(heads.len(), operand::BYTES_IN_A_LIST)?;
        let seeded = heads.iter().zip(seeds.iter()).map(|(head, seed)| {
            let array = handle::get(&head)?.clone();
            frame.place(array.device());
            frame.retain(head)?;
            Ok((array, if seed == NIL { Operand::Number(Number::Int(1)) } else { operand::read(frame, seed)? }))
        });
        let mut pass = Backward::new(seeded.collect::<Result<_>>()?, retains)?;
        for steps in 0_usize.. {
            let has_more = frame.attempt(|call| {
                // A pass that may not wait for room is let in whole or not at all.
                if steps > 0 && !settings::waits_for_room() {
                    call.admit();
                }
                pass.step(call)
            })?;
            if !has_more {
                break;
            }
            if (steps + 1).is_multiple_of(STEPS_BETWEEN_INTERRUPTS) {
                ruby::check_interrupts()?;
                gc::collect_if_due()?;
            }
        }
        Ok(NIL)
    })
}
