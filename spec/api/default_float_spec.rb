# frozen_string_literal: true

require_relative "api_helper"
require_relative "operation_table"

RSpec.describe "The default float" do
  include ApiHelper

  time = 1_700_000_000.5
  later = 1_700_000_030.25

  def use(dtype) = Belay.configure { |config| config.default_float = dtype }
  def setting = EngineIsolation.settings.fetch(:default_float)

  describe "keeps Unix times" do
    gives([29.75], :float64) { Belay.array([time, later]).diff }
    answers(1_798_713_731.25) { Belay.zeros(2).tap { _1[0] = 1_798_713_731.25 }[0] }
    gives([60.0] * 60, :float64) { Belay.linspace(1_424_986_973, 1_424_990_573, 61).diff }

    gives([1_700_000_001.0, time]) { Belay.array([1_700_000_001, time]) }
    gives([time]) { Belay.array([time.to_r]) }
    gives([[time], [later]]) { Belay.array([Belay.array([time]), [later]]) }
    gives([time]) { Belay.ones(1) * time }
    gives([time, later]) { Belay.ones(2).tap { _1[:rest] = [time, later] } }
    gives([time]) { Belay.full(1, time) }
    gives([time, later]) { Belay.full(2, [time, later]) }
    gives([time]) { Belay.full_like(Belay.zeros(1), time) }
    gives([time, time + 0.25]) { Belay.arange(time, time + 0.5, 0.25) }
    gives([time, later]) { Belay.eye(2).matmul([time, later]) }
    gives([later]) { Belay.array([1]).one_hot(2).matmul([time, later]) }
    gives([time]) { Belay::Random.normal(1, mean: time, std: 0) }
    answers(50) { Belay::Random.new(1).uniform(50, low: time, high: later).to_a.grep(time...later).uniq.size }
    answers([[time, later], [1_700_000_031.0]]) do
      Belay.stream([time, later, 1_700_000_031], rows: 2).map { |chunk, _| chunk.to_a }
    end

    gives(29.75) { Belay.subtract(later, time) }
    gives([29.75]) { Belay.diff([time, later]) }
    gives(1_700_000_015.375) { Belay.mean([time, later]) }
    gives(1_700_000_015.375) { Belay.median([time, later]) }
    gives([time, later]) { Belay.sort([later, time]) }
    gives([time, later]) { Belay.where(Belay.array([true, false]), time, later) }
    gives([time, later]) { Belay.concatenate([[time], [later]]) }
    gives([1]) { Belay.searchsorted([time, later], [time + 1]) }
    gives([Float::NAN, later]) { Belay.rolling([time, later], 2).max }
    gives([time]) { Belay::Linalg.solve([[1.0]], [time]) }
  end

  describe "as a setting" do
    makers = {
      array: -> { Belay.array([1, 0.5]) }, empty: -> { Belay.array([]) }, zeros: -> { Belay.zeros(2) },
      ones: -> { Belay.ones(2) }, full: -> { Belay.full(2, 0.5) }, arange: -> { Belay.arange(2.0) },
      linspace: -> { Belay.linspace(0, 1, 2) }, eye: -> { Belay.eye(2) }, one_hot: -> { Belay.arange(2).one_hot(2) },
      uniform: -> { Belay::Random.uniform(2) }, normal: -> { Belay::Random.new(1).normal(2) },
      stream: -> { Belay.stream([0.5], rows: 1).first.first }, numbers: -> { Belay.add(1, 0.5) },
      lists: -> { Belay.sqrt([4.0]) }, where: -> { Belay.where(Belay.array([true]), 0.5, 1) }
    }

    answers(:float64) { setting }

    ApiHelper::FLOATS.each do |dtype|
      it "makes new floats #{dtype}" do
        use(dtype)
        expect(makers.transform_values { _1.call.dtype }).to eq(makers.transform_values { dtype })
      end

      it "leaves bytes, integers and promotion alone when it is #{dtype}" do
        use(dtype)
        expect(Belay.from_binary([1.5].pack("f"), 1)).to hold([1.5], :float32)
        expect([Belay.array([1]), Belay.full(1, 1), Belay.arange(1, 2)]).to all(hold([1], :int64))
        expect([counting(2) * 0.1, counting(2) / 10, doubles(0, 1) * [0.1]]).to all(hold([0.0, 0.1], :float64))
        expect(doubles(0, 1).quantile([0.1])).to hold([0.1], :float64)
        expect(Belay.zeros_like(array([1], :float32))).to hold([0.0], :float32)
      end
    end

    it "applies when the call is made, not when its work runs" do
      queued = Belay.where(slow_true, time, 0)
      use(:float32)
      expect(queued).to hold(time, :float64)
    end

    it "holds in every thread" do
      use("float32")
      expect(Thread.new { Belay.zeros(1).dtype }.value).to eq(:float32)
    end

    [:int32, :bool, :double, "float", 32, nil, Float].each do |value|
      it "refuses #{value.inspect}, and changes nothing", :unchecked do
        expect { use(value) }.to raise_error(ArgumentError, /default_float must be one of.*:float64/)
        expect([setting, Belay.zeros(1).dtype]).to eq(%i[float64 float64])
      end
    end
  end

  describe "as BELAY_DEFAULT_FLOAT", device: :cpu do
    def run_with(value, script = "") = run_ruby("#{script}; p Belay.zeros(1).dtype", env: { variable => value })
    def variable = "BELAY_DEFAULT_FLOAT"

    answers(":float32\n") { run_with("float32").stdout }
    answers(":float64\n") { run_with("").stdout }
    answers(":float32\n") { run_with("float32", "Belay.configure { _1.threads = 1 }").stdout }
    answers(":float16\n") { run_with("float32", "Belay.configure { _1.default_float = :float16 }").stdout }

    it "is named when its value is no float dtype" do
      expect(run_with("int32")).to have_attributes(stdout: "", stderr: /BELAY_DEFAULT_FLOAT.*"int32".*ArgumentError/)
    end
  end

  # A helper array of the default dtype would widen a float32 result, or round a float64 one.
  describe "in operations on arrays", :unchecked, device: :cpu do
    def arguments_in(dtype, row)
      arguments = EngineIsolation.with_default_float(dtype) { instance_exec(&row.arguments) }
      arguments.is_a?(Array) ? arguments : [arguments]
    end

    def outcome(row, arguments)
      results = Belay.invoke(row.name, *arguments, **row.options)
      [results].flatten.map { [_1.dtype, _1.to_a.inspect] }
    end

    from_no_floats = %i[one_hot fftfreq rfftfreq butter firwin window]

    OperationTable.rows.group_by(&:name).except(*from_no_floats).each do |name, rows|
      it "changes no dtype or value of #{name}" do
        cases = rows.select { arguments_in(:float64, _1).flatten.any?(Belay::NDArray) }.product(%i[float32 float64])
        outcomes = %i[float64 bfloat16].map do |dtype|
          use(dtype)
          cases.map { |row, given| outcome(row, arguments_in(given, row)) }
        end
        expect(outcomes.last).to eq(outcomes.first).and be_any
      end
    end
  end
end
