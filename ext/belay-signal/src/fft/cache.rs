//! The plans that were used last. Only calls look here, so a fork never finds the lock held.

use std::sync::{Arc, Mutex, PoisonError};

use super::plan::{Key, Slot};

const MOST_PLANS: usize = 32;
const MOST_BYTES: usize = 256 << 20;

/// From the least recently used to the most.
#[derive(Default)]
struct Cache(Vec<Arc<Slot>>);

pub fn slot(key: Key) -> Arc<Slot> {
    static CACHE: Mutex<Cache> = Mutex::new(Cache(Vec::new()));
    let most_bytes = MOST_BYTES.min(belay_cpu::memory::limit() / 16);
    CACHE.lock().unwrap_or_else(PoisonError::into_inner).slot(key, most_bytes)
}

impl Cache {
    fn slot(&mut self, key: Key, most_bytes: usize) -> Arc<Slot> {
        if let Some(at) = self.0.iter().rposition(|slot| slot.key == key) {
            self.0[at..].rotate_left(1);
            return self.0[self.0.len() - 1].clone();
        }
        let slot = Arc::new(Slot::new(key));
        if key.plan_bytes() <= most_bytes {
            self.0.push(slot.clone());
        }
        while self.0.len() > MOST_PLANS || self.bytes() > most_bytes {
            self.0.remove(0);
        }
        slot
    }

    fn bytes(&self) -> usize {
        self.0.iter().map(|slot| slot.key.plan_bytes()).sum()
    }
}

#[cfg(test)]
mod tests {
    use belay_core::DType;

    use super::super::Kind;
    use super::*;

    fn key(length: usize) -> Key {
        Key { kind: Kind::Forward, dtype: DType::F64, length }
    }

    #[test]
    fn it_keeps_the_plans_in_use_within_both_bounds() {
        let (mut cache, most_bytes) = (Cache::default(), 1 << 20);
        let kept = cache.slot(key(64), most_bytes);
        for length in (1..200).chain(4000..4100).chain([1 << 40, usize::MAX]) {
            cache.slot(key(length), most_bytes);
            assert!(cache.0.len() <= MOST_PLANS && cache.bytes() <= most_bytes);
            assert!(Arc::ptr_eq(&kept, &cache.slot(key(64), most_bytes)));
        }
    }
}
