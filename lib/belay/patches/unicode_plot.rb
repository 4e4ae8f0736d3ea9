# frozen_string_literal: true

module Belay
  module Patches
    # The unicode_plot gem's functions, which need Ruby's Arrays and finite numbers.
    module UnicodePlot
      %i[lineplot lineplot! scatterplot scatterplot! densityplot densityplot!].each do |name|
        define_method(name) do |*arguments, **options|
          plot = arguments.shift(name.end_with?("!") ? 1 : 0)
          super(*plot, *Series.points(arguments), **Series.options(options))
        end
      end

      %i[barplot barplot!].each do |name|
        define_method(name) do |*arguments, **options|
          arguments[-2] = Series.labels(arguments[-2]) if arguments.size > 1
          super(*arguments.map { Series.heights(_1) }, **Series.options(options))
        end
      end

      %i[histogram boxplot boxplot!].each do |name|
        define_method(name) do |*arguments, **options|
          super(*arguments.map { Series.samples(_1, several: name == :boxplot) }, **Series.options(options))
        end
      end
    end
  end
end
