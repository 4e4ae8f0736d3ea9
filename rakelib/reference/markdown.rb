# frozen_string_literal: true

module Descriptions
  # The reference page of the manual.
  module Markdown
    INTRODUCTION = <<~TEXT
      Each operation has an entry here, and an `ri` page such as `ri Belay::NDArray#sum` or `ri Belay.zeros`. The examples
      show floats rounded to four decimals. [API](api.md#operations) has the rules that all operations share, and there is
      more on [scans and windows](statistics.md), [sorting and gathering](ordering.md), [linear algebra](linalg.md) and
      [accuracy](accuracy.md).
    TEXT

    class << self
      def text(operations)
        sections = operations.group_by(&:section)
        entries = sections.flat_map { |title, members| ["## #{title}\n", *members.map { entry(_1) }] }
        ["<!-- #{NOTICE} -->\n", "# Reference\n", INTRODUCTION, index(sections), keywords, *entries].join("\n")
      end

      private

      # GitHub drops the punctuation from an anchor, and numbers one that repeats, as that of `add!` repeats `add`'s.
      def index(sections)
        counts = Hash.new(-1)
        link = lambda do |label, heading|
          slug = heading.downcase.gsub(/[^\w -]/, "").tr(" ", "-")
          "[#{label}](##{slug}#{"-#{counts[slug]}" if (counts[slug] += 1).positive?})"
        end
        rows = sections.map do |title, members|
          [link.call(title, title), members.map { link.call("`#{_1.name}`", heading(_1)) }.join(" ")]
        end
        table([%w[Section Operations], *rows])
      end

      def keywords = table([%w[Keyword Meaning], *Parameter::KEYWORDS.map { |name, meaning| ["`#{name}:`", meaning] }])

      def table(rows) = rows.map { "| #{_1.join(" | ")} |\n" }.insert(1, "|---|---|\n").join

      def heading(operation)
        form = operation.forms.last
        "`#{%w[Belay Belay::NDArray].include?(form.owner) ? operation.name : form.call}`"
      end

      def entry(operation)
        axis = operation.parameters.find { _1.name == "axis" }&.meaning
        <<~TEXT
          ### #{heading(operation)}

          ```text
          #{operation.forms.join("\n")}
          ```

          #{[*operation.text, *("`axis:` is #{axis.sub("One", "one")}" if axis)].join("\n")}

          ```ruby
          #{operation.example.join("\n")}
          ```
        TEXT
      end
    end
  end
end
