# frozen_string_literal: true

module Belay
  # What happens at a fork and at exit.
  module Lifecycle
    # At exit, callbacks and other threads may go on adding callbacks and saves for this long.
    FOLLOW_UP_SECONDS = 2
    # One request to stop can arrive twice, as timeout(1) signals both a process and its group.
    REPEAT_SECONDS = 0.1
    # A program that has been told to stop says why it has not after this long.
    QUIET_SECONDS = 1

    # Prepended to Process. Work is finished first, so that the child does not do it all again.
    module Forks
      def _fork
        Native.drain
        super.tap { |pid| Lifecycle.after_fork if pid.zero? }
      end

      def daemon(...)
        Native.drain
        super.tap { Lifecycle.after_fork }
      end
    end

    # The two ways to end that run no at_exit hook. Servers restart by one, and job runners end by the other.
    module Endings
      def exec(...)
        Lifecycle.leave
        super
      end

      def exit!(status = false) # rubocop:disable Style/OptionalBooleanParameter -- it is Kernel's signature
        is_clean = Lifecycle.leave
      ensure
        super(is_clean || !(status in true | 0) ? status : 1)
      end
    end

    # Kernel's own are private, so that objects do not seem to respond to them.
    module PrivateEndings
      include Endings

      private :exec, :exit!
    end

    class << self
      def install
        Process.singleton_class.prepend(Forks)
        [Process, Kernel].each { |owner| owner.singleton_class.prepend(Endings) }
        Object.include(PrivateEndings)
        arm_exit
      end

      # Needed again after each run, since an earlier at_exit hook, such as a test runner's, runs later.
      def arm_exit
        return if @armed

        @armed = true
        at_exit { finish_at_exit($!) } # rubocop:disable Style/SpecialGlobalVars -- English would add globals to the program
        nil
      end

      # Finalizers run after every at_exit hook, and a test runner's hook may still need the group.
      # A process that fails does not leave, so that mpirun ends the others.
      def arm_mpi
        arm_exit
        @arm_mpi ||= ObjectSpace.define_finalizer(Group, proc { Native.leave_mpi if @ends_well })
        nil
      end

      def after_fork
        Native.after_fork
        Dispatcher.after_fork
        # The hook is spent if the parent was already in it.
        @armed = false
        arm_exit
        Random.__send__(:after_fork)
      end

      # Before an ending that runs no hook. Returns whether nothing was lost.
      def leave
        return true unless Ractor.current == Ractor.main

        begin
          finish_writes(false)
        ensure
          has_lost = Native.report_losses
        end
        !has_lost
      end

      private

      # The extension reports what is left, after the last hook.
      def finish_at_exit(cause)
        @ends_well = cause.nil? || (cause.is_a?(SystemExit) && cause.success?)
        Native.keep_exit_status unless @ends_well
        cause.is_a?(SignalException) ? finish_after_signal : finish_unless_signalled(cause)
      ensure
        @armed = false
      end

      def finish_unless_signalled(cause)
        follow_up { Native.finish_callbacks } if cause in nil | SystemExit
        finish_writes(@ends_well)
      rescue SignalException => e
        finish_at_exit(e)
        raise
      end

      # A second signal ends the wait.
      def finish_after_signal(signalled_at = now)
        left = Native.finish_saves(timeout: QUIET_SECONDS)
        say("finishing #{left} #{left == 1 ? "save" : "saves"}; a second signal stops at once") if left.positive?
        finish_writes(false)
      rescue SignalException
        retry if now - signalled_at < REPEAT_SECONDS
      end

      # A collective is waited for only at a good end, since the other ranks may never make the call.
      def finish_writes(ends_well)
        follow_up { Native.finish_saves.positive? }
        Native.finish_sharing if ends_well || !Native.collectives?
      end

      # The block waits, and says whether more has been added meanwhile.
      def follow_up
        return unless yield

        deadline = now + FOLLOW_UP_SECONDS
        nil while yield && now < deadline
      end

      def say(text)
        $stderr.write("belay: #{text}\n")
      rescue IOError, SystemCallError
        nil # The terminal has gone, which may be why the signal came.
      end

      def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    end
  end
end
