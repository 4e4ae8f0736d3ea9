# frozen_string_literal: true

require "json"
require_relative "../ext/belay/toolchain"
require_relative "support/crates"
require_relative "support/jobs"

desc "Run the specs, the Rust tests, the model checks and a short soak, and any other tasks named, side by side"
task :test do |_, others|
  Jobs.invoke(*%w[test:ruby test:cuda_sample soak test:rust test:short_model test:simulator], *others.extras)
end

namespace :test do
  cargo = BelayBuild::Toolchain.cargo
  rspec = Jobs::RSPEC

  # As jobs, so that they overlap, and a failure in one is printed last.
  task(:extension) { Jobs.run(*Jobs::RAKE, "compile") }
  task(:downloads) { Jobs.run("bin/setup", "--specs") }
  task(:short_model) { Jobs.run(*Jobs::RAKE, "test:model") }
  task(:prepare) { Jobs.invoke("test:extension", "test:downloads") }

  desc "Run the tests of each crate that has any"
  task :rust do
    Jobs.run(cargo, "test", *Crates.test_selection)
  end

  desc "Run the CPU kernels' tests again on the lesser instruction sets"
  task simd: :rust do
    # Cargo would build the crate again if it were named alone, since its dependencies would have fewer features.
    build = [cargo, "test", *Crates.test_selection, "--quiet", "--no-run", "--message-format=json"]
    artifacts = IO.popen(build, &:readlines).map { JSON.parse(_1) }
    programs = artifacts.select { _1["manifest_path"]&.include?("/belay-cpu/") }.filter_map { _1["executable"] }
    raise "cargo built no tests of belay-cpu" if programs.empty?

    lacks_avx512 = File.exist?("/proc/cpuinfo") && !File.read("/proc/cpuinfo").include?("avx512f")
    lesser = lacks_avx512 ? %w[baseline] : %w[baseline avx2]
    Jobs.each(programs.product(lesser)) { |program, isa| Jobs.run(program, "--quiet", env: { "BELAY_SIMD" => isa }) }
  end

  desc "Run the specs in several processes, with calls checked against sig/ except in those tagged :unchecked"
  task ruby: :prepare do
    shards = Dir["spec/**/*_spec.rb"].group_by.with_index { |_, index| index % (Etc.nprocessors + 2).clamp(..8) }
    kinds = { {} => %w[--tag unchecked --tag checked_in_part],
              { "BELAY_CHECK_SIGNATURES" => "1" } => %w[--tag ~unchecked] }
    Jobs.each(kinds.to_a.product(shards.to_a)) do |(env, tags), (number, files)|
      Jobs.run(*rspec, *tags, *files, env:, name: "rspec #{tags.join(" ")} (shard #{number + 1} of #{shards.size})")
    end
  end

  desc "Run the specs that need many gigabytes"
  task large: :compile do
    sh(*rspec, "--tag", "large")
  end

  desc "Run a group under mpirun between two network namespaces (needs root)"
  task namespaces: :compile do
    sh "bin/setup", "--mpi"
    sh(*rspec, "--tag", "namespaces", "spec/processes/namespaces_spec.rb")
  end

  desc "Install the gem outside the checkout, by RubyGems and by Bundler, and run the example (two cold builds)"
  task :install do
    sh(*rspec, "--tag", "install", "--format", "documentation", "--profile", "2", "spec/packaging_spec.rb")
  end
end
