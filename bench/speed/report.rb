# frozen_string_literal: true

module Speed
  # A run's record as Markdown that also reads well in a terminal.
  class Report
    attr_reader :rows

    def initialize(record)
      @record = record
      @machine = record[:machine]
      @rows = record[:rows].map { |row| Row.new(row) }
    end

    def to_s
      sections = { "Whole programs" => with_mean("programs"), "Through `Belay.compile`" => comparison("compiled"),
                   "Signals, groups and tables" => with_mean("analysis"),
                   "Targets" => comparison("targeted"), "Other work" => comparison("general"), "Scaling" => scaling,
                   "Between two processes" => processes, "Errors and differences" => list(rows.flat_map(&:notes)),
                   "Hardware and versions" => list(setting) }
      sections.compact.map { |title, body| "### #{title}\n\n#{body}\n" }.join("\n")
    end

    private

    def with_mean(group)
      ratios = rows.select { |row| row.group == group }.filter_map(&:ratio)
      return comparison(group) if ratios.empty?

      mean = Math.exp(ratios.sum { |ratio| Math.log(ratio) } / ratios.size)
      "#{comparison(group)}\n\nThe geometric mean of these ratios is #{format("%.2f", mean)}."
    end

    def comparison(group)
      libraries = @record[:versions].keys
      table(["Work", *LIBRARIES.values_at(*libraries), "Ratio", "At most", "Verdict", "Belay's rate"], group) do |row|
        [*libraries.map { |library| row.cell(library) }, *judgement(row), rate(row)]
      end
    end

    def scaling
      table(["Work", "Large", "Small", "Ratio", "At most", "Verdict"], "scaling") do |row|
        [row.cell(:large), row.cell(:small), *judgement(row)]
      end
    end

    def processes
      table(["Work", "Belay", "Open MPI", "Limit", "Ratio", "At most", "Verdict"], "processes") do |row|
        [*%i[belay open_mpi limit].map { |label| row.cell(label) }, *judgement(row)]
      end
    end

    def judgement(row) = [row.ratio ? format("%.2f", row.ratio) : "", row.target.to_s, row.verdict]

    def rate(row)
      { bytes: "GB/s", flops: "GFLOP/s" }
        .filter_map { |key, unit| format("%.0f %s", row.rate(key) / 1e9, unit) if row.rate(key) }.join
    end

    def table(headings, group)
      body = rows.select { |row| row.group == group }.map { |row| [row.name, *yield(row)] }
      Targets.table([headings, *body]) unless body.empty?
    end

    def list(items) = (items.map { |item| "- #{item}" }.join("\n") if items.any?)

    def setting
      [
        "#{@machine[:cpu]}, #{@machine[:cores]} cores, #{@machine[:memory] >> 30} GiB, " \
        "transparent huge pages `#{@machine[:huge_pages]}`",
        *limits,
        *@record[:versions].map { |library, version| "#{LIBRARIES[library]} #{version}" },
        *@machine[:settings].map { |name, value| "`#{name}=#{value}`" },
        "Medians of #{@record[:rounds]} rounds"
      ]
    end

    def limits
      return [] unless (found = @machine[:limits])

      read, copy, flops = found.values_at(:read, :copy, :flops).map { |rate| (rate / 1e9).round }
      ["Memory bandwidth: #{read} GB/s reading, #{copy} GB/s copying (bytes read plus bytes written)",
       "Peak arithmetic: #{flops} GFLOP/s in float32, with #{found[:simd]}"]
    end
  end
end
