# frozen_string_literal: true

require "socket"
require "timeout"
require_relative "programs"

RSpec.describe "Queued saves", :unchecked, device: :cpu do
  around { |example| Dir.mktmpdir("belay") { |dir| (@dir = dir) && example.run } }

  # Five saves behind a latch, which opens `seconds` after it has said that they are still queued.
  def five_saves(name = "", seconds: 0.6)
    "latch = Latch.new; one = latch.array; " \
      "saves = Array.new(5) { Belay.save_async(\"#{@dir}/#{name}\#{_1}.npy\", one + _1) }; " \
      "puts 'queued' if saves.none?(&:ready?); latch.open(after: #{seconds})"
  end

  def saved = Dir["#{@dir}/*.npy"].map { Belay.load(_1).item }
  def complaints(result) = result.stderr.lines.grep(/\Abelay: (?!finishing)/)

  %w[TERM INT HUP QUIT].each do |signal|
    it "are all written after #{signal}, which still ends the program" do
      result = run_program("trap(:#{signal}, 'DEFAULT'); #{five_saves}; Process.kill(:#{signal}, $$); sleep")
      expect([result.stdout, saved, complaints(result)]).to eq(["queued\n", [*1..5], []])
      expect(result.status.termsig).to eq(Signal.list.fetch(signal))
    end
  end

  it "are all written when one request to stop arrives twice" do
    result = run_program("#{five_saves}; system(\"kill \#$$; kill \#$$\"); sleep")
    expect([result.stdout, saved, result.status.termsig]).to eq(["queued\n", [*1..5], 15])
  end

  ["", "trap(:TERM) { exit 3 }"].product(["", "exec 'true'", "exit!"]) do |handler, ending|
    it "are all written when a first signal comes during the wait, in #{handler} #{ending}" do
      result = run_program(<<~RUBY)
        #{five_saves(seconds: Latch::PATIENCE)}; #{handler}
        Thread.new { Load.until_blocked(Thread.main) && Process.kill(:TERM, $$) && latch.open(after: 0.3) }
        #{ending}
      RUBY
      expect([result.stdout, saved, complaints(result), result.status.success?])
        .to match(["queued\n", [*1..5], [], be_falsey])
    end
  end

  it "are all written if a thread queues them as it is killed" do
    expect([output_of("Load.until_blocked(Thread.new { begin; sleep; ensure; #{five_saves}; end })"), saved])
      .to eq([["queued"], [*1..5]])
  end

  it "give way to a second signal when a handler calls exit!" do
    result = run_program(<<~RUBY, timeout: 30)
      #{five_saves(seconds: Latch::PATIENCE)}
      def $stderr.write(_) = Process.kill(:INT, $$)
      trap(:INT) { exit! }; Process.kill(:INT, $$); sleep
    RUBY
    expect([result.status.termsig, saved]).to eq([2, []])
  end

  { "exec" => "'echo', 'next'", "Kernel.exec" => "'echo next', close_others: true",
    "Process.exec" => "{ 'WORD' => 'next' }, 'echo $WORD'" }.each do |call, arguments|
    it "are all written before #{call}" do
      expect([output_of("#{five_saves}; #{call}(#{arguments})"), saved]).to eq([%w[queued next], [*1..5]])
    end
  end

  { "exit!" => 1, "exit!(true)" => 0, "Process.exit!(3)" => 3,
    "trap(:USR1) { exit!(4) }; Process.kill(:USR1, $$)" => 4 }.each do |call, status|
    it "are all written before #{call}, which runs no hook" do
      result = run_program("at_exit { puts 'hook' }; #{five_saves}; #{call}; sleep")
      expect([*result.to_a.first(2), result.status.exitstatus, saved]).to eq(["queued\n", "", status, [*1..5]])
    end
  end

  it "leave exec and exit! private" do
    expect([Object.new.respond_to?(:exec), Object.new.respond_to?(:exit!), Process.respond_to?(:exec)])
      .to eq([false, false, true])
  end

  it "are dropped by a second signal, and named" do
    Belay.save("#{@dir}/0.npy", Belay.array(7))
    result = run_program(<<~RUBY, timeout: 30)
      #{five_saves(seconds: Latch::PATIENCE)}
      def $stderr.write(text) = super.tap { Process.kill(:TERM, $$) }
      Process.kill(:TERM, $$); sleep
    RUBY
    dropped = Array.new(5) { %r{\Abelay: dropped the save of #{@dir}/#{_1}.npy \(save_async, .*script.rb:1\)$} }
    expect(result.stderr.lines).to match(["belay: finishing 5 saves; a second signal stops at once\n", *dropped])
    expect([result.status.termsig, Dir.children(@dir), saved]).to eq([15, ["0.npy"], [7]])
  end

  it "are written by the ranks of a launch that is stopped before it has begun to watch them" do
    result = run_program(<<~RUBY)
      READER, writer = IO.pipe
      Belay::Group.launch(1) { nil }
      Belay.const_get(:Launch).prepend(Module.new do
        def watcher_of(rank) = (@was_stopped ? super : (@was_stopped = READER.gets) && Process.kill(:TERM, $$) && sleep)
      end)
      Belay::Group.launch(1) { #{five_saves}; writer.puts; sleep }
    RUBY
    expect([result.stdout, saved, result.status.signaled?]).to eq(["queued\n", [*1..5], true])
  end

  { "TERM to the parent" => "Process.kill(:TERM, $$)", "Ctrl-C" => "Process.kill(:INT, 0)" }.each do |cause, stop|
    it "are written by the ranks of a launch, and by their ensure clauses, after #{cause}" do
      result = run_program(<<~RUBY)
        trap(:INT, "DEFAULT")
        reader, writer = IO.pipe
        Thread.new { 2.times { reader.gets } && #{stop} }
        Belay::Group.launch(2) do |group|
          #{five_saves("\#{group.rank}", seconds: 1)}; writer.puts; sleep
        ensure
          Belay.save("#{@dir}/\#{group.rank}5.npy", one + 5)
        end
      RUBY
      expect([result.stdout, saved, result.status.signaled?]).to eq(["queued\n" * 2, [*1..6] * 2, true])
    end
  end

  ["Process.kill(:TERM, $$); sleep", "exit 1", "raise 'oops'", "exit!"].each do |ending|
    it "are not all that is finished: so is a write to shared memory, after #{ending}" do
      expect(run_program(<<~RUBY).stdout).to eq("[[3.0, 3.0]]\n")
        shared = Belay.zeros(1, 2).share
        Process.wait(fork { shared.add!(Latch.timed(0.15) * 3); #{ending} })
        p shared.to_a
      RUBY
    end
  end

  context "when Puma" do
    def log = File.read("#{@dir}/log")
    def await(&) = Timeout.timeout(60, nil, "Puma is stuck") { sleep 0.02 until yield }

    # Sends the signal once a request has queued the saves and been answered.
    def signal_puma(signal, *options)
      File.write("#{@dir}/config.ru", <<~RUBY)
        require "belay"
        require #{Programs::LOAD.inspect}
        $stdout.sync = true
        run(->(_) { #{five_saves(seconds: 1.5)}; [200, {}, []] })
      RUBY
      pid = Process.spawn(RbConfig.ruby, "-S", "puma", "-I#{Subprocess::ROOT}/lib", "--config", "-", *options,
                          "--bind", "unix://#{@dir}/socket", in: File::NULL, %i[out err] => ["#{@dir}/log", "w"],
                                                             chdir: @dir, pgroup: true)
      waiter = Process.detach(pid)
      await { log.include?(options.empty? ? "Use Ctrl-C" : "booted") }
      UNIXSocket.open("#{@dir}/socket") { _1.write("GET / HTTP/1.0\r\n\r\n") && _1.read }
      Process.kill(signal, pid)
      await { !waiter.alive? || log.scan("Use Ctrl-C").size > 1 || log.match?(/booted.*phase: 1/) }
    ensure
      finished_within?(waiter, 0) if waiter
    end

    { "single" => [[], %w[TERM INT USR2]], "cluster" => [%w[--workers 1], %w[TERM INT USR1 USR2]],
      "preloaded cluster" => [%w[--workers 2 --preload], %w[TERM]] }.each do |mode, (options, signals)|
      signals.each do |signal|
        it "gets #{signal} in #{mode} mode are all written" do
          signal_puma(signal, *options)
          expect([log[/^queued$/], saved, log[/belay: (dropped|unseen).*/]]).to eq(["queued", [*1..5], nil])
        end
      end
    end
  end
end
