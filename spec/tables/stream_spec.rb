# frozen_string_literal: true

require "pathname"
require_relative "tables_helper"

RSpec.describe "Belay.stream of a table file" do
  include TablesHelper

  def chunks(file, **options) = Belay.stream(file, rows: 2, **options).map { |chunk, offset| [chunk.to_a, offset] }

  let(:csv) { file_of("a;b;name\n1;2;x\n3;4;y\n5;6,5;z\n") }

  answers([[[[2.0, 1.0], [4.0, 3.0]], 0], [[[6.5, 5.0]], 2]]) { chunks(csv, columns: %w[b a]) }
  answers([[[[1], [3]], 0], [[[5]], 2]]) { chunks(Pathname(csv), columns: "a") }
  answers([[[[0, 1, 2, 7], [3, 4, 5, 8]], 0]]) { chunks(written({ list: grid, b: [7, 8] }, "t.parquet")) }
  answers([[[[1.5]], 0]]) { chunks(file_of("é\n1,5".encode("UTF-16")), encoding: "UTF-16", separator: ";") }
  answers([]) { chunks(file_of("a,b\n")) }
  answers(3) { Belay.stream(csv, rows: 10**30, columns: "a") { nil } }
  answers([:float32]) { Belay.stream(csv, rows: 3, columns: %w[a b], dtype: :float32).map { |chunk, _| chunk.dtype } }
  answers([SpecDevice::NAME]) { Belay.stream(csv, rows: 3, columns: 0).map { |chunk, _| chunk.device.to_s[/\w+/] } }

  refuses(Belay::DTypeError, /"name" is text.*columns:/) { chunks(csv) }
  refuses(Belay::FormatError, /float64 cannot hold 9007199254740993/) { chunks(file_of("a,b\n9007199254740993,0.5\n")) }
  refuses(ArgumentError, /:columns is an option only for a table's path/) { chunks(grid, columns: [0]) }
  refuses(ArgumentError, /unknown keyword :colums/) { chunks(csv, colums: [0]) }
  refuses(ArgumentError, /dtype: or dtypes:/) { chunks(csv, dtype: :int8, dtypes: :int64) }
  refuses(Errno::ENOENT) { chunks(path("none.csv")) }

  %w[csv.gz parquet].each do |extension|
    it "gives the rows of a long .#{extension} file, whatever the chunks' size" do
      matrix = counting(50_000, 3) * 0.5
      columns = if extension == "parquet"
                  { a: matrix[true, 0],
                    b: matrix[true, 1..] }
                else
                  %w[a b c].zip(matrix.T.to_a).to_h
                end
      file = written(columns, "t.#{extension}")
      joined = [997, 40_000].map { |rows| Belay.concatenate(Belay.stream(file, rows:).map { |chunk, _| chunk }) }
      expect(joined).to all(eq(matrix))
    end
  end

  it "goes on with the file that it opened when that is replaced, and closes it when the block breaks" do
    file = written({ a: counting(200_000) }, "t.parquet")
    last = Belay.stream(file, rows: 50_000).map { |chunk, _| written({ a: [1] }, "t.parquet") && chunk[-1, 0] }
    expect(last).to eq([49_999, 99_999, 149_999, 199_999])
    expect(output_here(<<~RUBY)).to eq(["done"])
      GC.disable
      Process.setrlimit(:NOFILE, 64)
      Belay.write_table("u.parquet", a: Belay.arange(9))
      70.times { Belay.stream("u.parquet", rows: 1) { break } }
      puts "done"
    RUBY
  end

  it "streams a file that is larger than memory_limit" do
    file = written({ a: counting(1_000_000) }, "t.parquet")
    expect(output_here(<<~RUBY, env: { "BELAY_MEMORY_LIMIT" => "4000000" })).to match([/try Belay.stream/, "1000000"])
      begin; Belay.read_table(#{file.inspect}); rescue Belay::OutOfMemoryError => e; puts e.message; end
      puts Belay.stream(#{file.inspect}, rows: 50_000, device: :cpu) { nil }
    RUBY
  end
end
