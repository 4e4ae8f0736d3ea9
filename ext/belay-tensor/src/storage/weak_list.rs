use std::sync::{Arc, Weak};

/// A list that keeps none of its members alive. It forgets the dead ones before it grows.
pub struct WeakList<T>(Vec<Weak<T>>);

impl<T> WeakList<T> {
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn push(&mut self, member: &Arc<T>) {
        if self.0.len() == self.0.capacity() {
            self.0.retain(|other| other.strong_count() > 0);
            self.0.reserve(self.0.len());
        }
        self.0.push(Arc::downgrade(member));
    }

    /// The members that are alive and pass the test. The others are forgotten.
    pub fn live(&mut self, test: impl Fn(&T) -> bool) -> Vec<Arc<T>> {
        let live: Vec<_> = self.0.drain(..).filter_map(|member| member.upgrade().filter(|it| test(it))).collect();
        self.0.extend(live.iter().map(Arc::downgrade));
        live
    }
}
