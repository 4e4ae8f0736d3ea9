//! Hands the engine's trace to `Belay::Profile`.

use std::sync::Arc;

use belay_tensor::engine::trace::{self, Trace};
use magnus::RModule;
use magnus::rb_sys::AsRawValue;
use rustc_hash::FxHashMap;

use crate::ruby::{self, NIL, Result, VALUE};
use crate::{out_of_memory, wait};

/// The most that numbering a run takes.
const BYTES_PER_RUN: usize = 64;

pub fn init(native: RModule) {
    ruby::define_singleton(native, "start_trace", method!(0, |_, []| Ok(ruby::boolean(trace::start()))));
    ruby::define_singleton(
        native,
        "finish_work",
        method!(0, |_, []| wait::until(&belay_tensor::when_drained(), None).map(|()| NIL)),
    );
    ruby::define_singleton(
        native,
        "stop_trace",
        method!(0, |_, []| trace::stop().map_or(Ok(NIL), |trace| ruby::building(|| spans_of(&trace)))),
    );
}

/// `[spans, dropped]`, each span being `[run, name, origin, thread, role, start, duration]` in microseconds.
fn spans_of(trace: &Trace) -> Result<VALUE> {
    out_of_memory::check_room(trace.spans.len(), BYTES_PER_RUN)?;
    let ruby = ruby::api();
    let (mut runs, mut threads) = (FxHashMap::default(), FxHashMap::default());
    let spans = ruby.ary_new_capa(trace.spans.len());
    for span in &trace.spans {
        let (next_run, next_thread) = (runs.len(), threads.len() + 1);
        let run = *runs.entry(Arc::as_ptr(&span.label)).or_insert(next_run);
        let thread = *threads.entry(span.thread.id()).or_insert(next_thread);
        let [start, duration] =
            [span.began - trace.began, span.ended - span.began].map(|time| time.as_secs_f64() * 1e6);
        let role = span.thread.name().and_then(|name| name.strip_prefix("belay-")).unwrap_or("Ruby thread");
        spans.push((run, &*span.label.name, &*span.label.origin, thread, role, start, duration))?;
    }
    Ok(ruby.into_value((spans, trace.dropped)).as_raw())
}
