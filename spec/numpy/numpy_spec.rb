# frozen_string_literal: true

require "zlib"
%w[input call judge values dice].each { |name| require_relative name }
Dir[File.join(__dir__, "calls/*.rb")].each { |file| require file }

# BELAY_SPEC_SCALE multiplies the number of calls, and BELAY_SPEC_SEED is the first seed.
RSpec.describe "Belay beside NumPy", :unchecked do
  calls_per_name = 120

  before(:context) { @judge = Differential::Judge.new }
  after(:context) { @judge&.close }

  def seeds(count)
    first = Integer(ENV.fetch("BELAY_SPEC_SEED", 0))
    first...(first + (count * Float(ENV.fetch("BELAY_SPEC_SCALE", 1))).ceil)
  end

  def expect_agreement(name, seeds, dice = Differential::Dice, **judging)
    answered = 0
    objections = seeds.filter_map do |seed|
      call = dice.new(name, seed).roll
      outcome = call.outcome(out: seed % 5 == 4)
      answered += 1 unless outcome[:refusal]
      @judge.objection(call, outcome, **judging)&.then { "seed #{seed}: #{_1}" }
    rescue Belay::Error => e
      "seed #{seed}: #{e.inspect}"
    end
    expect(objections).to be_empty, ["#{objections.size} calls differ:", *objections.min_by(3, &:size)].join("\n\n")
    # Agreeing only on refusals would show nothing. A handful of calls can all be refused by chance.
    expect(answered).to be >= seeds.size / 20 * 5
  end

  Differential::GENERATORS.each_key { |name| it("agrees on #{name}") { expect_agreement(name, seeds(calls_per_name)) } }

  context "with complex operands" do
    dice = Differential::ComplexDice

    dice::DEFINED.each { |name| it("agrees on #{name}") { expect_agreement(name, seeds(30), dice, complex: true) } }

    it "answers or refuses every other call, and never fails inside" do
      (Belay.operations.map(&:to_s) - dice::DEFINED).product(seeds(4).to_a) do |name, seed|
        call = dice.new(name, seed).roll_if_able
        expect { call&.outcome }.not_to raise_error, "#{name}, seed #{seed}"
      end
    end
  end

  it "has random calls and a reference for every operation" do
    expect(Differential::GENERATORS.keys).to include(*Belay.operations.map(&:to_s))
    expect(@judge.names).to match_array(Differential::GENERATORS.keys)
  end

  describe "the judge" do
    def objection(name, values, dtype = :float32, &)
      call = Differential::Call.new(name, [Differential::Input.plain(values, dtype)], {}, &)
      @judge.objection(call, call.outcome)
    end

    it "objects to a wrong dtype or shape" do
      expect(objection("sum", [1, 2], :int8) { _1.sum(dtype: :int8) }).to include("int8, not int64")
      expect(objection("exp", [1], :bfloat16) { _1.exp.astype(:float32) }).to include("float32, not bfloat16")
      expect(objection("sum", [1, 2]) { _1.sum(keepdims: true) }).to include("(1,), not ()")
    end

    it "objects to the last bit of an exact result, and to the sign of a zero" do
      expect(objection("abs", [2**62], :int64) { _1 + 1 }).to include("element")
      expect(objection("sqrt", [4]) { _1.sqrt + (2.0**-22) }).to include("element")
      expect(objection("negative", [0]) { _1 }).to include("element")
    end

    it "objects to an error beyond the tolerance, and to a number in place of NaN" do
      expect(objection("exp", [0]) { _1.exp + (2.0**-22) }).to be_nil
      expect(objection("exp", [0]) { _1.exp + (2.0**-20) }).to include("element")
      expect(objection("log", [-1]) { _1.log.nan_to_num }).to include("element")
    end

    it "lets factors change sign together, but not alone or in size" do
      matrix = Differential::Input.new(dtype: :float64, shape: [2, 2], order: [0, 1], steps: [1, 1], skipped: 0,
                                       values: [1, 2, 3, 5])
      verdicts = [[-1, -1], [-1, 1], [2, 0.5], [1, 1 + 1e-12]].map do |factors|
        call = Differential::Call.new("qr", [matrix], {}) do |a|
          Belay::Linalg.qr(a).zip(factors).map { |part, factor| part * factor }
        end
        @judge.objection(call, call.outcome)
      end
      expect(verdicts).to match([nil, *[include("element")] * 3])
    end

    it "objects when only one side refuses" do
      expect(objection("invert", [1]) { _1 }).to include("NumPy refuses")
      expect(objection("abs", [1], &:invert)).to include("Belay refuses")
    end
  end
end
