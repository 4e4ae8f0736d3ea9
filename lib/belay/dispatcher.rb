# frozen_string_literal: true

module Belay
  # The Ruby thread that runs callbacks, and collects garbage while queued work allocates. It ends when it has neither
  # to do. It takes no Mutex, so that a signal handler can start it; should two ever start, the extension lets only one
  # run a callback at a time.
  module Dispatcher
    class << self
      # False if the system has no thread to give. Ruby refuses one in other words when it is shutting down.
      def start
        Lifecycle.arm_exit
        return true if @thread&.alive?
        return false unless Native.memory_for_thread?

        @thread = Thread.new { run }
        true
      rescue ThreadError => e
        !e.message.start_with?("can't create Thread")
      end

      # A child that was forked by a callback is still inside it, so that thread will run no other.
      def after_fork = (@thread = nil)

      # Whether it waits, with no timeout, for another thread. Only `inspect` tells that from a sleep or from I/O.
      def blocked? = @thread.inspect.end_with?(" sleep_forever>")

      private

      def run
        Thread.current.name = "belay-callbacks"
        # A thread inherits its starter's mask, and one that cannot be killed would hold up exit.
        Thread.handle_interrupt(Object => :immediate) { nil while run_next }
      ensure
        @thread = nil if @thread == Thread.current
        start if Native.callbacks?
      end

      def run_next
        block, *arguments = Native.next_callback
        block&.call(*arguments)
        !block.nil?
      rescue Exception => e # rubocop:disable Lint/RescueException -- nothing that one callback raises may stop another
        report(e)
        true
      ensure
        Native.finish_callback
      end

      def report(error)
        Native.note_raising_callback
        $stderr.write("belay: a callback raised #{error.full_message(highlight: false)}")
      rescue StandardError
        nil # There is nowhere left to say it.
      end
    end
  end
end
