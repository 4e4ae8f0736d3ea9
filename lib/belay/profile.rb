# frozen_string_literal: true

require "json"

module Belay
  # What Belay.profile returns: the time that each kind of operation took, summed over threads.
  class Profile
    # One line of the summary. A fused kernel is named for its operations, as in "fused(* + tanh)".
    class Entry
      private_class_method :new

      attr_reader :name, :runs, :seconds

      def initialize(name, spans)
        @name = name
        @runs = spans.uniq(&:run).size
        @seconds = spans.sum(&:duration) / 1e6
      end
    end

    Span = Struct.new(:run, :name, :origin, :shapes, :thread, :role, :start, :duration)
    HEADINGS = ["runs", "total ms", "mean us", "share", "line", "shapes", "operation"].freeze
    # So many columns, from the first, are numbers.
    FIGURES = 4
    private_constant :Span, :HEADINGS, :FIGURES

    class << self
      private

      # The file is opened first, so that a bad path is known before the work rather than after it.
      def take(path, &)
        return trace(&) if path.nil?

        File.open(File.path(path), File::WRONLY | File::CREAT) do |file|
          trace(&).tap do |profile|
            file.truncate(0) if file.stat.file?
            profile.__send__(:write_trace, file)
          end
        end
      end

      def trace
        raise Error, "a profile is already being taken" unless Native.start_trace

        begin
          yield
          Native.finish_work
        ensure
          spans, dropped = Native.stop_trace
        end
        new((spans || []).map { |fields| Span.new(*fields) }, dropped || 0)
      end
    end
    private_class_method :new

    # The entries, slowest first.
    attr_reader :entries

    def initialize(spans, dropped)
      @spans = spans
      @dropped = dropped
      entries = spans.group_by(&:name).map { |name, group| Entry.__send__(:new, name, group) }
      @entries = entries.sort_by { |entry| -entry.seconds }.freeze
    end

    # A row for each operation, line of the program and combination of shapes, slowest first.
    def to_s
      columns = [HEADINGS, *rows].transpose.map.with_index do |cells, at|
        width = cells.map(&:size).max
        cells.map { |cell| at < FIGURES ? cell.rjust(width) : cell.ljust(width) }
      end
      lines = columns.transpose.map { |cells| cells.join("  ").rstrip }
      lines << "The trace was full, and #{@dropped} later spans are left out." if @dropped.positive?
      lines.join("\n")
    end
    alias inspect to_s

    private

    def rows
      total = entries.sum(&:seconds)
      groups = @spans.group_by { |span| [span.name, span.origin, span.shapes] }.values
      pairs = groups.map { |spans| [Entry.__send__(:new, spans.first.name, spans), spans.first] }
      pairs.sort_by { |entry, _| -entry.seconds }.map { |entry, span| cells_for(entry, span, total) }
    end

    def cells_for(entry, span, total)
      [entry.runs.to_s, format("%.3f", entry.seconds * 1e3), format("%.1f", entry.seconds * 1e6 / entry.runs),
       format("%.1f%%", entry.seconds * 100 / total), File.basename(span.origin[/, queued at (.*)\z/m, 1].to_s),
       span.shapes, entry.name]
    end

    # Chrome's trace event format, which Perfetto reads.
    def write_trace(file)
      threads = @spans.uniq(&:thread).map do |span|
        name = "#{span.role} #{span.thread}"
        { ph: "M", name: "thread_name", pid: Process.pid, tid: span.thread, args: { name: } }
      end
      file.write(JSON.generate(traceEvents: threads + @spans.map { |span| event_for(span) }))
    end

    def event_for(span)
      { ph: "X", cat: "belay", name: span.name, pid: Process.pid, tid: span.thread,
        ts: span.start.round(3), dur: span.duration.round(3), args: { call: span.origin, shapes: span.shapes } }
    end
  end
end
