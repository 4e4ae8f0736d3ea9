# frozen_string_literal: true

module Belay
  # The settings that Belay.configure yields. Each starts from its BELAY_ variable, if that is set.
  class Configuration
    COUNTS = {
      threads: 1..1024, max_pending_ops: 1..(2**24), memory_limit: 1..(2**62), cuda_memory_limit: 1..(2**62)
    }.freeze
    CHOICES = {
      on_backlog: %i[wait raise], engine: %i[async serial], huge_pages: [true, false], cuda_cache: [true, false],
      default_float: %i[float64 float32 bfloat16 float16]
    }.freeze
    private_constant :COUNTS, :CHOICES
    private_class_method :new

    attr_reader :threads, :max_pending_ops, :memory_limit, :on_backlog, :engine, :huge_pages, :cuda_memory_limit,
                :cuda_cache, :default_float

    def initialize(environment)
      @threads, @max_pending_ops, @memory_limit = Native.defaults
      CHOICES.each { |name, choices| public_send(:"#{name}=", choices.first) }
      [*COUNTS.keys, *CHOICES.keys].each { |name| read_variable(name, environment) }
    end

    COUNTS.each do |name, range|
      define_method(:"#{name}=") do |count|
        next @cuda_memory_limit = nil if name == :cuda_memory_limit && (count in nil)
        raise TypeError, "#{name} must be an Integer, not #{describe(count)}" unless count in Integer
        raise ArgumentError, "#{name} must be from 1 to #{range.end}, not #{count}" unless range.cover?(count)

        instance_variable_set(:"@#{name}", count)
      end
    end

    CHOICES.each do |name, choices|
      define_method(:"#{name}=") do |value|
        index = choices.index { |choice| choice == value || choice.to_s == value }
        raise ArgumentError, "#{name} must be one of #{choices}, not #{describe(value)}" unless index

        instance_variable_set(:"@#{name}", choices[index])
      end
    end

    private

    def describe(value) = (value in Kernel) ? value.inspect[0, 40] : "a BasicObject"

    def read_variable(name, environment)
      variable = "BELAY_#{name.upcase}"
      text = environment.fetch(variable, "").strip
      public_send(:"#{name}=", Integer(text, 10, exception: false) || text) unless text.empty?
    rescue ArgumentError, TypeError => e
      raise ArgumentError, "#{variable}: #{e.message}"
    end

    def apply
      Native.configure(threads, max_pending_ops, memory_limit, huge_pages, engine == :serial, on_backlog == :wait,
                       cuda_memory_limit, cuda_cache)
      Native.default_float = default_float
    end
  end
end
