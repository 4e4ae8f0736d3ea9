//! How all ranks come to the same decision on a step, before any of them moves on.
//!
//! Each sends every other a message. All then hold the same facts, so a failure leaves them in step for the next call.

use belay_core::{Error, ErrorKind, Result, bail, error};
use belay_files::handle::Base;

use crate::link::Link;
use crate::message::Message;
use crate::plan::Plan;

const READY: u32 = 0;
const FAILED: u32 = 1;
const LEAVING: u32 = 2;

/// Where a rank wants its peers to push.
#[derive(Clone, Copy)]
pub struct Target {
    pub base: Base,
    /// In bytes.
    pub offset: usize,
}

/// Compares the rows that each rank will send to this one with those that it expects.
fn check_counts(rank: usize, messages: &[Message], expected: &[usize]) -> Result<()> {
    for (peer, (&Message { rows, .. }, &expected)) in messages.iter().zip(expected).enumerate() {
        if rows != expected as u64 {
            bail!(Group, "the counts disagree: rank {peer} sends {rows} rows to rank {rank}, which expects {expected}");
        }
    }
    Ok(())
}

impl Link {
    /// Returns each rank's message for this one, unless one of them has failed or is leaving.
    async fn vote(&mut self, sent: Vec<Message>) -> Result<Vec<Message>> {
        let received = self.exchange_messages(sent).await?;
        if let Some(rank) = received.iter().position(|message| message.kind == LEAVING) {
            return Err(self.poison(error!(Group, "rank {rank} has ended")));
        }
        match received.iter().find(|message| message.kind != READY) {
            Some(message) => Err(Error::new(ErrorKind::Group, message.text_lossy())),
            None => Ok(received),
        }
    }

    /// Tells every peer of this rank's failure. Returns the error that they all raise.
    pub async fn refuse(&mut self, cause: Error) -> Error {
        let cause = match cause.kind() {
            ErrorKind::Group => cause.to_string(),
            ErrorKind::System(number) => {
                format!("rank {} failed: {cause}: {}", self.rank, std::io::Error::from_raw_os_error(number))
            }
            _ => format!("rank {} failed: {cause}", self.rank),
        };
        self.vote(vec![Message::new(FAILED, &cause); self.size]).await.err().expect("this rank's own message fails it")
    }

    /// Succeeds only if the step succeeded on every rank.
    pub async fn agree<T>(&mut self, outcome: Result<T>) -> Result<T> {
        match outcome {
            Ok(value) => self.vote(vec![Message::new(READY, ""); self.size]).await.map(|_| value),
            Err(cause) => Err(self.refuse(cause).await),
        }
    }

    /// Fails the call that each peer is in or makes next, and all after it.
    pub async fn leave(&mut self) {
        let _ = self.vote(vec![Message::new(LEAVING, ""); self.size]).await;
    }

    /// Agrees on a call, and has `map` reach the part of each peer's target that this rank is to write.
    ///
    /// Returns those by rank, or `None` if no rank has a target.
    pub async fn propose<T>(
        &mut self,
        plan: &Plan,
        target: Option<Target>,
        mut map: impl FnMut(Target) -> Result<T>,
    ) -> Result<Option<Vec<Option<T>>>> {
        let mut messages = vec![Message::new(READY, &plan.description); self.size];
        for (peer, (message, route)) in messages.iter_mut().zip(&plan.routes).enumerate() {
            message.rows = plan.counts.as_ref().map_or(0, |[sent, _]| sent[peer] as u64);
            if let Some(Target { base, offset }) = target {
                (message.has_target, message.base, message.offset) = (1, base, (offset + route.receive.start) as u64);
            }
        }
        let messages = self.vote(messages).await?;
        if let Some(rank) = messages.iter().position(|message| message.text() != messages[0].text()) {
            let (first, other) = (messages[0].text_lossy(), messages[rank].text_lossy());
            bail!(Group, "rank 0 called {first}, but rank {rank} called {other}");
        }
        if let Some([_, expected]) = &plan.counts {
            self.agree(check_counts(self.rank, &messages, expected)).await?;
        }
        if messages.iter().all(|message| message.has_target == 0) {
            return Ok(None);
        }
        let mapped = messages.iter().enumerate().map(|(rank, message)| {
            let target = Target { base: message.base, offset: message.offset as usize };
            (message.has_target != 0 && rank != self.rank).then(|| map(target)).transpose()
        });
        let mapped = mapped.collect();
        self.agree(mapped).await.map(Some)
    }
}
