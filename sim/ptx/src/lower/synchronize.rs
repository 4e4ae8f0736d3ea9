//! Barriers, fences and operations across a warp.

use super::form::Form;
use super::memory::SCOPES;
use super::{Lowering, Result};
use crate::program::{Action, Barrier, BarrierReduction, Collective, Combine, Shuffle, Vote};
use crate::types::Type;

const SHUFFLES: [(&str, Shuffle); 4] =
    [("up", Shuffle::Up), ("down", Shuffle::Down), ("bfly", Shuffle::Butterfly), ("idx", Shuffle::Index)];
const VOTES: [(&str, Vote); 4] =
    [("all", Vote::All), ("any", Vote::Any), ("uni", Vote::Uniform), ("ballot", Vote::Ballot)];
const REDUCTIONS: [(&str, BarrierReduction); 3] =
    [("popc", BarrierReduction::Count), ("and", BarrierReduction::All), ("or", BarrierReduction::Any)];

impl<'a> Lowering<'a> {
    /// Barriers for part of a block, which have a thread count, are refused.
    pub fn barrier(&mut self, form: &mut Form<'a>) -> Result<()> {
        form.take("cta");
        let aligned = form.name == "bar" || form.take("aligned");
        if form.take("red") {
            let reduction = Some(form.require(&REDUCTIONS)?);
            form.take_type()?;
            let inputs: [_; 2] = self.sources(form, Type::U32)?;
            let target = self.target(&form.operands[0])?;
            self.emit(Action::Barrier(Barrier { aligned, reduction }), &[target], &inputs);
            return Ok(());
        }
        form.require(&[("sync", ())])?;
        let [operand] = form.exactly()?;
        let input = self.source(operand, Type::U32)?;
        let action = if form.take("warp") {
            Action::Collective(Collective::Synchronize)
        } else {
            Action::Barrier(Barrier { aligned, reduction: None })
        };
        self.emit(action, &[], &[input]);
        Ok(())
    }

    pub fn fence(&mut self, form: &mut Form<'a>) -> Result<()> {
        form.take_any(&["sc", "acq_rel", "acquire", "release", "gl"]);
        form.take_any(&SCOPES);
        form.expect_operands(0)?;
        self.emit(Action::Fence, &[], &[]);
        Ok(())
    }

    pub fn warp_operation(&mut self, form: &mut Form<'a>) -> Result<()> {
        let ty = form.take_type()?;
        let targets = self.target_pair(form.operand(0)?)?;
        let (collective, sources) = match form.name {
            _ if !ty.is_integer() => return Err("expected an integer type".into()),
            "shfl" => (Collective::Shuffle(form.require(&SHUFFLES)?), 3),
            "vote" => (Collective::Vote(form.require(&VOTES)?), 1),
            "redux" => (Collective::Reduce(form.require(&Combine::NAMES)?, ty.integer()), 1),
            "match" => {
                let modes = [("any", Collective::MatchAny(ty.integer())), ("all", Collective::MatchAll(ty.integer()))];
                (form.require(&modes)?, 1)
            }
            _ => {
                form.expect_operands(1)?;
                self.emit(Action::ActiveMask, &targets, &[]);
                return Ok(());
            }
        };
        form.require(&[("sync", ())])?;
        form.expect_operands(sources + 2)?;
        let mut inputs = vec![self.source(&form.operands[sources + 1], Type::U32)?];
        for operand in &form.operands[1..=sources] {
            inputs.push(self.source(operand, ty)?);
        }
        self.emit(Action::Collective(collective), &targets, &inputs);
        Ok(())
    }
}
