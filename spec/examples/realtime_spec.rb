# frozen_string_literal: true

require "timeout"
require "zlib"

RSpec.describe "examples/realtime.rb", :unchecked do
  let(:program) { File.join(Subprocess::ROOT, "examples/realtime.rb") }
  let(:command) { [RbConfig.ruby, "-I#{Subprocess::ROOT}/lib", program] }
  let(:dir) { Dir.mktmpdir("realtime") }

  # 100 times, and channel b is twice channel a. The one spike among 100 readings scores sqrt(99).
  let(:text) { Array.new(100) { |t| "#{t},a,#{t % 7}\n#{t},b,#{t % 7 * 2}\n#{t},c,#{t == 99 ? 50 : 1}\n" }.join }
  let(:report) do
    <<~TEXT
      anomaly at 99: c = 50.0 (z = +9.9)
      300 readings on 3 channels, 0 lines skipped, 2 analyses, 1 anomaly.
      Strongest correlation in the last window: a and b, +1.000.
      Largest drift in the last window: c, mean z = +0.21, deviation 1.75, 0 rows ago.
      The plain Ruby replay agrees.
    TEXT
  end

  after { FileUtils.remove_entry(dir) }

  def realtime(*arguments, **options) = run_command(*command, *arguments, **options)
  def file(bytes, name = "readings.csv") = File.join(dir, name).tap { |path| File.binwrite(path, bytes) }

  def expect_agreement(result)
    expect([result.stdout, result.status]).to match([end_with("replay agrees.\n"), be_success]), result.to_a.join("\n")
    result
  end

  def expect_refusal(result, message)
    expect([result.stderr.lines.last, result.status.exitstatus]).to match([match(/\Arealtime: .*#{message}/), 2])
    result
  end

  # Yields the running example's pid, stdout and stderr, and gives its status.
  def while_running(*arguments)
    (out, child_out), (err, child_err) = Array.new(2) { IO.pipe }
    waiter = Process.detach(Process.spawn(*command, *arguments, in: File::NULL, out: child_out, err: child_err))
    [child_out, child_err].each(&:close)
    Timeout.timeout(60) do
      yield waiter.pid, out, err
      waiter.value
    end
  ensure
    Process.kill(:KILL, waiter.pid) if waiter&.alive?
    [out, err].each(&:close)
  end

  describe "on generated readings" do
    it "finds the planted spike in a buffer that has wrapped, and agrees with the replay" do
      result = expect_agreement(realtime("--readings", "25200", "--window", "200"))
      expect(result.stdout.lines.first(2)).to match(
        [start_with("anomaly at 1700002084: sensor-04 = 251.347 "), start_with("25200 readings on 12 channels")]
      )
    end

    it "shows writes a second, write latency, reactor lag, queue depth and memory" do
      expect(realtime("--readings", "100").stderr)
        .to match(%r{^ *\d+ writes/s \| write p99 [\d.]+ us \| lag [\d.]+ ms \| queue \d+ \| [1-9]\d* MB \| 0 pauses$})
    end

    it "agrees when the window is shorter than the gap between analyses" do
      result = expect_agreement(realtime("--readings", "120", "--window", "2"))
      expect(result.stdout).to include("5 analyses")
    end
  end

  describe "on a file" do
    it "prints anomalies, totals, the strongest pair and the verdict" do
      expect(expect_agreement(realtime(file(text))).stdout).to eq(report)
    end

    it "knows gzip by its content, and reads every member" do
      members = Zlib.gzip(text[0, 1000]) + Zlib.gzip(text[1000..])
      expect(expect_agreement(realtime(file(members))).stdout).to eq(report)
    end

    it "takes a BOM, a header, CRLF and an unterminated last line, also when sending line by line" do
      saved = "\uFEFFtime,channel,value\n#{text}".gsub("\n", "\r\n").chomp
      expect(realtime("--rate", "2000", file(saved)).stdout).to eq(report)
    end

    it "reads a pipe named -" do
      result = run_command("sh", "-c", 'cat "$0" | "$@"', file(Zlib.gzip(text)), *command, "-")
      expect(expect_agreement(result).stdout).to eq(report)
    end

    it "reports malformed lines by number, and skips them" do
      lines = text.lines.insert(1, "0,a\n", "\n", "0,d,n/a\n").insert(200, "#{"x" * 10_000}\n").push("\xFF,a,1\n")
      result = expect_agreement(realtime(file(lines.join)))
      expect(result.stderr.lines(chomp: true).grep(/\Aline/)).to eq(
        ['line 2 skipped: expected 3 fields separated by ",", got 2',
         'line 4 skipped: value "n/a" is not a number such as -1234.5',
         "line 201 skipped: longer than 1024 bytes",
         "line 305 skipped: not valid UTF-8"]
      )
      expect(result.stdout).to eq(report.sub("0 lines", "4 lines"))
    end

    it "agrees on huge, tiny, constant and sparse channels" do
      lines = Array.new(80) do |t|
        "#{t},huge,#{(t % 3) - 1}e300\n#{t},tiny,#{t % 5}e-300\n#{t},flat,7\n#{t},far,#{(10**15) + (t % 2)}\n" \
          "#{"#{t},sparse,#{t}\n" if t % 30 == 0}"
      end
      expect(expect_agreement(realtime("--window", "50", file(lines.join))).stdout).to start_with("323 readings on 5")
    end

    it "pauses its input while Belay is backlogged, and loses nothing" do
      # An analysis of this many channels is too large to run inline.
      wide = Array.new(40 * 200) { |n| "#{n / 200},c#{n % 200},#{n * n % 101}\n" }.join
      env = { "BELAY_MAX_PENDING_OPS" => "2", "BELAY_ENGINE" => "async" }
      result = expect_agreement(realtime("--every", "1", file(wide), env:))
      expect(result.stdout).to include("8000 readings on 200 channels, 0 lines skipped, 40 analyses")
      expect(result.stderr.scan(/(\d+) pauses$/).flatten.last.to_i).to be_positive
    end
  end

  describe "on unusable input" do
    it "names a missing file" do
      expect_refusal(realtime("#{dir}/absent.csv"), "cannot read .*absent.csv: No such file")
    end

    it "says that an empty file holds no readings" do
      expect_refusal(realtime(file("")), "holds no time,channel,value readings")
    end

    it "checks the whole lines of a truncated gzip file, then fails" do
      stored = Zlib.gzip(Array.new(2000) { |t| "#{1000 + t},a,123456\n" }.join, level: Zlib::NO_COMPRESSION)
      result = expect_refusal(realtime(file(stored[0, stored.index("2500,a,123") + 10])), "truncated or damaged")
      expect(result.stdout).to include("0 lines skipped", "0 anomalies", "replay agrees")
    end

    it "names the options behind a buffer that is too large" do
      expect_refusal(realtime("--window", "1e9", "--channels", "1e6"), "lower --window or --channels")
    end
  end

  it "fails when the live results are wrong" do
    result = run_ruby(<<~RUBY)
      require #{File.join(File.dirname(program), "realtime/ring").inspect}
      # As if an analysis saw a write that was made after it.
      Realtime::Ring.prepend(Module.new do
        def analyse(...)
          kept = @buffer[0, 0]
          @buffer[0, 0] = kept + 1
          super.tap { @buffer[0, 0] = kept }
        end
      end)
      ARGV.replace([#{file(text).inspect}])
      load #{program.inspect}
    RUBY
    expect(result.stdout).to include("replay DISAGREES", "z-scores of analysis 1, at 0: Belay gave")
    expect(result.status.exitstatus).to eq(1)
  end

  it "explains itself" do
    result = realtime("--help")
    expect([result.stdout, result.status]).to match([include("Usage:", "--window N", "(2048)"), be_success])
  end

  it "prints an anomaly while it runs, and ends quietly at Ctrl-C" do
    # A child would inherit SIGINT as ignored if these specs ran as a background job.
    previous = trap(:INT, "DEFAULT")
    path = file(text + Array.new(200_000) { |t| "#{100 + t},a,1\n" }.join)
    status = while_running("--rate", "3000", path) do |pid, out, err|
      expect(out.gets).to start_with("anomaly at 99: c")
      Process.kill(:INT, pid)
      expect(err.readlines.grep_v(%r{\AListening|writes/s})).to eq(["realtime: interrupted\n"])
    end
    expect(status.termsig).to eq(Signal.list["INT"])
  ensure
    trap(:INT, previous)
  end

  it "ends quietly when nothing reads its output any more" do
    status = while_running("--threshold", "1", "--readings", "1e9") do |_, out, err|
      expect(out.gets).to start_with("anomaly")
      out.close
      expect(err.readlines.grep_v(%r{\AListening|writes/s})).to be_empty
    end
    expect(status.termsig).to eq(Signal.list["PIPE"])
  end
end
