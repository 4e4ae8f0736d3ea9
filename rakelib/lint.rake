# frozen_string_literal: true

require_relative "../ext/belay/cargo"
require_relative "../model/runner"
require_relative "shipping/conda"
require_relative "support/crates"
require_relative "support/jobs"

desc "Run every linter"
task :lint do
  Jobs.each(%w[layers ruby signatures python workflows others rust]) do |name|
    # Clippy takes Cargo's lock on the release build, which the specs are waiting for.
    Rake::Task["test:extension"].invoke if name == "rust"
    Jobs.run(*Jobs::RAKE, "lint:#{name}")
  end
end

namespace :lint do
  cargo = BelayBuild::Toolchain.cargo
  clippy = { "RUSTC_WORKSPACE_WRAPPER" => File.expand_path("support/clippy", __dir__) }

  desc "Run rustfmt and clippy on the extension"
  task :rust do
    sh cargo, "fmt", "--all", "--check", "--", *Dir["bench/**/*.rs"]
    # As an rlib, since Cargo would otherwise delete the shared library that it expects to replace.
    sh({ **BelayBuild::Cargo.environment, **clippy }, cargo,
       *%w[rustc --quiet --locked --release --package belay --crate-type rlib])
    sh clippy, cargo, *%w[test --quiet --locked --no-run], *Crates.test_selection
  end

  desc "Run rustfmt and clippy on the simulator, the fuzzers, the model checks and the benchmarks"
  task :others do
    { "sim" => "--all-targets", "fuzz" => "--no-default-features" }.each do |folder, option|
      manifest = "--manifest-path=#{folder}/Cargo.toml"
      sh cargo, "fmt", "--all", "--check", manifest
      sh cargo, "clippy", manifest, option, *%w[--quiet --locked --workspace --target-dir target/lint -- -D warnings]
    end
    sh cargo, *%w[fmt --all --check --manifest-path model/Cargo.toml]
    Model::Runner::CHECKERS.each { sh(clippy, *Model::Runner.new(_1).build) }
    Dir["bench/**/*.rs"].each do |program|
      sh(*%w[clippy-driver --edition=2024 --emit=metadata --out-dir=tmp/lint -D warnings], program)
    end
  end

  desc "Run RuboCop"
  task :ruby do
    ruby "-S", "rubocop"
  end

  desc "Validate the RBS signatures"
  task :signatures do
    require_relative "../spec/support/signatures"
    libraries = Signatures.libraries.flat_map { |name| ["-r", name] }
    ruby Gem.bin_path("rbs", "rbs"), *libraries, "-I", "sig", "validate", "--silent"
  end

  desc "Run actionlint, from conda-forge unless it is on PATH"
  task :workflows do
    is_on_path = system("actionlint", "-version", out: File::NULL)
    actionlint = is_on_path ? "actionlint" : "#{Shipping::Conda.install("actionlint", "actionlint=1.7")}/bin/actionlint"
    sh actionlint, *Dir[".github/workflows/*.yml"]
  end

  venv = "tmp/python-lint"

  file "#{venv}/installed" => __FILE__ do |task|
    sh "python3", "-m", "venv", venv
    sh "#{venv}/bin/pip", "install", "--quiet", "--disable-pip-version-check", "ruff~=0.17.8", "mypy~=2.5.0"
    touch task.name
  end

  desc "Run ruff and mypy"
  task python: "#{venv}/installed" do
    sources = Dir["{bench,ext,spec}/**/*.py"]
    sh "#{venv}/bin/ruff", "check", "--no-cache", "--line-length", "120", *sources
    sh "#{venv}/bin/mypy", "--cache-dir", "#{venv}/cache", "--disallow-untyped-defs", "--ignore-missing-imports",
       *sources
  end
end
