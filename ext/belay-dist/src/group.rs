//! A group's calls. Each is one task, which writes the group's turn and so keeps its place among the others.

use std::sync::{Arc, Weak};

use belay_core::{DType, Device, Error, Result, bail, error};
use belay_engine::{self as engine, Memory};
use belay_peers::{Collective, Link};
use parking_lot::Mutex;

use crate::member::{Exchange, Member, Request};
use crate::memory;
use belay_tensor::dispatch::{CollectiveOp, apply_collective, prepare};
use belay_tensor::storage::Storage;
use belay_tensor::{Array, Call};

static TURNS: Mutex<Vec<Weak<Storage>>> = Mutex::new(Vec::new());

pub(crate) fn turns() -> Vec<Arc<Storage>> {
    TURNS.lock().iter().filter_map(Weak::upgrade).collect()
}

pub struct Group {
    pub rank: usize,
    pub size: usize,
    is_local: bool,
    process: u32,
    turn: Array,
    /// The task whose turn it is takes it from here.
    member: Arc<Mutex<Option<Member>>>,
}

/// Orders the uses of an array that has just been imported after the calls that were queued without it.
pub fn follow_groups(call: &Call, array: &Array) -> Result<()> {
    let busy = turns().into_iter().filter(|turn| !turn.resource().is_idle());
    let fenced: Vec<_> = busy.chain([array.storage().clone()]).map(Array::whole).collect();
    if fenced.len() == 1 {
        return Ok(());
    }
    call.admit();
    let op =
        CollectiveOp { future: Box::pin(async { Ok(()) }), suits_any_thread: true, fenced, is_writing: Arc::default() };
    apply_collective(call, op, None, &nothing()?)
}

fn nothing() -> Result<Array> {
    Array::unwritten(&[0], DType::U8, Device::Cpu)
}

impl Group {
    pub fn new(_: &Call, link: Link) -> Result<Self> {
        engine::open_collectives()?;
        let (turn, mut turns) = (nothing()?, TURNS.lock());
        turns.retain(|other| other.strong_count() > 0);
        turns.push(Arc::downgrade(turn.storage()));
        let (rank, size, is_local, process) = (link.rank, link.size, link.is_local(), std::process::id());
        Ok(Self { rank, size, is_local, process, turn, member: Arc::new(Some(Member::new(link)).into()) })
    }

    /// The result is in `out` if it can be received there as it is, and else in a new array that `out` can receive.
    pub fn run(&self, call: &Call, collective: &Collective, input: &Array, out: Option<&Array>) -> Result<Array> {
        let plan = collective.plan((self.rank, self.size), input.shape(), input.dtype(), input.device())?;
        if let Some(out) = out {
            out.check_receives(&plan.shape, plan.dtype)?;
            // Now, since a call that ran short of memory after its collective was queued could not be made again.
            prepare(call, &[], std::slice::from_ref(out))?;
        }
        let output = match out.filter(|out| out.is_contiguous() && out.dtype() == plan.dtype) {
            Some(out) => out.clone(),
            None => Array::unwritten(&plan.shape, plan.dtype, input.device())?,
        };
        let is_usable = input.is_contiguous() && !input.may_overlap(&output);
        let input = if is_usable { input.clone() } else { input.copy(call)? };
        self.queue(
            call,
            Some(&input),
            &output,
            Request::Run(Box::new(Exchange::new(plan, input.clone(), output.clone()))),
        )?;
        Ok(output)
    }

    /// Returns an array to wait for.
    pub fn barrier(&self, call: &Call) -> Result<Array> {
        let plan = Collective::Barrier.plan((self.rank, self.size), &[0], DType::U8, Device::Cpu)?;
        self.queue_bare(call, |output| Request::Run(Box::new(Exchange::new(plan, output.clone(), output))))
    }

    /// Takes the place of a call that has raised here, so that the peers do not wait for it.
    pub fn refuse(&self, call: &Call, cause: Error) -> Result<()> {
        self.queue_bare(call, |_| Request::Refuse(cause)).map(drop)
    }

    /// Returns an array to wait for.
    pub fn leave(&self, call: &Call) -> Result<Array> {
        self.queue_bare(call, |_| Request::Leave)
    }

    fn queue_bare(&self, call: &Call, request: impl FnOnce(Array) -> Request) -> Result<Array> {
        let output = nothing()?;
        call.admit();
        self.queue(call, None, &output, request(output.clone())).map(|()| output)
    }

    pub fn is_inherited(&self) -> bool {
        self.process != std::process::id()
    }

    fn queue(&self, call: &Call, input: Option<&Array>, output: &Array, request: Request) -> Result<()> {
        if self.is_inherited() {
            bail!(Group, "a group cannot be used in a process that was forked from one of its ranks");
        }
        let place = self.member.clone();
        let is_writing =
            if let Request::Run(exchange) = &request { exchange.is_writing.clone() } else { Arc::default() };
        let future = Box::pin(async move {
            let taken = place.lock().take();
            let mut member = taken.ok_or_else(|| error!(Group, "an earlier collective broke off halfway"))?;
            let outcome = member.serve(request).await;
            *place.lock() = Some(member);
            outcome
        });
        let fenced = memory::exposed().into_iter().map(Array::whole).chain([self.turn.clone()]).collect();
        let suits_any_thread = self.is_local && output.device().is_cpu();
        apply_collective(call, CollectiveOp { future, suits_any_thread, fenced, is_writing }, input, output)
    }
}
