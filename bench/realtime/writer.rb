# frozen_string_literal: true

require "eventmachine"

module Latency
  # Writes scalars into a matrix of any library, along its rows, and times them. All times are in nanoseconds.
  class Writer
    RATE = 100_000
    TICK = 0.001
    # Writes stay within this many rows and columns, so that the order of the axes does not matter.
    SPAN = 256
    VALUE = 1.5

    def self.now = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)
    def self.percentile(values, percent) = values.sort[(values.size - 1) * percent / 100]

    # Each write's time with the clock's own cost taken off, and how late each tick was.
    attr_reader :writes, :lags

    def initialize(matrix)
      @matrix = matrix
      @writes = []
      @blanks = []
      @lags = []
    end

    # The mean cost of a write in a tight loop, the loop's own included.
    def back_to_back(count = 200_000)
      matrix = @matrix
      began = Writer.now
      done = 0
      while done < count
        matrix[(done >> 8) & 255, done & 255] = VALUE
        done += 1
      end
      (Writer.now - began).fdiv(count)
    end

    # Runs a reactor that writes at RATE until `is_over` says so. The block can give the reactor more to do.
    def paced(is_over)
      EventMachine.run do
        @began = Writer.now
        schedule(is_over)
        yield if block_given?
      end
      @seconds = (Writer.now - @began) / 1e9
      clock = Writer.percentile(@blanks, 50)
      @writes.map! { |time| time - clock }
      self
    end

    def rate = @writes.size / @seconds

    private

    def schedule(is_over)
      due = Writer.now + (TICK * 1e9)
      EventMachine.add_timer(TICK) do
        @lags << (Writer.now - due)
        next EventMachine.stop if is_over.call

        ((Writer.now - @began) * RATE / 1_000_000_000).then { |owed| write(@writes.size) while @writes.size < owed }
        schedule(is_over)
      end
    end

    def write(number)
      row = number / SPAN % SPAN
      column = number % SPAN
      first = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)
      second = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)
      @matrix[row, column] = VALUE
      third = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)
      @blanks << (second - first)
      @writes << (third - second)
    end
  end
end
