//! A clock that moves on each time it is read, at a pace that is part of the schedule.

use std::cell::Cell;
use std::time::Duration;

/// At the first, every slice and spin is over at once. At the last, they go on for several rounds.
const PACES: [Duration; 3] = [Duration::from_millis(1), Duration::from_micros(150), Duration::from_micros(40)];

thread_local! {
    static NOW: Cell<Duration> = const { Cell::new(Duration::ZERO) };
    static PACE: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

pub fn restart() {
    NOW.set(Duration::ZERO);
    set_pace(PACES[crate::choose(PACES.len())]);
}

pub fn set_pace(pace: Duration) {
    PACE.set(pace);
}

pub fn advance(by: Duration) {
    NOW.set(NOW.get() + by);
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Instant(Duration);

impl Instant {
    pub fn now() -> Self {
        advance(PACE.get());
        Self(NOW.get())
    }

    pub fn elapsed(&self) -> Duration {
        Self::now().0 - self.0
    }

    pub fn saturating_duration_since(&self, earlier: Self) -> Duration {
        self.0.saturating_sub(earlier.0)
    }
}

impl std::ops::Add<Duration> for Instant {
    type Output = Self;

    fn add(self, delay: Duration) -> Self {
        Self(self.0 + delay)
    }
}
