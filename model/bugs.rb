# frozen_string_literal: true

module Model
  # A bug to plant in a copy of ext/belay-engine/src, and the scenario that must then fail, saying `symptom`.
  Bug = Struct.new(:name, :file, :right, :wrong, :checker, :scenario, :symptom, keyword_init: true) do
    def planted_in(folder)
      path = File.join(folder, file)
      source = File.read(path)
      count = source.scan(right).size
      raise "#{file} has #{right.inspect} #{count} times, and not once" unless count == 1

      File.write(path, source.sub(right) { wrong })
      yield
      File.write(path, source)
    end
  end

  BUGS = [
    { name: "a write does not wait for an earlier read", file: "graph/tracker.rs",
      right: "(self.writes || writes) &&", wrong: "self.writes &&",
      scenario: "dependencies", symptom: "not the serial order" },
    { name: "a merged use drops one of its edges", file: "graph/mod.rs",
      right: "merged.iter().for_each(", wrong: "merged.iter().skip(1).for_each(",
      scenario: "merged_uses", symptom: "not the serial order" },
    { name: "a worker falls asleep without a last look", file: "threads/workers.rs",
      right: "is_wanted && locked.next_ready().is_some()", wrong: "false",
      scenario: "wake_ups", symptom: "deadlock" },
    { name: "a waiter subscribes just after the signal fires", file: "signal.rs",
      right: "let mut wakers = self.wakers.lock();\n        if !self.has_fired() {",
      wrong: "let has_fired = self.has_fired();\nlet mut wakers = self.wakers.lock();\nif !has_fired {",
      checker: "loom", scenario: "signal", symptom: "deadlock" },
    { name: "a batch overtakes the one before it", file: "writes.rs",
      right: "graph.nodes.order(log.last_task, task, stream.is_some());", wrong: "let _ = log;",
      scenario: "batches", symptom: /not the serial order|lost its pins/ },
    { name: "a batch stays open behind a later op", file: "graph/tracker.rs",
      right: "log.seal();", wrong: "let _ = log;",
      scenario: "write_log", symptom: "deadlock" },
    { name: "a read prefers the log to a later op", file: "writes.rs",
      right: "Some((sequence, word)) if Some(sequence) > written =>", wrong: "Some((_, word)) =>",
      scenario: "write_log", symptom: "not the serial order" },
    { name: "a GPU's batch lets go of its pins when it is issued", file: "replay.rs",
      right: "Box::new(GpuReplay { work: self.memory.clone().send(self.batch.clone()), replay: Box::new(self) })",
      wrong: "self.memory.send(self.batch)",
      scenario: "gpu", symptom: "lost its pins before it ended" },
    { name: "the first op to end unpins an object that others share", file: "pins.rs",
      right: "*count - 1) == 1", wrong: "*count - 1) >= 1",
      scenario: "pins", symptom: /a collection marked only|not released exactly once/ },
    { name: "a waiter is woken before the pins are released", file: "threads/runner.rs",
      right: "ignoring_panic(|| work.complete(outcome));",
      wrong: "let deferred = graph().complete(task);\ndeferred.run();\nreturn work.complete(outcome);",
      scenario: "write_log", symptom: "pins are left" },
    { name: "a thread looks for a stop before it says that it is active", file: "pause.rs",
      right: "let active = Self::inherit();\n            if REQUESTS.load(SeqCst) == 0 {",
      wrong: "let requests = REQUESTS.load(SeqCst);\nlet active = Self::inherit();\nif requests == 0 {",
      scenario: "stops", symptom: "went on after it was stopped" },
    { name: "a forked child counts on its parent's workers", file: "fork.rs",
      right: "graph.workers = WorkerPool::new(graph.workers.limit());", wrong: "",
      scenario: "fork", symptom: "deadlock" },
    { name: "an array is seen to be idle with a relaxed load", file: "resource.rs",
      right: "self.tracker.load(Acquire)", wrong: "self.tracker.load(Relaxed)",
      checker: "loom", scenario: "idle_array", symptom: "Causality violation" },
    { name: "a signal fires with a relaxed store", file: "signal.rs",
      right: "Ordering::Release", wrong: "Ordering::Relaxed",
      checker: "loom", scenario: "signal", symptom: "Causality violation" },
    { name: "an array is idle before its reservation is released", file: "graph/mod.rs",
      right: "tracker.memory.release_unallocated();\n            tracker.memory.resource().set_tracker(None);",
      wrong: "tracker.memory.resource().set_tracker(None);\ntracker.memory.release_unallocated();",
      checker: "loom", scenario: "reservation", symptom: /still reserved|Causality violation/ },
    { name: "a task is queued with no reservation for its output", file: "task.rs",
      right: "it.memory.reserve_regardless()", wrong: "_ = it",
      checker: "loom", scenario: "reservation", symptom: "was not reserved" },
    { name: "memory is said to be released before it is", file: "graph/deferred.rs",
      right: "drop(self.released);\n        drop(self.releasing);",
      wrong: "drop(self.releasing);\nthread::yield_now();\ndrop(self.released);",
      checker: "loom", scenario: "release", symptom: "still holds memory" }
  ].map { |bug| Bug.new(checker: "shuttle", **bug) }.freeze
end
