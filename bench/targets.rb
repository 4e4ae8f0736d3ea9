# frozen_string_literal: true

# Prints measured figures beside their limits, as a Markdown table.
module Targets
  Figure = Struct.new(:name, :value, :unit, :limit) do
    def met? = limit.nil? || value <= limit

    def cells
      return [name, amount(value), "", ""] unless limit

      [name, amount(value), amount(limit), met? ? "met" : "missed"]
    end

    private

    def amount(number) = "#{number >= 100 ? number.round : format("%.3g", number)} #{unit}".strip
  end

  # Returns whether every figure is within its limit.
  def self.report(figures)
    puts table([["Figure", "Measured", "At most", "Verdict"], *figures.map(&:cells)])
    figures.all?(&:met?)
  end

  # The first row is the headings. Columns with nothing under theirs are left out.
  def self.table(rows)
    columns = rows.transpose.reject { |column| column.drop(1).all?(&:empty?) }.map do |column|
      width = column.map(&:size).max
      column.map { |cell| cell.ljust(width) }.insert(1, "-" * width)
    end
    columns.transpose.map { |cells| "| #{cells.join(" | ")} |" }.join("\n")
  end
end
