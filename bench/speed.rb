# frozen_string_literal: true

require "fileutils"
require "json"
require "rbconfig"
require_relative "targets"

# Times Belay beside other array libraries. `rake bench` runs it, and docs/performance.md gives the method.
module Speed
  ROOT = File.expand_path("..", __dir__)
  SCRATCH = File.join(ROOT, "tmp/bench")
  LIBRARIES = {
    belay: "Belay", numpy: "NumPy", torch: "PyTorch", torch_compile: "torch.compile", jax: "jax.jit",
    numexpr: "numexpr", scipy: "SciPy", pandas: "pandas", numo: "Numo", mxnet: "mxnet.rb"
  }.freeze

  # A library could not load, or could not do a piece of work.
  class Failure < StandardError; end
end

%w[cases chart contender machine npy page pool processes python report row run rust summary worker].each do |name|
  require_relative "speed/#{name}"
end
