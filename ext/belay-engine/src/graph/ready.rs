//! The tasks that a thread could work on now.
//!
//! Time is shared evenly between the oldest, which frees memory and unblocks the most, and the cheapest, so that a
//! small op never sits behind seconds of heavy work.

use std::collections::{BTreeMap, BTreeSet};

use crossbeam::utils::CachePadded;

use crate::sync::atomic::{AtomicU32, Ordering::Relaxed};
use crate::sync::statics;
use crate::work::TaskId;

/// How far one order may fall behind the other, in nanoseconds.
const MOST_CREDIT: i64 = 4_000_000;

statics! {
    static OFFERS: CachePadded<AtomicU32> = CachePadded::new(AtomicU32::new(0));
}

/// Changes whenever there is new work, so that an idle thread can watch for it without the lock.
pub fn offers() -> u32 {
    OFFERS.load(Relaxed)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Oldest,
    Cheapest,
}

#[derive(Default)]
pub struct Ready {
    by_age: BTreeMap<u64, TaskId>,
    by_cost: BTreeSet<(u64, u64, TaskId)>,
    /// Time that the cheapest-first order is owed.
    credit: i64,
}

impl Ready {
    pub fn insert(&mut self, task: TaskId, sequence: u64, cost: u64) {
        self.by_age.insert(sequence, task);
        self.by_cost.insert((cost, sequence, task));
        OFFERS.store(offers().wrapping_add(1), Relaxed);
    }

    pub fn remove(&mut self, task: TaskId, sequence: u64, cost: u64) {
        if self.by_age.remove(&sequence).is_some() {
            self.by_cost.remove(&(cost, sequence, task));
        }
    }

    pub fn oldest_where(&self, wanted: impl Fn(TaskId) -> bool) -> Option<(TaskId, Order)> {
        self.by_age.values().find(|&&task| wanted(task)).map(|&task| (task, Order::Oldest))
    }

    pub fn cheapest(&self) -> Option<TaskId> {
        self.by_cost.first().map(|&(_, _, task)| task)
    }

    /// The head of each order, the one whose turn it is first.
    pub fn heads(&self) -> Option<[(TaskId, Order); 2]> {
        let &(cost, _, cheapest) = self.by_cost.first()?;
        let (oldest, cheapest) = ((*self.by_age.first_key_value()?.1, Order::Oldest), (cheapest, Order::Cheapest));
        Some(if cheapest.0 != oldest.0 && (cost == 0 || self.credit >= 0) {
            [cheapest, oldest]
        } else {
            [oldest, cheapest]
        })
    }

    pub fn account(&mut self, order: Order, nanoseconds: i64) {
        let change = if order == Order::Oldest { nanoseconds } else { -nanoseconds };
        self.credit = (self.credit + change).clamp(-MOST_CREDIT, MOST_CREDIT);
    }
}
