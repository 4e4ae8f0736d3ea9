# frozen_string_literal: true

require "rspec/expectations"
require_relative "../../api/api_helper"
require_relative "../../api/operation_table"
require_relative "../../mxnet/libmxnet/generators"

module Sweep
  # Calls that should work, to start from.
  module ValidCalls
    CALLS_EACH = 6
    MOST_ELEMENTS = 100

    class << self
      def by_name(seed) = (listed + operations + operators(seed)).group_by(&:name)

      private

      def listed
        File.readlines(File.join(__dir__, "valid_calls.txt"), chomp: true, encoding: "UTF-8").grep(/\A[^#]/)
            .flat_map { |line| calls_in(*line.split(" | ")) }
      end

      def calls_in(receiver, names, *parts)
        block = parts.pop.delete_prefix("&") if parts.last&.start_with?("&")
        named, arguments = parts.partition { _1.match?(/\A\w+: /) }
        keywords = named.to_h { _1.split(": ", 2) }.transform_keys(&:to_sym)
        names.delete("\\").split.map { Call.new(receiver, _1.to_sym, arguments, keywords, block) }
      end

      def operations
        helper = Object.new.extend(ApiHelper)
        OperationTable.rows.flat_map do |row|
          arguments = helper.instance_exec(&row.arguments).then { _1.is_a?(Array) ? _1 : [_1] }
          next [] if arguments.grep(Belay::NDArray).any? { _1.size > MOST_ELEMENTS }

          forms(%w[Belay Belay::Linalg Belay::FFT Belay::Signal], row.name, arguments, row.options)
        end
      end

      def operators(seed)
        Libmxnet::Generators.calls(seed, CALLS_EACH).flat_map do |drawn|
          keywords = drawn[:keywords].merge(drawn[:rows] ? drawn[:keywords].slice(:shape).transform_values { [2] } : {})
          forms(%w[ND], drawn[:name].to_sym, drawn[:inputs], keywords)
        end
      end

      # As a function, and as a method of the first argument.
      def forms(modules, name, arguments, keywords)
        first, *rest = sources = arguments.map { source_of(_1) }
        keywords = keywords.transform_values { source_of(_1) }
        modules.map { Call.new(_1, name, sources, keywords) } + (first ? [Call.new(first, name, rest, keywords)] : [])
      end

      def source_of(value)
        case value
        in Belay::NDArray
          "Belay.array(#{source_of(value.flatten.to_a)}, dtype: :#{value.dtype}).reshape(#{value.shape})"
        in { dtype:, shape:, values: } then "ND.array(#{source_of(values)}, dtype: :#{dtype}).reshape(#{shape})"
        in Array then "[#{value.map { source_of(_1) }.join(", ")}]"
        in Float then value.inspect.sub("Infinity", "INF").sub("NaN", "NAN")
        else value.inspect
        end
      end
    end
  end
end
