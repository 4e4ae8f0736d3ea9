# frozen_string_literal: true

module Belay
  # Forks the ranks of a group, tells those that are left of each one's end, and gathers their outcomes.
  class Launch
    # How long an interrupted launch gives its ranks to begin their exit.
    STOP_SECONDS = 3

    # What the parent knows of a rank. Its outcome is Marshal data, in a file that the rank fills before it ends.
    class Rank
      attr_reader :number, :file
      attr_accessor :pid, :status, :watcher

      def initialize(number)
        @number = number
        @file = File.for_fd(Native.anonymous_file, "r+b")
      end

      def killed? = status&.signaled? || false
      def failed? = status&.success? == false
      def reported? = file.size.positive?
    end

    def initialize(count, block)
      @count = count
      @block = block
      @ranks = []
    end

    def call
      @board = Native.open_board(@count)
      @count.times { |number| start(number) }
      @ranks.each { |rank| rank.watcher = watcher_of(rank) }
      @ranks.map(&:watcher).each(&:join)
      values
    ensure
      clean_up if @board
    end

    private

    def watcher_of(rank)
      raise OutOfMemoryError, "the system refused to allocate a thread's stack" unless Native.memory_for_thread?

      Thread.new { watch(rank) }
    end

    def start(number)
      @ranks << (rank = Rank.new(number))
      parent = Process.pid
      IO.pipe { |reader, writer| fork_rank(rank, reader, writer) { serve(rank, parent) } }
    rescue SystemCallError => e
      raise GroupError, "cannot start rank #{number}: #{e.message}"
    end

    # An interrupt during the fork is raised before the pid is returned, so the child tells it too.
    def fork_rank(rank, reader, writer)
      rank.pid = fork do
        writer.puts(Process.pid)
        [reader, writer].each(&:close)
        yield
      end
    ensure
      writer.close
      rank.pid ||= reader.gets&.to_i
    end

    def serve(rank, parent)
      %w[INT TERM].each { |signal| stop_once_at(signal, rank) }
      group = Native.join_board(@board, rank.number, parent)
      Belay.configure { |config| config.threads = [config.threads / @count, 1].max }
      report(rank, [:value, run_block(group)])
    rescue Exception => e # rubocop:disable Lint/RescueException -- whatever ends a rank is its parent's to report
      reason = e.is_a?(GroupError) ? e.message : "rank #{rank.number} #{describe(e)}"
      report(rank, [e.is_a?(GroupError) ? :consequence : :cause, reason, e.backtrace])
      Native.note_departure(@board, rank.number, reason, false)
      e.is_a?(SignalException) ? raise(SignalException, e.signo) : exit(1)
    end

    # Ctrl-C reaches a rank both by itself and through the parent, and a second signal would drop its saves.
    def stop_once_at(signal, rank)
      before = trap(signal) do
        next if rank.reported?

        report(rank, [:cause, "rank #{rank.number} was stopped by SIG#{signal}"])
        raise signal == "INT" ? Interrupt : SignalException.new(signal)
      end
      trap(signal, before) unless before == "DEFAULT"
    end

    # A failure that the rank has not seen is the launch's.
    def run_block(group)
      @block.call(group).tap do
        Native.finish_callbacks
        Native.finish_saves
        Native.check_writes
        Native.unseen_failure&.then { |failure| raise failure }
      end
    end

    def describe(error)
      return "exited with status #{error.status} before its block ended" if error.is_a?(SystemExit)

      "raised #{error.class}: #{error.message.dup.force_encoding("UTF-8").scrub}"
    end

    def report(rank, outcome)
      data = Marshal.dump(outcome)
      rank.file.rewind
      rank.file.write(data)
      rank.file.truncate(data.bytesize)
    end

    def watch(rank)
      begin
        rank.status = Process.wait2(rank.pid).last
      rescue Errno::ECHILD
        nil # The program reaps its children itself.
      end
      rank.pid = nil
      Native.note_departure(@board, rank.number, ending(rank), rank.killed?)
    end

    def ending(rank)
      signal = rank.status&.termsig
      return "rank #{rank.number} was killed by SIG#{::Signal.signame(signal) || signal}" if signal

      "rank #{rank.number} has ended#{" with status #{rank.status.exitstatus}" if rank.failed?}"
    end

    # A failure that only follows from another's is reported if there is no other.
    def values
      outcomes = @ranks.map { |rank| outcome(rank) }
      _, reason, backtrace = outcomes.assoc(:cause) || outcomes.assoc(:consequence)
      return outcomes.map(&:last) unless reason

      raise(GroupError.new(reason).tap { |error| error.set_backtrace([*backtrace]) if backtrace })
    end

    def outcome(rank)
      rank.file.rewind
      return [:cause, ending(rank)] if rank.killed? || rank.file.eof?

      found = Marshal.load(rank.file) # rubocop:disable Security/MarshalLoad -- this process's own child wrote it
      found.first == :value && rank.failed? ? [:cause, ending(rank)] : found
    rescue ArgumentError, EOFError, TypeError => e
      [:cause, "the value of rank #{rank.number} cannot be loaded: #{e.message}"]
    end

    # No rank outlives a launch that is interrupted.
    def clean_up
      stop(@ranks.select { |rank| watched?(rank) })
    ensure
      signal(@ranks, :KILL)
      @ranks.each do |rank|
        rank.watcher ? rank.watcher.join : rank.pid && watch(rank)
        rank.file.close
      end
      Native.close_board(@board)
    end

    # A signal can come before a running rank has its watcher, and that rank may already have saves to finish.
    def watched?(rank)
      rank.watcher ||= watcher_of(rank) if rank.pid
      !rank.watcher.nil?
    rescue OutOfMemoryError, ThreadError
      false
    end

    # A rank that has reported is on its way out, and is left to finish its saves.
    def stop(ranks)
      watchers = ranks.map(&:watcher)
      signal(ranks.reject(&:reported?), :TERM)
      watchers.each { |watcher| watcher.join(STOP_SECONDS.fdiv(watchers.size)) }
      signal(ranks.reject(&:reported?), :KILL)
      watchers.each(&:join)
    end

    def signal(ranks, name)
      ranks.filter_map(&:pid).each do |pid|
        Process.kill(name, pid)
      rescue Errno::ESRCH
        nil
      end
    end
  end
end
