# frozen_string_literal: true

module Belay
  # Prepends a module to each class of RSpec, Minitest, Psych, CSV and unicode_plot that would misread an array, as soon
  # as the program has defined it. None of them is loaded from here.
  module Patches
    MATCHERS = %w[
      All Be BeBetween BeComparedTo BeFalsey BeTruthy BeWithin DynamicPredicate Eq Include OperatorMatcher Satisfy
    ].freeze
    CHANGES = %w[Change ChangeDetails ChangeRelatively SpecificValuesChange].freeze
    SINGLETONS = %w[RSpec::Expectations::ExpectationHelper RSpec::Support::FuzzyMatcher UnicodePlot].freeze
    # By file. Each patch has the last name of its target.
    TARGETS = {
      rspec_matchers: MATCHERS.map { "RSpec::Matchers::BuiltIn::#{_1}" },
      rspec_change: CHANGES.map { "RSpec::Matchers::BuiltIn::#{_1}" },
      rspec_protocol: ["RSpec::Matchers::DSL::Macros", *SINGLETONS.grep(/RSpec/)],
      minitest: %w[Minitest::Assertions],
      psych: %w[Psych::Visitors::ToRuby Psych::Visitors::YAMLTree],
      csv: %w[CSV::Writer],
      unicode_plot: %w[UnicodePlot]
    }.freeze
    NAME = Module.instance_method(:name)

    autoload :Series, File.expand_path("patches/series", __dir__)
    TARGETS.each do |file, names|
      names.each { autoload _1[/\w+\z/], File.expand_path("patches/#{file}", __dir__) }
    end

    class << self
      # The trace runs only at the end of a class body, so it costs nothing once a program has loaded.
      def install
        waiting = TARGETS.values.flatten.to_h { [_1, true] }
        trace = TracePoint.new(:end) do |event|
          apply(event.self) if waiting.delete(NAME.bind_call(event.self))
          trace.disable if waiting.empty?
        end
        trace.enable
        waiting.keys.filter_map { loaded(_1) }.each { apply(_1) if waiting.delete(_1.name) }
      end

      private

      def apply(target)
        (SINGLETONS.include?(target.name) ? target.singleton_class : target).prepend(const_get(target.name[/\w+\z/]))
      end

      def loaded(name)
        name.split("::").reduce(Object) do |scope, part|
          break unless (scope in Module) && scope.const_defined?(part, false) && !scope.autoload?(part, false)

          scope.const_get(part, false)
        end
      end
    end
  end
end
