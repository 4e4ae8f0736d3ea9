# frozen_string_literal: true

require "etc"
require "tempfile"

# Runs commands side by side. Each one's output is printed whole when it ends, and a failure's is printed last.
module Jobs
  class Failure < StandardError; end

  # More than the cores, since specs often sleep and a build often waits for one crate.
  SLOTS = SizedQueue.new(Etc.nprocessors + 3)
  RAKE = [RbConfig.ruby, "-S", "rake"].freeze
  RSPEC = [RbConfig.ruby, "-S", "rspec"].freeze

  @failures = []
  at_exit { warn(*@failures) }

  class << self
    # Waits for a slot, runs the command, and returns its output.
    def run(*command, env: {}, name: command.join(" "))
      title = [*env.map { _1.join("=") }, name].join(" ")
      output, is_success, seconds = in_slot(title) { capture(env, command) }
      report = "== #{is_success ? "Passed" : "FAILED"} in #{seconds.round} s: #{title}"
      return output.tap { $stdout.write("#{output}#{report}\n") && $stdout.flush } if is_success

      @failures << "#{output}#{report}"
      raise Failure, "failed: #{title}"
    end

    # Calls the block with every item at once, and raises the first error once all have ended.
    def each(items)
      threads = items.map do |item|
        Thread.new do
          yield(item) && nil
        rescue StandardError => e
          e
        end
      end
      errors = threads.map(&:value).grep(StandardError)
      raise errors.first if errors.any?
    end

    def invoke(*tasks) = each(tasks) { Rake::Task[_1].invoke }

    private

    def in_slot(title)
      SLOTS << title
      yield
    ensure
      SLOTS.pop(true) unless SLOTS.empty?
    end

    # Into a file, since a process that a spec leaves behind would keep a pipe open.
    def capture(env, command)
      Tempfile.create("belay-job") do |log|
        started = Process.clock_gettime(Process::CLOCK_MONOTONIC)
        is_success = system(env, *command, in: File::NULL, %i[out err] => log)
        output = is_success.nil? ? "#{command.first} cannot be run\n" : File.read(log, encoding: "UTF-8").scrub
        [output, is_success, Process.clock_gettime(Process::CLOCK_MONOTONIC) - started]
      end
    end
  end
end
