# frozen_string_literal: true

require_relative "compiled/cache"
require_relative "compiled/entry"
require_relative "compiled/names"
require_relative "compiled/results"
require_relative "compiled/survey"
require_relative "compiled/tracer"
require_relative "compiled/tree"
require_relative "compiled/variables"

module Belay
  # What Belay.compile returns.
  class Compiled
    private_constant :Cache, :Entry, :Names, :Results, :Survey, :Tree, :Variables
    private_class_method :new

    def initialize(block)
      @block = block
      @cache = Cache.new
    end

    def call(*arguments, **keywords)
      raise ArgumentError, "call takes no block" if block_given?

      # Within another compiled block, its operations become part of that one.
      outer = Native.tracer
      return Variables.watch(@block, outer) { @block.call(*arguments, **keywords) } if outer
      return run(nil, arguments) if keywords.empty? && arguments.all?(NDArray)

      arrays = []
      run(pattern_of(arguments, keywords, arrays), arrays)
    end

    def to_proc = method(:call).to_proc
    def inspect = "#<#{self.class} #{place}>"

    private

    def place = @block.source_location&.join(":")

    def pattern_of(arguments, keywords, arrays) = Tree.flatten([arguments, keywords], arrays) { Tree.argument(_1) }

    # With no pattern, the arrays are the arguments.
    def run(pattern, arrays)
      entry = @cache.find(pattern, arrays)
      entry ? entry.replay(arrays) : trace(pattern, arrays, @cache.worth_planning?)
    end

    # A trace that is not kept is still taken, so that the block is refused the same things at every call.
    def trace(pattern, arrays, is_kept)
      tracer, stand_ins = Native.new_tracer(arrays)
      computed = []
      take = -> { Results.new(tracer.run { run_block(pattern, stand_ins) }, tracer, stand_ins, computed) }
      return take.call.build(arrays, computed) unless is_kept

      results = Variables.watch(@block, tracer, &take)
      program = tracer.finish(computed)
      program ? @cache.add(Entry.new(pattern, program, tracer, results)) : @cache.note_wasted
      results.build(arrays, computed)
    end

    def run_block(pattern, stand_ins)
      return @block.call(*stand_ins) unless pattern

      arguments, keywords = Tree.build(pattern, stand_ins.dup)
      value = @block.call(*arguments, **keywords)
      after = []
      return value if pattern_of(arguments, keywords, after).eql?(pattern) && after.eql?(stand_ins)

      raise CompileError, "the block of Belay.compile cannot change an Array or a Hash that it is given, since later " \
                          "calls replay it without running it; return the new values (at #{place})"
    end
  end
end
