# frozen_string_literal: true

require "zlib"
require_relative "dice"

module Libmxnet
  # Random calls of each operator. A generator runs on a Dice. They keep out of the cases that docs/migrating.md lists,
  # where the layer differs on purpose or answers what libmxnet refuses.
  module Generators
    Generator = Struct.new(:name, :kind, :block)

    class << self
      # A third as many calls again check gradients. Draws are costly, and get few.
      def calls(seed, count)
        all.flat_map do |generator|
          values = Array.new(generator.kind == :draws ? (count / 8) + 1 : count, false)
          gradients = Array.new(generator.kind == :differentiable ? (count / 3) + 1 : 0, true)
          (values + gradients).each_with_index.map do |gradient, at|
            dice = Dice.new(Zlib.crc32("#{generator.name} #{seed} #{at}"), gradient:)
            { name: generator.name, **dice.instance_exec(generator.name, &generator.block) }
          end
        end
      end

      private

      def all = @all ||= []
      def generator(names, kind = :differentiable, &block) = names.each { all << Generator.new(_1, kind, block) }
    end
  end
end

require_relative "generators/elementwise"
require_relative "generators/networks"
require_relative "generators/random"
require_relative "generators/reductions"
require_relative "generators/shapes"
