# frozen_string_literal: true

module Speed
  # Each row's ratio as a bar on a log axis, in SVG. It brings its own background, so any page's colour suits it.
  class Chart
    WIDTH = 860
    LEFT = 310
    RIGHT = WIDTH - 30
    TOP = 74
    STEP = 18
    STYLE = <<~CSS
      text { font: 12px Helvetica, Arial, "DejaVu Sans", sans-serif; fill: #1f2328 }
      .page { fill: #ffffff } .grid { stroke: #d8dee4 } .par { stroke: #59636e } .target { stroke: #1f2328 }
      .good { fill: #2f81d6 } .bad { fill: #e0701a }
      @media (prefers-color-scheme: dark) {
        text { fill: #e6edf3 } .page { fill: #0d1117 }
        .grid { stroke: #30363d } .par { stroke: #9198a1 } .target { stroke: #e6edf3 }
      }
    CSS

    def initialize(rows)
      @rows = rows
      low, high = [0.5, 2, *rows.filter_map(&:ratio), *rows.filter_map(&:target)].minmax
      @powers = Math.log2(low).floor..Math.log2(high).ceil
    end

    def to_s
      height = y(@rows.size) + 6
      <<~SVG
        <svg xmlns="http://www.w3.org/2000/svg" width="#{WIDTH}" height="#{height}" viewBox="0 0 #{WIDTH} #{height}">
        <style>\n#{STYLE}</style>
        <rect class="page" width="#{WIDTH}" height="#{height}" rx="6"/>
        #{[*legend, *grid, *@rows.each_with_index.flat_map { |row, index| bar(row, y(index)) }].join("\n")}
        </svg>
      SVG
    end

    def x(ratio) = (LEFT + ((RIGHT - LEFT) * (Math.log2(ratio) - @powers.begin) / (@powers.size - 1))).round(1)

    private

    def y(index) = TOP + (STEP * index)

    def text(x, y, words, anchor = "start")
      %(<text x="#{x}" y="#{y + 4}" text-anchor="#{anchor}">#{words.encode(xml: :text)}</text>)
    end

    def line(kind, x, top, bottom, width = 1)
      %(<path class="#{kind}" d="M#{x} #{top}V#{bottom}" stroke-width="#{width}"/>)
    end

    def box(kind, left, right, y)
      %(<rect class="#{kind}" x="#{left}" y="#{y - 5}" width="#{(right - left).round(1)}" height="10"/>)
    end

    def legend
      [text(16, 20, "Belay's time over the best peer's (left is faster)"),
       box("good", 380, 394, 20), text(400, 20, "Within its target, or 1"),
       box("bad", 560, 574, 20), text(580, 20, "Beyond it"), line("target", 680, 12, 28, 2), text(688, 20, "Target")]
    end

    def grid
      @powers.flat_map do |power|
        at = x(2.0**power)
        [text(at, TOP - 26, (2**power).to_s, "middle"), line(power == 0 ? "par" : "grid", at, TOP - 14, y(@rows.size))]
      end
    end

    def bar(row, y)
      label = text(LEFT - 50, y, row.name.delete("`"), "end")
      return [label, text(LEFT - 8, y, "none", "end")] unless row.ratio

      [label, text(LEFT - 8, y, format("%.2f", row.ratio), "end"),
       box(row.ratio <= (row.target || 1) ? "good" : "bad", *[x(1), x(row.ratio)].sort, y),
       *(line("target", x(row.target), y - 8, y + 8, 2) if row.target)]
    end
  end
end
