# frozen_string_literal: true

require_relative "../arguments/memory/calls"

RSpec.describe "A GPU's memory that runs out", :unchecked, default_float: :float32 do
  it "refuses each kind of call at cuda_memory_limit, and leaves a working engine" do
    script = File.expand_path("../arguments/capped.rb", __dir__)
    result = run_command(*Subprocess::RUBY, script, "cuda_memory_limit", "1", timeout: 600)
    expected = AllocatingCalls::ON_ANY_DEVICE.keys.map { "#{_1} 1 Belay::OutOfMemoryError true" }
    expect([result.stdout.lines(chomp: true), result.stderr, result.status]).to match([expected, "", be_success])
  end
end
