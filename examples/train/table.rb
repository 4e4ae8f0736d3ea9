# frozen_string_literal: true

require "stringio"
require "zlib"
require_relative "dataset"

module Train
  # A CSV file as a Dataset. One column holds the labels, which may be words, and the rest hold numbers.
  class Table
    LEAST_ROWS = 5
    SHOWN_CLASSES = 10
    # Squares of larger numbers could overflow when a column's deviation is taken.
    LARGEST = 1e100
    NUMBER = /\A[-+]?[.,]?\d[\d.,]*(e[-+]?\d+)?\z/i
    # A number, a time or a bool.
    FEATURE = %r{\A([-+]?[.,]?\d[-+\d.,:/e utcz]*|true|false)\z}i
    PADDING = /\A[[:space:]]+|[[:space:]\0]+\z/

    # Columns go by their names or their numbers from 1. A +label+ of nil is the last, and a +header+ of nil is guessed.
    def self.read(path, label: nil, ignore: [], header: nil)
      new(path == "-" ? $stdin.binmode.read : File.binread(path), label, ignore, header).dataset
    rescue InputError, SystemCallError => e
      problem = (e in InputError) ? e.message : "cannot be read: #{e.class.new.message}"
      raise InputError, "#{path == "-" ? "standard input" : path}: #{problem}"
    end

    def initialize(bytes, label, ignore, header)
      raise InputError, "has no rows" if bytes.empty?

      @bytes = bytes
      @text = text_columns
      @first = first_row
      last = choose_columns(label, ignore)
      @header = header.nil? ? header?([label, *ignore]) : header
      # pandas and R write the rows' numbers there, which would give away the classes of sorted rows.
      @features.delete(0) if @header && @first.first.empty?
      check_columns(@header || label ? @label : last)
    end

    def dataset
      features = Belay.stack(columns(header: @header, columns: @features, dtypes: :float64, decimal:), axis: 1)
      raise InputError, "has #{features.length} rows of data, and needs #{LEAST_ROWS}" if features.length < LEAST_ROWS

      check_features(features)
      labels = labels(features.length)
      positions = classes(labels).each_with_index.to_h
      Dataset.new(features, Belay.array(labels.map(&positions)), positions.keys, remark: remark(positions.keys))
    end

    private

    # Belay's advice is about its keywords, and it numbers columns from 0.
    def columns(**options)
      Belay.read_table(StringIO.new(@bytes), encoding:, **options).values
    rescue Belay::FormatError => e
      problem = e.message.sub(/\Acannot read from .*?: /, "").sub(/; (pass|ask|mend) .*/, "")
      problem = problem.sub(/column "(\d+)"/) { column_name(Regexp.last_match(1).to_i) } unless @header
      raise InputError, "#{problem}#{"; see --header, --label and --ignore" if problem.include?("neither a number")}"
    end

    # That of the byte order mark, if there is one.
    def encoding
      StringIO.new(Zlib::GzipReader.new(StringIO.new(@bytes)).read(4).to_s.b).set_encoding_by_bom
    rescue Zlib::Error
      StringIO.new(@bytes.b).set_encoding_by_bom
    end

    # A point is the decimal mark, unless a number has a comma.
    def decimal = ("." if @features.none? { |column| @text[column].any? { _1.include?(",") && NUMBER.match?(_1) } })

    # Of blank columns at the end, one stays.
    def text_columns
      text = columns(header: false, dtypes: :string).map { |cells| cells.map { _1.to_s.gsub(PADDING, "") } }
      text.pop while text.size > 2 && text.last(2).flatten.all?("")
      text
    end

    # A row with one cell is a title if names follow it. Otherwise it is itself the header.
    def first_row
      rows = @text.transpose
      wide = rows.find { |row| row.grep_v("").size > 1 } || []
      wide.zip(rows.last).any? { |name, cell| !NUMBER.match?(name) && NUMBER.match?(cell) } ? wide : @text.map(&:first)
    end

    # Returns the last column that is not ignored, even if it is blank.
    def choose_columns(label, ignore)
      kept = [*0...@text.size] - ignore.map { column_of(_1) }
      filled = kept.reject { @text[_1].all?("") }
      @label = label ? column_of(label) : filled.last
      @features = filled - [@label]
      kept.last
    end

    def column_of(name)
      named = name.match?(/\D/)
      raise InputError, "has several columns named #{name}; give a position" if named && @first.count(name) > 1

      column = named ? @first.index(name) : name.to_i - 1
      return column if (0...@first.size).cover?(column)

      raise InputError, "has no column #{name}; give a name from the header, or a position from 1 to #{@first.size}"
    end

    # Columns can be named 0, 1, 2 and so on, as pandas names them.
    def header?(mentioned)
      names = @first.values_at(*@features) - [""]
      return true if mentioned.any?(/\D/) || @features.none? { begins_with_data?(_1) }

      names.size > 1 && names == Array.new(names.size, &:to_s) && @text[@label].one?(@first[@label])
    end

    # Above numbers, a date or a range such as 0-10 is a name.
    def begins_with_data?(column) = (NUMBER.match?(@text[column].last) ? NUMBER : FEATURE).match?(@first[column])

    # With no header, nothing tells a stray separator from labels that are all missing.
    def check_columns(last)
      raise InputError, "needs a column of labels and one of numbers, with commas between them" if @text.one?
      raise InputError, "has no column of features beside its labels" if @features.empty?
      return if last == @label

      raise InputError, "column #{last + 1} is empty; if the labels are in column #{@label + 1}, " \
                        "give --label #{@label + 1}"
    end

    def check_features(features)
      row, column = (~features.abs.le(LARGEST)).nonzero.map(&:first)
      return unless row

      cell = @text[@features[column]].last(features.length)[row]
      problem = features[row, column].nan? ? "is not a number" : "is too large"
      raise InputError, "#{place(row, @features[column])}: #{cell.inspect} #{problem}"
    end

    # 1 and 1.0 are one class.
    def labels(count)
      texts = @text[@label].last(count)
      raise InputError, "#{place(texts.index(""), @label)}: the label is missing" if texts.include?("")

      texts.map { _1.sub(/\A(-?\d+)\.0+\z/, '\1').unicode_normalize }
    end

    def classes(labels)
      classes = labels.uniq.sort_by { |name| [Float(name.chomp("."), exception: false) || Float::INFINITY, name] }
      return classes.tap { warn_of_likeness(classes, labels) } if classes.size.between?(2, labels.size / 2)

      raise InputError, "#{column_name(@label)} has #{classes.size} value#{"s" unless classes.one?} in " \
                        "#{labels.size} rows, so it cannot hold the classes; choose another with --label"
    end

    # They may be a slip, or may be meant, as "a" and "A" are among letters.
    def warn_of_likeness(classes, labels)
      alike = classes.group_by { |name| name.unicode_normalize(:nfkc).downcase(:fold).chomp(".") }.values.find { _1[1] }
      places = alike&.map { |name| "#{excerpt(name)} (row #{labels.index(name) + 1})" }
      warn "train: #{places.join(" and ")} count as different classes" if places
    end

    def remark(classes)
      shown = classes.first(SHOWN_CLASSES).map { |name| excerpt(name) }
      "The labels are in #{column_name(@label)}: #{shown.join(", ")}#{", ..." if classes.size > SHOWN_CLASSES}"
    end

    def place(row, column) = "row #{row + 1} of the data, #{column_name(column)}"
    def column_name(column) = "column #{@header && !@first[column].empty? ? @first[column].inspect : column + 1}"
    def excerpt(text) = (text.size > 40 ? "#{text[0, 40]}..." : text).inspect
  end
end
