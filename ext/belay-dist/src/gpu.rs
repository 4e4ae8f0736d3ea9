//! Collectives on a GPU's memory: pushed by CUDA IPC on one host, and through pinned staging under MPI.
//!
//! A rank sees its own copies end before it tells its peers, so no event is shared between processes. Every step that
//! calls the driver is followed by an agreement.

use std::ops::Range;

use belay_core::{DType, Device, Layout, Progress, Result, StreamKind};
use belay_cpu::memory::Block;
use belay_cuda::{Gpu, Run, Transfer, View, ops};
use belay_engine::Memory;
use belay_peers::{Plan, pause};

use crate::member::{Exchange, Member, Place};
use crate::{host, memory};
use belay_tensor::Array;

pub async fn run(member: &mut Member, exchange: &Exchange) -> Result<()> {
    let device = exchange.output.device();
    let Device::Cuda(ordinal) = device else { unreachable!("the host's collectives go another way") };
    let (gpu, [input, output]) = match prepare(exchange, ordinal).await {
        Ok(prepared) => prepared,
        Err(cause) => return Err(member.link.refuse(cause).await),
    };
    let mut step = Step { member, exchange, gpu, device };
    if !step.member.link.is_local() {
        return step.stage(&input, &output).await;
    }
    let Some(op) = exchange.plan.reduction else {
        return step.push(&exchange.plan, &input, Ok(output), Place::of(&exchange.output)).await;
    };
    let (rank, size) = (step.member.link.rank, step.member.link.size);
    let ([inward, outward], own) = (exchange.plan.halves(rank), exchange.plan.routes[rank].send.clone());
    let shares = finish(gpu, StreamKind::Compute, |run| {
        Ok(bytes_of(run.scratch_buffer(size * own.len())?, 0, size * own.len()))
    })
    .await;
    step.push(&inward, &input, shares.clone(), None).await?;
    let (shares, expr) = (shares?, exchange.expression(op));
    let typed = |view: View| View {
        layout: exchange.layout_of(view.layout.offset..view.layout.offset + own.len()),
        dtype: exchange.plan.dtype,
        buffer: view.buffer,
    };
    let combine = |run: &mut Run| {
        let (share, result) = (|at: usize| part(&shares, &inward.routes[at].receive), part(&output, &own));
        Transfer::within(run, &share(0), &result)?;
        let result = typed(result);
        (1..size).try_for_each(|at| ops::map(run, &expr, &[result.clone(), typed(share(at))], &result))
    };
    let combined = finish(gpu, StreamKind::Compute, combine).await;
    step.push(&outward, &output, combined.map(|()| output.clone()), Place::of(&exchange.output)).await
}

/// The bytes of the input and the output.
async fn prepare(exchange: &Exchange, ordinal: u8) -> Result<(&'static Gpu, [View; 2])> {
    let gpu = exchange.check_input().and_then(|()| belay_cuda::opened(ordinal))?;
    let view = |array: &Array, run: &Run| {
        let offset = if array.size() == 0 { 0 } else { array.layout().offset * array.dtype().size() };
        array.storage().buffer(run).map(|buffer| bytes_of(buffer, offset, array.nbytes()))
    };
    finish(gpu, StreamKind::Upload, |run| Ok((gpu, [view(&exchange.input, run)?, view(&exchange.output, run)?]))).await
}

fn bytes_of(buffer: std::sync::Arc<belay_cuda::Buffer>, offset: usize, bytes: usize) -> View {
    View { buffer, dtype: DType::U8, layout: Layout { offset, ..Layout::contiguous(&[bytes]) } }
}

fn part(view: &View, range: &Range<usize>) -> View {
    assert!(range.end <= view.layout.size());
    bytes_of(view.buffer.clone(), view.layout.offset + range.start, range.len())
}

/// Calls `enqueue` until it is done, and waits for the GPU. Even after an error, the GPU is no longer at work on it.
async fn drive(
    gpu: &'static Gpu,
    channel: StreamKind,
    mut enqueue: impl FnMut(&mut Run) -> Result<Progress>,
) -> Result<()> {
    let mut run = Run::new(gpu, channel);
    let outcome: Result<()> = async {
        while let progress @ (Progress::Again | Progress::Later | Progress::Last) = run.issue(&mut enqueue)? {
            pause(progress == Progress::Again).await;
        }
        while !run.is_done()? {
            pause(false).await;
        }
        Ok(())
    }
    .await;
    outcome.inspect_err(|_| run.abandon())
}

/// As [`drive`], for work that is enqueued in one go. It starts again if memory runs short.
async fn finish<T>(
    gpu: &'static Gpu,
    channel: StreamKind,
    mut enqueue: impl FnMut(&mut Run) -> Result<T>,
) -> Result<T> {
    let mut value = None;
    drive(gpu, channel, |run| enqueue(run).map(|made| value = Some(made)).map(|()| Progress::Done)).await?;
    Ok(value.expect("it has been enqueued"))
}

struct Step<'a> {
    member: &'a mut Member,
    exchange: &'a Exchange,
    gpu: &'static Gpu,
    device: Device,
}

impl Step<'_> {
    async fn stage(&mut self, input: &View, output: &View) -> Result<()> {
        let (gpu, sends_any) = (self.gpu, self.exchange.plan.routes.iter().any(|route| !route.send.is_empty()));
        let blocks: Result<[Block; 2]> = async {
            let blocks = [Block::scratch(input.layout.size())?, Block::scratch(output.layout.size())?];
            let (mut transfer, source) = (Transfer::default(), host::span_in(&blocks[0]));
            if sends_any {
                // SAFETY: the block has the input's size, and nobody else has it.
                drive(gpu, StreamKind::Download, |run| unsafe { transfer.download(run, input, { source }.start) })
                    .await?;
                // SAFETY: as above, and the run is done.
                unsafe { transfer.finish_download(source.start) }?;
            }
            Ok(blocks)
        }
        .await;
        let spans = blocks.as_ref().map(|blocks| blocks.each_ref().map(host::span_in)).map_err(Clone::clone);
        // SAFETY: the blocks are this future's own, and have the sizes of the input and the output.
        unsafe { host::move_bytes(self.member, self.exchange, spans, None) }.await?;
        let (blocks, mut transfer) = (blocks?, Transfer::default());
        // SAFETY: as above.
        let sent =
            drive(gpu, StreamKind::Upload, |run| unsafe { transfer.upload(run, blocks[1].as_ptr(), output) }).await;
        self.member.link.agree(sent).await
    }

    /// Each rank copies its part into every peer's destination if that is `shared`, or else into its landing.
    async fn push(
        &mut self,
        plan: &Plan,
        source: &View,
        destination: Result<View>,
        shared: Option<Place>,
    ) -> Result<()> {
        let (gpu, rank, peers) = (self.gpu, self.member.link.rank, Vec::from_iter(self.member.link.peers()));
        let own = match (&destination, &shared) {
            (Err(cause), _) => Err(cause.clone()),
            (_, Some(place)) => Ok(place.clone()),
            (Ok(destination), None) => self.landing(destination.layout.size()).await,
        };
        let places = self.member.propose(plan, own.clone().map(Some), self.device).await?.unwrap_or_default();
        let (own, destination) = (own?, destination?);
        self.exchange.begin_writing();
        let view_at = |place: &Place, offset: usize, bytes: usize, run: &Run| {
            place.storage.buffer(run).map(|buffer| bytes_of(buffer, place.offset + offset, bytes))
        };
        let send = |run: &mut Run| {
            for &peer in &peers {
                let (range, place) = (&plan.routes[peer].send, places[peer].as_ref().expect("every rank has a place"));
                Transfer::within(run, &part(source, range), &view_at(place, 0, range.len(), run)?)?;
            }
            Transfer::within(
                run,
                &part(source, &plan.routes[rank].send),
                &part(&destination, &plan.routes[rank].receive),
            )
        };
        let sent = finish(gpu, StreamKind::Upload, send).await;
        self.member.link.agree(sent).await?;
        let collect = |run: &mut Run| {
            let mut landed = peers.iter().filter(|_| shared.is_none()).map(|&peer| &plan.routes[peer].receive);
            landed.try_for_each(|range| {
                Transfer::within(run, &view_at(&own, range.start, range.len(), run)?, &part(&destination, range))
            })
        };
        let collected = finish(gpu, StreamKind::Upload, collect).await;
        self.member.link.agree(collected).await
    }

    /// It only ever grows, so that the peers seldom map a new one.
    async fn landing(&mut self, bytes: usize) -> Result<Place> {
        const LEAST_BYTES: usize = 2 << 20;
        let (device, bytes) = (self.device, bytes.max(1).next_multiple_of(LEAST_BYTES));
        let storage = match self.member.landing.take().filter(|it| it.device() == device && it.bytes() >= bytes) {
            Some(storage) => storage,
            None => finish(self.gpu, StreamKind::Upload, |_| memory::create(DType::U8, bytes, device)).await?,
        };
        Ok(Place { storage: self.member.landing.insert(storage).clone(), offset: 0 })
    }
}
