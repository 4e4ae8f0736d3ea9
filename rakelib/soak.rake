# frozen_string_literal: true

require_relative "support/jobs"

desc "Run everything at once against :serial results (SOAK_SEED, SOAK_SECONDS, SOAK_OPERATIONS, SOAK_PATIENCE)"
# The simulator is built first, so that the watchdog does not take that for a hang.
task soak: %w[test:simulated_driver test:extension] do
  ENV["BELAY_CACHE_DIR"] ||= File.expand_path("tmp/kernels")
  # A long run shows its progress.
  Rake.application.top_level_tasks == ["soak"] ? ruby("spec/soak/run.rb") : Jobs.run(RbConfig.ruby, "spec/soak/run.rb")
end
