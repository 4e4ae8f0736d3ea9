# frozen_string_literal: true

require_relative "shutdown"

module Belay
  # What happens at a fork and at exit.
  module Lifecycle
    # Prepended to Process. Work is finished first, so that the child does not do it all again.
    module Forks
      def _fork
        Native.drain
        super.tap { |pid| Lifecycle.after_fork if pid.zero? }
      end

      def daemon(...)
        Native.drain
        super.tap { Lifecycle.after_fork(has_parent: false) }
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
      rescue SignalException, SystemExit
        is_clean = !Native.report_losses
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
        at_exit { finish($!) } # rubocop:disable Style/SpecialGlobalVars -- English would add globals to the program
        nil
      end

      # Finalizers run after every at_exit hook, and a test runner's hook may still need the group.
      # A process that fails does not leave, so that mpirun ends the others.
      def arm_mpi
        arm_exit
        @arm_mpi ||= ObjectSpace.define_finalizer(Group, proc { Native.leave_mpi if @ends_well })
        nil
      end

      def after_fork(has_parent: true)
        Native.after_fork(has_parent)
        Dispatcher.after_fork
        # The hook is spent if the parent was already in it.
        @armed = false
        arm_exit
        Random.__send__(:after_fork)
      end

      # Before an ending that runs no hook. Returns whether all is well.
      def leave
        return true unless Ractor.current == Ractor.main

        Shutdown.new.finish
        !Native.report_losses
      end

      private

      # The extension reports what is left, after the last hook.
      def finish(cause)
        @ends_well = cause.nil? || (cause.is_a?(SystemExit) && cause.success?)
        Native.keep_exit_status unless @ends_well
        Shutdown.new(signalled: cause.is_a?(SignalException))
                .finish(callbacks: (cause in nil | SystemExit), collectives: @ends_well)
      rescue SignalException, SystemExit => e
        @ends_well = false
        Native.keep_exit_status unless e.is_a?(SystemExit) && e.success?
        raise
      ensure
        @armed = false
      end
    end
  end
end
