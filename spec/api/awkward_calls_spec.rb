# frozen_string_literal: true

RSpec.describe "Every public method, given awkward arguments", :unchecked do
  %w[async serial].each_with_index do |engine, offset|
    it "answers or raises an ordinary exception with the #{engine} engine" do
      seed = Integer(ENV.fetch("BELAY_SPEC_SEED", 0)) + offset
      rounds = (150 * Float(ENV.fetch("BELAY_SPEC_SCALE", 1))).ceil
      script = File.join(__dir__, "awkward_calls.rb")
      result = run_command(*Subprocess::RUBY, script, seed.to_s, rounds.to_s,
                           env: { "BELAY_ENGINE" => engine }, timeout: rounds + 60)
      expect([result.stdout, result.stderr, result.status])
        .to match([/\A[1-9]\d+ answered, [1-9]\d+ refused\n\z/, "", be_success])
    end
  end
end
