//! `Belay.cancellable` as the binding calls the engine for it, and the truth about what each cancel may stop.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Weak};
use std::time::Duration;

use belay_core::{Error, error};
use belay_engine::{self as engine, Scope, ScopeId, Watch};

use crate::bodies::Kind;
use crate::lease;
use crate::program::{Plan, Program, Receipt, wait};

/// The jobs whose blocks were running at some moment, the outermost first.
type Path = Vec<usize>;

struct Job {
    scope: Weak<Scope>,
    watch: Watch,
    path: Path,
}

struct Call {
    receipt: Receipt,
    path: Path,
    target: usize,
    has_effect: bool,
    /// How many cancels had been asked for before it.
    cancels_before: usize,
}

pub struct Jobs {
    pub program: Arc<Program>,
    jobs: Vec<Job>,
    /// The blocks that this fiber is in.
    path: Path,
    /// Where each array was first used.
    made: BTreeMap<usize, (Path, ScopeId)>,
    calls: Vec<Call>,
    /// The job of each cancel, whose place here is its error's message.
    cancels: Vec<usize>,
}

impl Jobs {
    pub fn new(program: Arc<Program>) -> Self {
        let (jobs, path, made, calls, cancels) = Default::default();
        Self { program, jobs, path, made, calls, cancels }
    }

    fn innermost(&self) -> Option<Arc<Scope>> {
        self.path.last().and_then(|&job| self.jobs[job].scope.upgrade())
    }

    /// Runs a block, and returns its job. They are numbered from 0 as they begin.
    pub fn run(&mut self, block: impl FnOnce(&mut Self)) -> usize {
        let (scope, job) = (Scope::open(self.innermost()), self.jobs.len());
        self.path.push(job);
        self.jobs.push(Job { scope: Arc::downgrade(&scope), watch: scope.watch.clone(), path: self.path.clone() });
        block(self);
        self.path.pop();
        job
    }

    pub fn on_other_fiber(&mut self, body: impl FnOnce(&mut Self)) {
        let path = std::mem::take(&mut self.path);
        body(self);
        self.path = path;
    }

    pub fn is_made(&self, array: usize) -> bool {
        self.made.contains_key(&array)
    }

    /// The op makes its target if nothing has used that, and otherwise has an effect. Its source may be older than all.
    pub fn submit(&mut self, plan: Plan) -> Receipt {
        let (scope, target, is_collective) = (self.innermost(), plan.target, plan.kind == Kind::Collective);
        let has_effect = self.is_made(target) || is_collective;
        self.made.entry(plan.source).or_default();
        let here = (self.path.clone(), scope.as_ref().map(|scope| scope.id).unwrap_or_default());
        let made_in = self.made.entry(target).or_insert(here).1;
        // A collective only keeps its scope from ending, which its lease does in the binding.
        let ticket = scope.map(|scope| scope.ticket((!is_collective).then_some(made_in)));
        let receipt = self.program.queue(Plan { ticket, has_effect, ..plan });
        let (path, cancels_before) = (self.path.clone(), self.cancels.len());
        self.calls.push(Call { receipt: receipt.clone(), path, target, has_effect, cancels_before });
        receipt
    }

    fn new_error(&mut self, job: usize) -> Error {
        self.cancels.push(job);
        error!(Cancelled, "{}", self.cancels.len() - 1)
    }

    pub fn cancel(&mut self, job: usize) -> bool {
        let error = self.new_error(job);
        self.jobs[job].scope.upgrade().is_some_and(|scope| scope.cancel(&error))
    }

    pub fn cancel_after(&mut self, job: usize, delay: Duration) {
        let error = self.new_error(job);
        self.jobs[job].scope.upgrade().inspect(|scope| scope.cancel_after(delay, error));
    }

    pub fn watch(&self, job: usize) -> &Watch {
        &self.jobs[job].watch
    }

    /// For a job whose signal has fired.
    pub fn check_ended(&self, job: usize) {
        let marked = lease::marked();
        let mut calls = self.calls.iter().filter(|call| call.path.contains(&job));
        assert!(!calls.any(|call| marked.contains(&call.receipt.call)), "job {job} ended while its ops had pins");
    }

    /// Waits for everything, and checks what was cancelled.
    pub fn finish(&self) {
        for job in (0..self.jobs.len()).rev() {
            wait(&self.watch(job).signal);
            self.check_ended(job);
            let was_asked = self.jobs[job].path.iter().any(|job| self.cancels.contains(job));
            assert!(was_asked || self.watch(job).outcome().is_ok(), "job {job} failed though it was not cancelled");
        }
        self.program.finish();
        // For each call, the cancels that leave its result without a value.
        let mut losses = BTreeMap::<u64, BTreeSet<usize>>::new();
        for call in &self.calls {
            let Receipt { call: number, sources, cancellation } = &call.receipt;
            let lost_to = match cancellation.get() {
                Some((error, _)) => [self.check_cancelled(call, error)].into(),
                None => {
                    sources.iter().filter_map(|source| losses.get(source)).flatten().copied().collect::<BTreeSet<_>>()
                }
            };
            let is_owed = call.has_effect && cancellation.get().is_none();
            let was_queued = lost_to.last().is_some_and(|&cancel| cancel >= call.cancels_before);
            assert!(!(is_owed && was_queued), "a write was lost: call {number} needed one that was cancelled");
            losses.insert(*number, lost_to);
        }
        assert!(engine::take_unseen_failure().is_none());
    }

    /// Returns which cancel it was.
    fn check_cancelled(&self, call: &Call, error: &Error) -> usize {
        let cancel: usize = error.message().parse().expect("the error is a cancel's");
        let (job, number) = (self.cancels[cancel], call.receipt.call);
        let is_its_own = call.path.contains(&job) && self.made[&call.target].0.contains(&job);
        assert!(is_its_own, "a write was lost: call {number} was not job {job}'s to cancel");
        for &inner in call.path.iter().filter(|&&inner| inner >= job) {
            assert!(self.watch(inner).outcome().is_err(), "job {inner} succeeded though call {number} was cancelled");
        }
        cancel
    }
}
