# frozen_string_literal: true

require "belay"
require "zlib"
require_relative "../late_shortages"

module Soak
  # A seeded sequence of steps over arrays of its own. However many calls a step makes, only its last act changes the
  # program's state, so a step that is cut short must leave the state of just before it or of just after.
  class Program
    Step = Struct.new(:name, :kind, :calls, :weight)

    # What the failing steps raise, at the call or at the read.
    FAILURES = [IndexError, ZeroDivisionError].freeze
    ROLL = 1 << 60
    RUN = 10
    RETRY_SECONDS = 0.0005

    class << self
      def steps = @steps ||= []

      private

      # Declares the next method a step that makes so many calls of Belay's methods.
      def step(kind, calls:, weight:) = @next_step = [kind, calls, weight]

      def method_added(name)
        super
        steps << Step.new(name, *@next_step) if @next_step
        @next_step = nil
      end
    end

    attr_reader :taken, :refusals, :failed_reads

    def initialize(seed)
      @random = Random.new(seed)
      @taken = @refusals = @failed_reads = @callbacks = 0
      @reads = []
      @kept = []
      @heard = Queue.new
      @late_shortages = LateShortages.count
      forget_calls
    end

    def length = @plan.size

    # A block is given each step, and a lambda that takes it.
    def take(count)
      last = @taken + count
      while @taken < last
        step = @plan[@taken]
        roll = @random.rand(ROLL)
        block_given? ? yield(step, -> { attempt(step.name, roll) }) : attempt(step.name, roll)
        @taken += 1
      end
    end

    def try_every_step
      self.class.steps.each { |step| attempt(step.name, @random.rand(ROLL)) }
      digest
    end

    # The calls of the steps taken, by kind. Those that set up the arrays, or digest them, are not counted.
    def calls
      @plan[@counted_from...@taken].each_with_object(Hash.new(0)) { |step, sums| sums[step.kind] += step.calls }
    end

    def forget_calls = @counted_from = @taken

    # A checksum of each part of the state, or nil for one that memory was too short to compute or to write.
    def digest(interrupted: false)
      Program.wait_all if interrupted
      checksums(interrupted).transform_values { _1 if LateShortages.count == @late_shortages }
    end

    # Other programs' failures are theirs to see.
    def self.wait_all
      Belay.wait_all
      true
    rescue Belay::OutOfMemoryError, *FAILURES
      false
    rescue Belay::DeviceError => e
      raise unless e.message.include?("was forked")
    end

    private

    def checksums(interrupted)
      heard = Array.new(interrupted ? @heard.size : @callbacks) { @heard.pop }
      heard.each { @heard << _1 }
      parts = arrays.transform_values { |list| checksum_of_all(list) }
      { reads: Zlib.crc32(@reads.pack("E*")), kept: checksum_of_all(@kept), heard: (heard.sum if heard.all?), **parts }
    end

    # Each program favours some steps and leaves others out, which reaches states that an even mix never does.
    # Common steps come in runs, as they do in loops.
    def plan(steps, lengths)
      runs = steps.flat_map do |step|
        share = step.weight * [0, 1, 1, 2].sample(random: @random)
        step.weight < RUN ? Array.new(share, [step]) : Array.new(share / RUN, [step] * RUN)
      end
      length = @random.rand(lengths)
      @plan = [steps.first]
      @plan.concat(runs.sample(random: @random) || @plan) while @plan.size < length
    end

    # A call that a full queue refuses must have changed nothing, so the step is made again with the same choices.
    def attempt(name, roll)
      @roll = roll
      __send__(name)
    rescue Belay::BacklogError
      @refusals += 1
      sleep RETRY_SECONDS
      retry
    end

    def pick(count)
      choice = @roll % count
      @roll /= count
      choice
    end

    def value = pick(100)

    # A read that is made again must make the same choices.
    def read(roll = @roll)
      @roll = roll
      @reads << yield
    rescue *FAILURES => e
      retry if raised_once?(e)
      @failed_reads += 1
      @reads << -1
    end

    def listen(array)
      array.on_ready do |result, error|
        @heard << (result || raised_once?(error) ? checksum(array) : checksum_of_failure(error))
      end
      @callbacks += 1
    end

    def checksum_of_all(list)
      sums = list.map { checksum(_1) }
      Zlib.crc32(sums.pack("L*")) if sums.all?
    end

    # A read that needs memory, as for a GPU's array, is refused like any call while queued work holds it all.
    def checksum(array)
      Zlib.crc32(array.to_binary)
    rescue Belay::BacklogError
      sleep RETRY_SECONDS
      retry
    rescue Belay::OutOfMemoryError, *FAILURES => e
      retry if raised_once?(e)
      checksum_of_failure(e)
    end

    # Which read gets the error of a failed write depends on other programs' `wait_all`, so only the values count.
    def raised_once?(error) = error.message.include?("changed nothing")

    def checksum_of_failure(error) = error.is_a?(Belay::OutOfMemoryError) ? nil : 1
  end
end
