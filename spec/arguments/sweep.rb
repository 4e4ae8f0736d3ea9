# frozen_string_literal: true

# Usage: ruby -Ilib spec/arguments/sweep.rb SEED CALLS_PER_METHOD [METHODS]
# Calls every public method, or those that match METHODS, with one part of a valid call spoiled, or all. It prints
# each call that crashes, hangs or meets an internal error, as source for `Sweep::Scope[...]`, and then the totals.
require "belay/eventmachine"
require "belay/mxnet"
require "stringio"
require "tmpdir"

begin
  require "numo/narray"
rescue LoadError
  require_relative "../files/numo_stand_in"
end

%w[call public_methods scope values valid_calls variations verdict runner].each { require_relative "sweep/#{_1}" }

module Sweep
  # The calls are made in a child, which notes each in a file first. If it dies or stalls, another takes over.
  class Supervisor
    PATIENCE_SECONDS = Integer(ENV.fetch("BELAY_SWEEP_PATIENCE", 60))
    NOTE_BYTES = 4096

    def initialize(seed, count, pattern)
      @methods = PublicMethods.all.select { PublicMethods.label(_1).match?(pattern) }
      @notes = File.open("notes", "w+b")
      @runner = Runner.new(seed, count) { |call| @notes.pwrite("#{@at} #{call}"[0, NOTE_BYTES / 2] << "\0", 0) }
    end

    def run(first = 0)
      counts = watch(Thread.new { launch(first) })
      return puts("#{counts[:methods]} methods, #{counts[:answered]} answered, #{counts[:refused]} refused") if
        counts in Hash

      at, call = note.split(" ", 2)
      puts "#{call}\n  #{counts}"
      run(Integer(at) + 1)
    end

    private

    def note = @notes.size.zero? ? "" : @notes.pread(NOTE_BYTES, 0)[/\A[^\0]*/]

    # Gives the counts, or what became of the child. Killing the thread kills the child.
    def watch(thread)
      last = nil
      until thread.join(PATIENCE_SECONDS)
        return thread.kill.join && "hangs" if last == note

        last = note
      end
      thread.value
    end

    def launch(first)
      Belay::Group.launch(1) { |group| work(group, first) }.first
    rescue Belay::GroupError => e
      # Some calls are given callbacks that raise, for which a child that gets to the end has status 1.
      return e.message unless File.exist?("counts") && e.message.end_with?("status 1")

      Marshal.load(File.binread("counts")) # rubocop:disable Security/MarshalLoad
    end

    def work(group, first)
      Scope.group = group
      # What callbacks raise goes here. A panic is written to the descriptor, and so is still seen.
      $stderr = StringIO.new
      (first...@methods.size).each { @runner.sweep(@methods[@at = _1]) }
      @runner.counts.tap { File.binwrite("counts", Marshal.dump(_1)) }
    end
  end
end

$stdout.sync = true
# Large requests are refused, not served slowly.
Sweep::Scope.configure(memory_limit: 32 << 20)
Process.setrlimit(:DATA, 2 << 30)
Dir.mktmpdir("belay") do |folder|
  Dir.chdir(folder) { Sweep::Supervisor.new(Integer(ARGV[0]), Integer(ARGV[1]), Regexp.new(ARGV[2] || "")).run }
end
