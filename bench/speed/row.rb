# frozen_string_literal: true

module Speed
  # The figures that follow from one case's record. Its first entry is the subject; the others are what it is held to.
  class Row
    def self.median(values)
      sorted = values.sort
      (sorted[(sorted.size - 1) / 2] + sorted[sorted.size / 2]) / 2.0
    end

    def self.duration(seconds)
      rounded = Float(format("%.3g", seconds))
      unit, scale = { "s" => 1, "ms" => 1e3, "µs" => 1e6 }.find { |_, factor| rounded * factor >= 1 } || ["ns", 1e9]
      format("%.3g %s", rounded * scale, unit)
    end

    def initialize(record)
      @record = record
      @entries = record[:entries]
      @subject, *@others = @entries.keys
    end

    def name = @record[:name]
    def group = @record[:group]
    def target = @record[:target]
    def seconds(label) = @entries.dig(label, :rounds)&.then { |rounds| Row.median(rounds) }
    def best = @others.select { |label| seconds(label) }.min_by { |label| seconds(label) }
    def ratio = (seconds(@subject) / seconds(best) if best && !problem(@subject))
    def broken? = !problem(@subject).nil?

    # How much of +key+ (:bytes or :flops) the subject gets through in a second.
    def rate(key) = (@record[key] / seconds(@subject) if @record[key] && !broken?)

    def cell(label)
      return "raised" if @entries.dig(label, :error)
      return "" unless seconds(label)

      "#{Row.duration(seconds(label))}#{" (differs)" if problem(label)}"
    end

    def verdict
      return "failed" if broken?
      return "" unless ratio && target

      ratio <= target ? "met" : "missed"
    end

    def notes
      troubled = @entries.keys.select { |label| problem(label) }
      troubled.map { |label| "#{name}, #{LIBRARIES.fetch(label, label)}: #{problem(label)}" }
    end

    private

    # Results are held to the exact one if the case has it, or else to the first peer's.
    def problem(label)
      entry = @entries[label]
      reference = @record[:exact] || @others.filter_map { |other| @entries[other][:summary] }.first
      entry[:error] || (Summary.difference(entry[:summary], reference) if entry[:summary] && reference)
    end
  end
end
