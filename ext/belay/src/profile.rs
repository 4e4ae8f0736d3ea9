//! Hands the engine's trace to `Belay::Profile`.

use std::sync::Arc;

use belay_tensor::engine::trace::{self, Trace};
use magnus::RModule;
use rustc_hash::FxHashMap;

use crate::ruby::{self, Gvl, List, Result, Value};
use crate::{out_of_memory, wait};

/// The most that numbering a run takes.
const BYTES_PER_RUN: usize = 64;

pub fn init(native: RModule) {
    let spans = method!(0, |this, []| trace::stop().map(|it| ruby::building(|| spans_of(this.gvl(), &it))).transpose());
    let methods = [
        ("start_trace", method!(0, |_, []| Ok(trace::start()))),
        ("finish_work", method!(0, |_, []| wait::until(&belay_tensor::when_drained(), None))),
        ("stop_trace", spans),
    ];
    ruby::define_singleton(native, &methods);
}

/// `[spans, dropped]`, each span being `[run, name, origin, shapes, thread, role, start, duration]` in microseconds.
fn spans_of<'gvl>(gvl: Gvl<'gvl>, trace: &Trace) -> Result<Value<'gvl>> {
    out_of_memory::check_list(trace.spans.len(), BYTES_PER_RUN)?;
    let (mut runs, mut threads) = (FxHashMap::default(), FxHashMap::default());
    let spans = List::with_capacity(gvl, trace.spans.len());
    for span in &trace.spans {
        let (next_run, next_thread) = (runs.len(), threads.len() + 1);
        let run = *runs.entry(Arc::as_ptr(&span.label)).or_insert(next_run);
        let thread = *threads.entry(span.thread.id()).or_insert(next_thread);
        let [start, duration] =
            [span.began - trace.began, span.ended - span.began].map(|time| time.as_secs_f64() * 1e6);
        let role = span.thread.name().and_then(|name| name.strip_prefix("belay-")).unwrap_or("Ruby thread");
        spans.push((run, &*span.label.name, &*span.label.origin, &*span.label.shapes, thread, role, start, duration));
    }
    Ok(gvl.value((spans.value(), trace.dropped)))
}
