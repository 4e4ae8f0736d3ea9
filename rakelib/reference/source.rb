# frozen_string_literal: true

require_relative "operation"

module Descriptions
  # Finds the descriptions in a file. In Rust, each is a run of `//|` lines directly above an operation's row:
  #
  #   //| # Sorting and searching
  #   //| The `k` largest elements along an axis, and their positions.
  #   //| @param axis: Integer? = -1; largest: bool = true
  #   //| @return [NDArray, NDArray]
  #   //|   Belay.array([10, 50, 30]).topk(2).map(&:to_a) # => [[50, 30], [1, 2]]
  #   rows.operation("topk", "array, k, axis:, largest:", |it| {
  #
  # The heading is optional, and lasts until the file's next one. The parameters are those of the row, and `@param`
  # gives a type and a default only where Parameter::COMMON does not. The result is an NDArray unless `@return` says
  # otherwise; `@return TYPE if mode: :r` and `@return TYPE if no keywords` add overloads. The example is indented.
  #
  # In Ruby the lines begin with `# |`, and are above a line such as `operation def ptp(array, axis: nil)`. That gives
  # the defaults, so `@param` gives only types. Every scope but `generator` adds `out:`.
  class Source
    MARK = %r{^ *(?://|\# )\| ?}
    DESCRIPTION = /(?:#{MARK}.*\n)+/
    DEFINITION = /\A *(?<scope>\w+) def (?<name>\w+[?!]?)\((?<parameters>[^)]*)\)/
    # A row of the binding has a signature, as a string or a constant. A row of the elementwise table has operands.
    ROW = /\A[^"]*?(?:Scope::(?<scope>\w+),\s*)?"(?<name>\w+[?!]?)"
           (?:,\s*(?:"(?<signature>[^"]+)"|(?<constant>[A-Z_]+))|\ \((?<operands>\w+(?:,\ \w+)?)\))/x

    # `others` are the texts in which to look for a constant that this file does not define.
    def initialize(path, text, others)
      @path = path
      @text = text
      @others = others
    end

    def operations
      section = File.basename(@path, ".*").tr("_", " ").capitalize
      @text.enum_for(:scan, DESCRIPTION).map { Regexp.last_match }.map do |comment|
        lines = comment[0].lines(chomp: true).map { _1.sub(MARK, "") }
        section = lines.shift.delete_prefix("# ") if lines.first.start_with?("# ")
        operation(section, lines, comment.post_match)
      rescue ArgumentError => e
        raise ArgumentError, "#{@path}:#{comment.pre_match.count("\n") + 1}: #{e.message}"
      end
    end

    private

    def operation(section, lines, code)
      return ruby_operation(section, lines, code) if @path.end_with?(".rb")

      row = ROW.match(code) or raise ArgumentError, "a description must be followed by a row's name and signature"
      Operation.new(name: row[:name], scope: row[:scope] || "Operation", signature: signature(row), section:, lines:)
    end

    def ruby_operation(section, lines, code)
      found = DEFINITION.match(code) or raise ArgumentError, "a description must be followed by a scope and a def"
      parameters = found[:parameters].split(/,\s+(?=\*?[a-z_]\w*(?:[:,]| =|\z))/).map { _1.partition(/ = |: ?/) }
      words = parameters.map { |name, mark, default| "#{name}#{suffix(mark, default)}" }
      words << "out:" unless found[:scope] == "generator"
      defaults = parameters.reject { _1.last.empty? }.to_h { _1.values_at(0, 2) }
      scope = found[:scope].delete_prefix("in_").split("_").map(&:capitalize).join
      Operation.new(name: found[:name], scope:, signature: words.join(", "), section:, lines:, defaults:)
               .tap { _1.definition = [File.basename(@path, ".rb").capitalize, found[:scope]] }
    end

    def suffix(mark, default) = mark.include?(":") ? (default.empty? && "!") || ":" : mark.strip.tr("=", "?")

    def signature(row)
      return row[:signature] if row[:signature]

      constant = row[:constant] || (row[:operands].include?(",") ? "BINARY" : "UNARY")
      found = [@text, *@others].filter_map { _1[/const #{constant}: &str = "(.+)";/, 1] }
      found.first or raise ArgumentError, "there is no signature named #{constant}"
    end
  end
end
