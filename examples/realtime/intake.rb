# frozen_string_literal: true

require_relative "batch"
require_relative "checkpoint"
require_relative "parser"

module Realtime
  # Decides where each line goes in a ring buffer (a row per time, a column per channel) and when an analysis
  # is due. The live run and the replay share these decisions and nothing else: each brings its own ring.
  class Intake
    attr_reader :readings, :skipped

    # The block gets each Batch at the moment when the ring must be analysed.
    def initialize(ring, options, start = Checkpoint.blank(options.window).progress, &on_batch)
      @ring = ring
      @options = options
      @on_batch = on_batch
      @parser = Parser.new
      @start = start
      @rows = start.rows
      @times = start.times.dup
      @columns = start.channels.each_with_index.to_h
      @spellings = {}
      @unscored = {}
      @lines = @digest = @readings = @skipped = 0
      channels.each { |name| check_spelling(name) }
    end

    # Gives a complaint if the line was skipped or looks mistyped, and otherwise nil.
    def take(line)
      complaint = @lines < @start.lines ? pass_over(line) : read(line)
      @lines += 1
      @digest = Zlib.crc32(line, @digest)
      "line #{@lines}#{complaint}" if complaint
    end

    def flush
      return if @unscored.empty?

      batch = Batch.of(@unscored)
      @unscored = {}
      @on_batch.call(batch)
    end

    def channels = @columns.keys

    # It goes with the ring as a Batch is yielded, and after a flush.
    def progress
      oldest = @rows.each_value.first || 0
      Progress.new(window: @options.window, times: @times.dup, oldest:, channels:, lines: @lines, digest: @digest)
    end

    private

    # An earlier run took this line, but it may be a header.
    def pass_over(line)
      @parser.parse(line)
      nil
    rescue InputError
      nil
    end

    def read(line)
      reading = @parser.parse(line)
      return unless reading

      known = @columns.key?(reading.channel)
      store(reading)
      check_spelling(reading.channel) unless known
    rescue InputError => e
      @skipped += 1
      " skipped: #{e.message}"
    end

    def store(reading)
      check_room(reading)
      row = @rows[reading.time] || open_row(reading.time)
      column = @columns[reading.channel] ||= @columns.size
      @ring.write(row, column, reading.value)
      (@unscored[row] ||= {})[column] = reading
      @readings += 1
    end

    def check_room(reading)
      if @columns.size == @options.channels && !@columns.key?(reading.channel)
        raise InputError, "channel #{reading.channel} is one too many; raise --channels from #{@options.channels}"
      end
      return unless too_late?(reading.time)

      raise InputError, "time #{reading.stamp} is older than the whole window; sort by time or raise --window"
    end

    # Names are identifiers, so near misses are pointed out but never merged.
    def check_spelling(name)
      plain = name.ascii_only? ? name : name.unicode_normalize(:nfkc)
      first = @spellings[plain.downcase.delete(" ").chomp(".")] ||= name
      ": channel #{name} is kept apart from #{first}" unless first == name
    end

    def too_late?(time)
      @rows.size == @options.window && !@rows.key?(time) && @rows.each_key.all? { |held| held > time }
    end

    # Hashes keep their order, so the first row is the one held longest.
    def open_row(time)
      is_full = @rows.size == @options.window
      row = is_full ? @rows.first.last : @rows.size
      flush if @unscored.size >= @options.every || @unscored.key?(row)
      @rows.shift if is_full
      @ring.clear(row)
      @times[row] = time.to_s
      @rows[time] = row
    end
  end
end
