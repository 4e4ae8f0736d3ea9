# frozen_string_literal: true

RSpec.describe "examples/realtime.rb under overload", :unchecked do
  let(:dir) { Dir.mktmpdir("realtime") }
  # Five analyses of 10 rows. The spike is in the second, and among n readings it scores sqrt(n - 1).
  let(:lines) { Array.new(50) { |t| "#{t},a,#{t == 15 ? 50 : 1}\n" } }

  after { FileUtils.remove_entry(dir) }

  # No analysis can end before the input has.
  def overloaded(*arguments, patch: nil)
    path = File.join(dir, "readings.csv").tap { File.write(_1, lines.join) }
    run_ruby(<<~RUBY)
      require #{File.join(Subprocess::ROOT, "examples/realtime/command").inspect}
      require #{File.join(Subprocess::ROOT, "spec/support/latch").inspect}
      LATCH = Latch.new
      Realtime::Ring.prepend(Module.new { def z_scores(values) = super(values * LATCH.array) })
      Realtime::Server.prepend(Module.new { def finish = super.tap { LATCH.open } })
      Realtime::Analyst.prepend(Module.new do
        def when_idle = super() { yield warn("scored \#{findings.map { _1&.scores&.size }}") }
      end)
      #{patch}
      exit Realtime::Command.run(#{["--every", "10", "--threshold", "3", *arguments, path]})
    RUBY
  end

  # `counts` has the readings that each analysis scored, or nil for one that was dropped.
  def expect_scored(result, counts)
    expect(result.to_a).to match([end_with("replay agrees.\n"), include("scored #{counts}\n"), be_success])
    result
  end

  it "finishes the oldest analysis and the newest, which scores the readings of those between" do
    result = expect_scored(overloaded, [10, nil, nil, nil, 40])
    expect(result.stdout).to start_with(<<~TEXT)
      anomaly at 15: a = 50.0 (z = +7.0)
      50 readings on 1 channel, 0 lines skipped, 5 analyses, 1 anomaly.
    TEXT
    expect(result.stderr.lines.grep_v(%r{\AListening|\AReplaying|\Ascored|writes/s}))
      .to match([start_with("Dropped 3 overtaken analyses of 5. ")])
    expect(result.stderr).to include("MB | 3 dropped | 0 pauses\n")
  end

  it "stops the work of a dropped analysis" do
    result = overloaded(patch: <<~RUBY)
      Realtime::Analyst.prepend(Module.new do
        def take_over(stale, job)
          stale.analysis.scores.wait
        rescue Belay::CancelledError
          warn "cancelled"
          super
        end
      end)
    RUBY
    expect(expect_scored(result, [10, nil, nil, nil, 40]).stderr.scan("cancelled").size).to eq(3)
  end

  it "drops none with --keep-stale" do
    result = expect_scored(overloaded("--keep-stale"), [10] * 5)
    expect([result.stdout, result.stderr[/dropped/i]]).to match([start_with("anomaly at 15: a = 50.0 (z = +4.4)"), nil])
  end

  it "keeps an analysis whose rows have been reused" do
    result = expect_scored(overloaded("--window", "25"), [10, nil, 20, nil, 20])
    expect(result.stdout).to start_with("anomaly at 15: a = 50.0 (z = +4.9)")
  end

  it "keeps an analysis one of whose readings has been replaced" do
    lines.insert(35, "15,a,1\n")
    result = expect_scored(overloaded, [10, nil, 20, nil, nil, 21])
    expect(result.stdout).to start_with("anomaly at 15: a = 50.0 (z = +5.4)")
  end

  it "drops one whose row has only gained a late reading" do
    lines.insert(35, "15,b,1\n")
    expect_scored(overloaded, [10, nil, nil, nil, nil, 41])
  end

  it "fails the replay if a reading had left the ring when it was scored" do
    result = overloaded("--window", "25", patch: "Realtime::Batch.prepend(Module.new { def overwrites?(_) = false })")
    expect([result.stdout, result.status.exitstatus]).to match([include("DISAGREES", "z-scores of analysis 5"), 1])
  end

  it "saves the checkpoint of a dropped analysis, once its anomalies have been printed" do
    result = overloaded("--checkpoint", File.join(dir, "ring.safetensors"), patch: <<~'RUBY')
      Realtime::Keeper.prepend(Module.new do
        def prepare = (@due = (@analyses = @analyses.to_i + 1) == 2) && super || nil
        def save_async(checkpoint) = super.tap { puts "saving #{checkpoint.to_h[:buffer].sum.item}" }
      end)
    RUBY
    expect(expect_scored(result, [10, nil, nil, nil, 40]).stdout).to match(/\Aanomaly at 15: .*\nsaving 69.0\n/)
  end

  it "ends with the error of an analysis that has failed" do
    result = overloaded(patch: <<~RUBY)
      Realtime::Ring.prepend(Module.new { def drifts(...) = super.take((LATCH.array * 9).astype(:int64)[0], axis: 0) })
    RUBY
    expect([result.stdout, result.stderr, result.status.success?]).to match(["", /index 9/, false])
  end
end
