# frozen_string_literal: true

require "stringio"
require_relative "../files/files_helper"

# Tables as text, and as plain values that can be compared.
module TablesHelper
  NAN = Float::NAN

  # What an example group can say. Each block gives a file's bytes.
  module Macros
    def reads(table, **options, &block)
      example_at(block) { |spec| spec.expect(spec.read(spec.instance_exec(&block), **options)).to spec.be_table(table) }
    end

    def explains(cause, **options, &block)
      example_at(block) do |spec|
        spec.expect { spec.read(spec.instance_exec(&block), **options) }
            .to spec.raise_error(Belay::FormatError, /\Acannot read #{spec.path("file")}: .*#{cause}/)
      end
    end
  end

  extend RSpec::Matchers::DSL

  def self.included(group)
    group.include(FilesHelper)
    group.extend(Macros)
  end

  # The order of the columns counts, as do the class of each value and the sign of a zero.
  matcher :be_table do |wanted|
    def text(table) = table.map { |name, column| [name.to_s, column.to_a] }.inspect

    match { |found| text(found) == text(wanted) }
    failure_message { |found| "expected #{text(wanted)[0, 2000]}\n     got #{text(found)[0, 2000]}" }
  end

  def read(bytes, **options) = Belay.read_table(file_of(bytes), **options)
  def written(table, name) = Belay.write_table(path(name), table)
end
