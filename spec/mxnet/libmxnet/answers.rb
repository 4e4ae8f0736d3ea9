# frozen_string_literal: true

require "json"
require "zlib"
require_relative "generators"

module Libmxnet
  # Calls with libmxnet's answers: fresh ones if BELAY_LIBMXNET names a Python that has it, or else a stored sample.
  module Answers
    PYTHON = ENV.fetch("BELAY_LIBMXNET", nil)
    SAMPLE = File.expand_path("../../fixtures/mxnet/answers.json.gz", __dir__)
    ENVIRONMENT = { "MXNET_ENGINE_TYPE" => "NaiveEngine", "OMP_NUM_THREADS" => "1",
                    "MXNET_STORAGE_FALLBACK_LOG_VERBOSE" => "0" }.freeze
    CALLS = 100

    class << self
      def current
        @current ||= if PYTHON
                       fresh(Integer(ENV.fetch("BELAY_SPEC_SEED", 0)), CALLS * Float(ENV.fetch("BELAY_SPEC_SCALE", 1)))
                     else
                       parse(Zlib.gunzip(File.binread(SAMPLE)))
                     end
      end

      def store(count) = File.binwrite(SAMPLE, Zlib.gzip(JSON.generate(fresh(0, count), allow_nan: true), level: 9))

      def ask(call)
        @python ||= IO.popen(ENVIRONMENT, [PYTHON, "-W", "ignore", File.join(__dir__, "answer.py")], "r+")
        @python.puts(JSON.generate(call, allow_nan: true))
        parse(@python.gets || raise("libmxnet died on #{call}"))
      end

      private

      def parse(text) = JSON.parse(text, allow_nan: true, symbolize_names: true)

      def fresh(seed, count)
        calls = Generators.calls(seed, count.ceil).map { |call| parse(JSON.generate(call, allow_nan: true)) }
        { **ask(name: "operator names"), calls: calls.map { |call| { **call, answer: ask(call) } } }
      end
    end
  end
end
