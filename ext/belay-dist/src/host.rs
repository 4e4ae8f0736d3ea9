//! Collectives on the host's memory.

use std::ops::Range;

use belay_core::{Device, Op, Result, run_to_end};
use belay_cpu::View;
use belay_cpu::map::MapJob;
use belay_cpu::memory::Block;
use belay_engine::Memory;
use belay_peers::{Link, Segment, Span};

use crate::member::{Exchange, Member, Place};
use belay_tensor::Array;

/// A reduction goes in rounds of this many bytes from all ranks together: few enough to stay in cache on one host, and
/// enough to hide a network's latency.
const LOCAL_ROUND_BYTES: usize = 256 << 10;
const REMOTE_ROUND_BYTES: usize = 8 << 20;
const LEAST_PIECE_BYTES: usize = 16 << 10;

pub async fn run(member: &mut Member, exchange: &Exchange) -> Result<()> {
    let Exchange { input, output, .. } = exchange;
    let ready = exchange.check_input().and_then(|()| output.storage().allocate());
    let own = Place::of(output).filter(|_| member.link.is_local() && Segment::CAN_BE_OPENED);
    // SAFETY: the task has exclusive use of both arrays, which are allocated unless there is an error.
    unsafe { move_bytes(member, exchange, ready.map(|()| [input, output].map(span_of)), own) }.await
}

fn span_of(array: &Array) -> Span {
    Span { start: array.raw().first(), bytes: array.nbytes() }
}

pub fn span_in(block: &Block) -> Span {
    Span { start: block.as_ptr(), bytes: block.bytes() }
}

/// `own` is where the peers can reach the output, if they can.
///
/// # Safety
/// The spans stand for the exchange's input and output, and are this rank's to use until the future ends.
pub async unsafe fn move_bytes(
    member: &mut Member,
    exchange: &Exchange,
    spans: Result<[Span; 2]>,
    own: Option<Place>,
) -> Result<()> {
    let (plan, size, is_pushed_to) = (&exchange.plan, member.link.size, own.is_some());
    let round_bytes = if member.link.is_local() { LOCAL_ROUND_BYTES } else { REMOTE_ROUND_BYTES };
    let piece_bytes = (round_bytes / size).next_power_of_two().max(LEAST_PIECE_BYTES).min(plan.routes[0].send.len());
    let scratch = || plan.reduction.map(|op| Block::scratch(size * piece_bytes).map(|block| (op, block))).transpose();
    let ready = spans.and_then(|spans| Ok((spans, scratch()?)));
    let places = member.propose(plan, ready.as_ref().map(|_| own).map_err(Clone::clone), Device::Cpu).await?;
    let ([input, output], reduction) = ready?;
    exchange.begin_writing();
    let to_span = |Place { storage, offset }: &Place| {
        Span { start: storage.base(), bytes: storage.bytes() }.part(*offset..storage.bytes())
    };
    let targets = (0..size).map(|rank| places.as_ref().and_then(|places| places[rank].as_ref().map(to_span))).collect();
    let mut delivery = Delivery { link: &mut member.link, targets, is_pushed_to };
    // SAFETY: the caller's guarantee. The places stay mapped, and no peer touches its own until all agree below.
    unsafe {
        match &reduction {
            Some((op, scratch)) => reduce(&mut delivery, exchange, *op, [input, output, span_in(scratch)]).await?,
            None => {
                let sends = plan.routes.iter().map(|route| input.part(route.send.clone())).collect();
                delivery
                    .make(sends, plan.routes.iter().map(|route| output.part(route.receive.clone())).collect())
                    .await?
            }
        }
    }
    if places.is_some() { member.link.agree(Ok(())).await } else { Ok(()) }
}

/// The way into each rank's output: straight there if it is shared, or else through the link.
struct Delivery<'a> {
    link: &'a mut Link,
    /// What is left of each peer's shared output, from where this rank writes next.
    targets: Vec<Option<Span>>,
    is_pushed_to: bool,
}

impl Delivery<'_> {
    /// # Safety
    /// As for [`Link::exchange`], and the targets can be written.
    async unsafe fn make(&mut self, mut sends: Vec<Span>, mut receives: Vec<Span>) -> Result<()> {
        let rank = self.link.rank;
        // SAFETY: the caller's guarantee.
        unsafe {
            sends[rank].copy_to(receives[rank]).await;
            for peer in self.link.peers() {
                if let Some(target) = &mut self.targets[peer] {
                    let send = std::mem::replace(&mut sends[peer], Span::EMPTY);
                    send.copy_to(target.take(send.bytes)).await;
                }
            }
            if self.is_pushed_to {
                receives.fill(Span::EMPTY);
            }
            self.link.exchange(sends, receives).await
        }
    }
}

/// Each rank combines one part of all the inputs, in the order of the ranks, and delivers it to all.
///
/// # Safety
/// As for [`move_bytes`] and [`Delivery::make`]. The scratch is aligned, and has an equal piece for each rank.
async unsafe fn reduce(delivery: &mut Delivery<'_>, exchange: &Exchange, op: Op, spans: [Span; 3]) -> Result<()> {
    let ([input, output, scratch], Link { rank, size, .. }) = (spans, &*delivery.link);
    let (rank, size, routes, expr) = (*rank, *size, &exchange.plan.routes, exchange.expression(op));
    let piece_bytes = scratch.bytes / size;
    let view =
        |span: Span| View { base: span.start, dtype: exchange.plan.dtype, layout: exchange.layout_of(0..span.bytes) };
    for done in (0..routes[0].send.len()).step_by(piece_bytes.max(1)) {
        let piece =
            |part: &Range<usize>| (part.start + done).min(part.end)..(part.start + done + piece_bytes).min(part.end);
        let pieces_of = |span: Span| routes.iter().map(|route| span.part(piece(&route.send))).collect::<Vec<_>>();
        let (sends, results) = (pieces_of(input), pieces_of(output));
        let result = results[rank];
        let mut shares: Vec<_> =
            (0..size).map(|at| scratch.part(at * piece_bytes..at * piece_bytes + result.bytes)).collect();
        shares[rank] = sends[rank];
        // SAFETY: the caller's guarantee. The views are aligned and of one length, and an input is the output or apart.
        unsafe {
            delivery.link.exchange(sends, shares.clone()).await?;
            let mut total = shares[0];
            for &share in &shares[1..] {
                run_to_end(&mut MapJob::new(&expr, &[view(total), view(share)], view(result)))?;
                total = result;
            }
            delivery.make(vec![total; size], results).await?;
        }
    }
    Ok(())
}
