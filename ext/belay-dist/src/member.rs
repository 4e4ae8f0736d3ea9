//! What a rank keeps from one collective to the next, and the set-up that all of them share.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use belay_core::{Device, Error, Expr, Layout, Op, Result, bail};
use belay_engine::Memory;
use belay_peers::{Link, Plan, Segment, Target};

use crate::memory::Shared;
use crate::{gpu, host, memory};
use belay_tensor::Array;
use belay_tensor::storage::{Ownership, Storage};

const MAPPINGS_PER_PEER: usize = 8;

pub enum Request {
    Run(Box<Exchange>),
    Refuse(Error),
    Leave,
}

/// Both arrays are contiguous and on one device, have the plan's dtype, and share no element.
pub struct Exchange {
    pub plan: Plan,
    pub input: Array,
    pub output: Array,
    pub is_writing: Arc<AtomicBool>,
}

impl Exchange {
    pub fn new(plan: Plan, input: Array, output: Array) -> Self {
        Self { plan, input, output, is_writing: Arc::default() }
    }

    /// For when the ranks have agreed. After an error before that, the output is as it was.
    pub fn begin_writing(&self) {
        self.is_writing.store(true, Relaxed);
    }

    pub fn check_input(&self) -> Result<()> {
        self.input.failure().map_or(Ok(()), |failure| failure.see())
    }

    /// Of two inputs.
    pub fn expression(&self, op: Op) -> Expr {
        let mut expr = Expr::default();
        let operands = [0, 1].map(|index| expr.input(index, self.plan.dtype));
        if self.plan.dtype.is_complex() {
            // The plan allows only a sum.
            let parts = [0, 1].map(|which| {
                let parts = operands.map(|operand| expr.part(operand, which));
                expr.apply(op, &parts)
            });
            expr.complex(parts);
        } else {
            expr.apply(op, &operands);
        }
        expr
    }

    /// Where `bytes` of the plan's dtype lie in a storage.
    pub fn layout_of(&self, bytes: std::ops::Range<usize>) -> Layout {
        let size = self.plan.dtype.size();
        Layout { offset: bytes.start / size, ..Layout::contiguous(&[bytes.len() / size]) }
    }
}

/// A place in shared memory, in bytes.
#[derive(Clone)]
pub struct Place {
    pub storage: Arc<Storage>,
    pub offset: usize,
}

impl Place {
    /// That of a contiguous array's first element, if peers can push there.
    pub fn of(array: &Array) -> Option<Self> {
        let offset = if array.size() == 0 { 0 } else { array.layout().offset * array.dtype().size() };
        (array.storage().ownership == Ownership::Shared).then(|| Self { storage: array.storage().clone(), offset })
    }
}

pub struct Member {
    pub link: Link,
    /// The peers' memory that has been pushed to, the most recent last.
    mappings: VecDeque<Arc<Storage>>,
    /// On a GPU, what the peers push to when the output is not shared.
    pub landing: Option<Arc<Storage>>,
}

impl Member {
    pub fn new(link: Link) -> Self {
        Self { link, mappings: VecDeque::new(), landing: None }
    }

    pub async fn serve(&mut self, request: Request) -> Result<()> {
        self.mappings.retain(|storage| !Shared::of(storage).segment.is_withdrawn());
        let outcome = match request {
            Request::Run(exchange) if exchange.output.device().is_cpu() => host::run(self, &exchange).await,
            Request::Run(exchange) => gpu::run(self, &exchange).await,
            Request::Refuse(cause) => Ok(_ = self.link.refuse(cause).await),
            Request::Leave => Ok(_ = self.link.leave().await),
        };
        if outcome.is_err() {
            (self.mappings, self.landing) = Default::default();
        }
        outcome
    }

    /// Agrees on a call, for which this rank is ready unless `own` is an error, and has its peers push to `own` if
    /// that is a place. Returns where each peer wants this rank to push, or `None` if no rank has a place.
    pub async fn propose(
        &mut self,
        plan: &Plan,
        own: Result<Option<Place>>,
        device: Device,
    ) -> Result<Option<Vec<Option<Place>>>> {
        let Self { link, mappings, .. } = self;
        let target = match own {
            Ok(own) => {
                own.map(|Place { storage, offset }| Target { base: Shared::of(&storage).segment.base(), offset })
            }
            Err(cause) => return Err(link.refuse(cause).await),
        };
        let most = MAPPINGS_PER_PEER * link.size;
        let map = |Target { base, offset }| {
            let open = || memory::open(Arc::new(Segment::open(&base)?), device);
            let storage = memory::find(&base, Some(device)).map_or_else(open, Ok);
            let storage = storage.map_err(|cause| belay_files::about("cannot import a peer's output", cause))?;
            if offset > storage.bytes() {
                bail!(Format, "a peer's output lies outside its segment");
            }
            mappings.retain(|other| !Arc::ptr_eq(other, &storage));
            mappings.drain(..mappings.len().saturating_sub(most));
            mappings.push_back(storage.clone());
            Ok(Place { storage, offset })
        };
        link.propose(plan, target, map).await
    }
}
