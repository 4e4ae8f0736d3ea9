# frozen_string_literal: true

require "open3"

require_relative "../model/bugs"
require_relative "../model/runner"

namespace :test do
  desc "Model-check the engine (DEPTH=100 runs 100 times the schedules; SEED=1)"
  task :model do
    Model::Runner::CHECKERS.map { Model::Runner.new(_1) }.each do |runner|
      sh(*runner.build)
      sh(*runner.run)
    end
  end

  desc "Plant ordering bugs in a copy of the engine, and fail unless test:model's scenarios catch each (ONLY=pins)"
  task :model_bugs do
    bugs = Model::BUGS.select { _1.name.match?(ENV.fetch("ONLY", "")) }
    abort "ONLY matches no planted bug" if bugs.empty?

    root = "tmp/model_bugs"
    rm_rf root
    mkdir_p "#{root}/ext"
    cp_r %w[Cargo.toml model], root
    cp_r %w[ext/belay-core ext/belay-engine], "#{root}/ext"

    missed = bugs.group_by(&:checker).flat_map do |checker, its_bugs|
      runner = Model::Runner.new(checker, root:)
      sh(*runner.build)
      sh(*runner.run(*its_bugs.map(&:scenario).uniq))
      its_bugs.reject do |bug|
        bug.planted_in("#{root}/ext/belay-engine/src") do
          messages, built = Open3.capture2e(*runner.build)
          abort "#{messages}The engine does not compile when #{bug.name}" unless built.success?
        end
        output, status = Open3.capture2e(*runner.run(bug.scenario))
        caught = !status.success? && output[bug.symptom]
        puts caught ? "caught by #{checker} (#{caught}): #{bug.name}" : "MISSED: #{bug.name}\n#{output}"
        caught
      end
    end
    rm_rf root
    abort "#{missed.size} of #{bugs.size} planted bugs were missed" if missed.any?
  end
end
