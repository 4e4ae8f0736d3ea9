//! One rank's connection to the others, over either transport.

use std::mem::ManuallyDrop;

use belay_core::{Error, Result};

use crate::board::Endpoint;
use crate::message::Message;
use crate::mpi::Library;
use crate::span::Span;

pub(crate) enum Transport {
    Shared(Endpoint),
    Mpi(&'static Library),
}

pub struct Link {
    pub rank: usize,
    pub size: usize,
    transport: Transport,
    /// Why the ranks are out of step for good.
    failure: Option<Error>,
}

impl Link {
    pub(crate) fn new(rank: usize, size: usize, transport: Transport) -> Self {
        Self { rank, size, transport, failure: None }
    }

    /// Whether the peers can map this rank's segments.
    pub fn is_local(&self) -> bool {
        matches!(self.transport, Transport::Shared(_))
    }

    pub fn peers(&self) -> impl Iterator<Item = usize> + use<> {
        let Self { rank, size, .. } = *self;
        (1..size).map(move |step| (rank + step) % size)
    }

    /// Sends a span to each peer and fills one from each, by rank. Both ends must give the same length.
    ///
    /// # Safety
    /// The sends can be read and the receives written until the future ends, and it is not dropped before that, except
    /// in a forked child.
    pub async unsafe fn exchange(&mut self, mut sends: Vec<Span>, mut receives: Vec<Span>) -> Result<()> {
        if let Some(error) = &self.failure {
            return Err(error.clone());
        }
        (sends[self.rank], receives[self.rank]) = (Span::EMPTY, Span::EMPTY);
        // SAFETY: the caller guarantees what both transports require.
        let outcome = unsafe {
            match &mut self.transport {
                Transport::Shared(endpoint) => endpoint.exchange(&mut sends, &mut receives).await,
                Transport::Mpi(mpi) => mpi.exchange(&mut sends, &mut receives).await,
            }
        };
        outcome.map_err(|error| self.poison(error))
    }

    /// Sends a message to each peer, and returns each rank's message for this one.
    pub(crate) async fn exchange_messages(&mut self, sent: Vec<Message>) -> Result<Vec<Message>> {
        // They leak if this is dropped halfway, since MPI may still be using them.
        let mut messages = ManuallyDrop::new([sent.clone(), sent]);
        let span_of =
            |message: &mut Message| Span { start: std::ptr::from_mut(message).cast(), bytes: size_of::<Message>() };
        let [sends, receives] = messages.each_mut().map(|messages| messages.iter_mut().map(span_of).collect());
        // SAFETY: the messages outlive the exchange, they have no padding, and any bytes are a valid one.
        let outcome = unsafe { self.exchange(sends, receives) }.await;
        let [_, received] = ManuallyDrop::into_inner(messages);
        outcome.map(|()| received)
    }

    /// Fails every later exchange, and those of any peer that is waiting for this rank.
    pub(crate) fn poison(&mut self, error: Error) -> Error {
        if let Transport::Shared(endpoint) = &self.transport {
            endpoint.leave(error.message());
        }
        self.failure.insert(error).clone()
    }
}
