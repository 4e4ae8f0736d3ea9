# frozen_string_literal: true

module Speed
  # Reading files that pandas wrote. Every column is read, and one is compared.
  module TableCases
    WRITER = File.join(__dir__, "workers/tables.py")
    # Whichever of its two parsers is faster on this file.
    ENGINE = "import pandas, timeit; read = pandas.read_csv; " \
             "engine = min(['c', 'pyarrow'], " \
             "key=lambda e: min(timeit.repeat(lambda: read(path, engine=e), number=1, repeat=2)))"

    class << self
      def targeted
        [
          work("Reading a CSV of 1e6 ticks", "ticks.csv", "read(path, engine=engine)", ENGINE),
          work("Reading Parquet of 4e6 ticks", "ticks.parquet", "read(path)", "from pandas import read_parquet as read")
        ]
      end

      # It is written once, and then stays in the page cache.
      def path(name)
        File.join(SCRATCH, name).tap do |path|
          system(Python.interpreter, WRITER, path, exception: true) unless File.exist?(path)
        end
      end

      private

      def work(name, table, pandas, setup)
        Case.of(name, table:, target: 1.0, locals: { read: nil, engine: nil }, setup: { belay: nil, pandas: setup },
                      belay: "Belay.read_table(path)['price']", pandas: "#{pandas}['price']")
      end
    end
  end
end
