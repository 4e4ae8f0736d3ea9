# frozen_string_literal: true

module Belay
  # The wait, as a program ends, for what it must not lose. A first signal cuts it down to the saves and shared memory,
  # and a second ends it.
  class Shutdown
    # Callbacks may go on adding callbacks for this long.
    FOLLOW_UP_SECONDS = 2
    # One request to stop can arrive twice, as timeout(1) signals both a process and its group.
    REPEAT_SECONDS = 0.1
    # A program that has been told to stop says why it has not after this long.
    QUIET_SECONDS = 1

    def initialize(signalled: false)
      @signalled_at = now if signalled
    end

    # What a signal raised meanwhile, or its handler by `exit`, is raised at the end.
    def finish(callbacks: false, collectives: false)
      finish_callbacks if callbacks && !@signalled_at
      finish_writes(collectives && !@signalled_at)
    rescue SignalException, SystemExit => e
      first_signal?(e) ? retry : Native.drop_saves
    ensure
      raise @interruption if @interruption
    end

    private

    def first_signal?(exception)
      @interruption ||= exception
      @signalled_at ||= now
      now - @signalled_at < REPEAT_SECONDS
    end

    def finish_callbacks
      return unless Native.finish_callbacks

      deadline = now + FOLLOW_UP_SECONDS
      nil while Native.finish_callbacks && now < deadline
    end

    # A collective is waited for only at a good end, since the other ranks may never make the call.
    def finish_writes(ends_well)
      announce_saves if @signalled_at || in_handler?
      Native.finish_saves
      Native.check_writes if ends_well
      Native.finish_sharing if ends_well || !Native.collectives?
    end

    def announce_saves
      left = Native.finish_saves(timeout: QUIET_SECONDS)
      return if left.zero?

      # Ruby runs no handler inside another, so the system must act on the second signal.
      %w[INT TERM].each { |signal| trap(signal, "SYSTEM_DEFAULT") } if in_handler?
      $stderr.write("belay: finishing #{left} #{left == 1 ? "save" : "saves"}; a second signal stops at once\n")
    rescue IOError, SystemCallError
      nil # The terminal has gone, which may be why the signal came.
    end

    def in_handler?
      Mutex.new.synchronize { false }
    rescue ThreadError
      true
    end

    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
  end
  private_constant :Shutdown
end
