# frozen_string_literal: true

require_relative "lib/belay/version"

Gem::Specification.new do |spec|
  spec.name = "belay"
  spec.version = Belay::VERSION
  spec.authors = ["The Belay authors"]
  spec.license = "MIT"
  spec.summary = "Asynchronous n-dimensional arrays with a Rust core"
  spec.description = "NumPy-style arrays whose operations return at once and run on CPU threads or NVIDIA " \
                     "GPUs, safely beside Ruby's garbage collector, threads, fibers, EventMachine and fork."
  spec.metadata["rubygems_mfa_required"] = "true"

  spec.required_ruby_version = ">= 3.1"
  spec.requirements = ["Rust 1.89 or later", "libclang", "a C compiler", "make"]

  spec.extensions = ["ext/belay/extconf.rb"]
  # The extension's methods have no Ruby source, so their `ri` pages come from this generated file.
  spec.extra_rdoc_files = ["docs/reference.rb"]
  spec.files = Dir.glob(
    %w[
      CHANGELOG.md LICENSE README.md Cargo.toml Cargo.lock docs/**/*.{md,svg} examples/**/*.{rb,ru} lib/**/*.rb
      kernels/*.{cu,cuh} ext/*/Cargo.toml ext/*/*.{rb,rs} ext/*/{include,src}/**/*.* sig/belay.rbs sig/belay/**/*.rbs
    ],
    base: __dir__
  )
end
