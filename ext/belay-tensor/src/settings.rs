use belay_cpu::memory;
use belay_engine::{self as engine, Limits};

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub threads: usize,
    pub max_pending_ops: usize,
    pub memory_limit: usize,
    pub huge_pages: bool,
    pub fuses: bool,
    pub cuda: belay_cuda::Settings,
}

impl Default for Settings {
    /// Sized to the container, where there is one.
    fn default() -> Self {
        Self {
            threads: std::thread::available_parallelism().map_or(1, usize::from),
            max_pending_ops: Limits::default().ops,
            memory_limit: memory::available_bytes() / 10 * 8,
            huge_pages: true,
            fuses: true,
            cuda: belay_cuda::Settings { memory_limit: None, caches: true },
        }
    }
}

impl Settings {
    pub fn apply(&self) {
        memory::set_limit(self.memory_limit);
        memory::on_cache_growth(crate::idle::watch_cpu_cache);
        crate::lazy::set_enabled(self.fuses);
        belay_cuda::configure(self.cuda);
        memory::set_huge_pages(self.huge_pages);
        let (most, share) = (Limits::default(), (self.memory_limit / 4).max(1 << 20));
        let (logged, outputs, held) = (most.logged.min(share), most.outputs.min(share), most.held.min(share));
        engine::configure(self.threads, Limits { ops: self.max_pending_ops, logged, outputs, held });
    }
}
