# frozen_string_literal: true

require "json"

module Differential
  # The Python process that repeats each call on NumPy. A request and its verdict are a line of JSON each.
  class Judge
    PYTHON = File.expand_path("../../tmp/python/bin/python", __dir__)

    # The names that have a reference.
    attr_reader :names

    def initialize
      raise "#{PYTHON} is missing: run bin/setup" unless File.executable?(PYTHON)

      @pipe = IO.popen([{ "OPENBLAS_NUM_THREADS" => "1" }, PYTHON, "-B", File.join(__dir__, "judge")], "r+")
      @names = JSON.parse(@pipe.readline)
    end

    # How +outcome+ differs from NumPy's, or nil. With +complex+, the reference is the one for complex operands.
    def objection(call, outcome, complex: false)
      @pipe.puts JSON.generate({ **call.to_wire, outcome:, complex: }, allow_nan: true)
      JSON.parse(@pipe.readline)
    end

    def close = @pipe.close
  end
end
