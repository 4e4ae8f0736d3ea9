# frozen_string_literal: true

# In a process of its own, since the gem adds methods to Array and Enumerable.
RSpec.describe "unicode_plot", :unchecked do
  it "draws arrays as it draws their finite numbers" do
    skip "this Ruby has no unicode_plot" if Gem::Specification.find_all_by_name("unicode_plot").empty?
    result = run_ruby(<<~'RUBY')
      require "unicode_plot"
      x, y = [1.0, 2.0, 4.0, 8.0], [3, 1, 4, 2]
      a, b = Belay.array(x), Belay.array(y)
      gaps = Belay.array([Float::NAN, 1, Float::INFINITY, 2])
      {
        lineplot: [[[a], [x]], [[a, b], [x, y]], [[gaps], [[2, 4], [1, 2]]], [[a > 2], [[0, 0, 1, 1]]],
                   [[1..4, [a.min, a.max, 1, 2]], [1..4, [1, 8, 1, 2]]]],
        scatterplot: [[[a, b], [x, y]], [[gaps, y], [[1, 2], [1, 2]]]],
        densityplot: [[[a, b], [x, y]]],
        histogram: [[[a], [x]], [[gaps], [[1.0, 2.0]]]],
        barplot: [[[%w[p q r s], a], [%w[p q r s], x]], [[b, a], [%w[3 1 4 2], x]]],
        boxplot: [[[a], [x]], [[%w[p q], [a, b]], [%w[p q], [x, y]]], [[Belay.stack([a, b])], [[x, y]]]]
      }.each do |name, pairs|
        pairs.each_with_index do |pair, at|
          puts "#{name} #{at}" if pair.map { UnicodePlot.public_send(name, *_1).to_s }.uniq.size > 1
        end
      end
      drawn = [[a, a.min, a.sum], [x, 1.0, 15.0]].map do |values, least, sum|
        [UnicodePlot.lineplot!(UnicodePlot.lineplot(y, ylim: [least, sum]), values),
         UnicodePlot.barplot!(UnicodePlot.barplot(data: { "sum" => sum }), %w[p q r s], values),
         UnicodePlot.boxplot!(UnicodePlot.boxplot(data: { "p" => values }), "q", values)].map(&:to_s)
      end
      puts "options and additions" if drawn.uniq.size > 1
      begin
        UnicodePlot.lineplot(Belay.ones(2, 2))
      rescue Belay::ShapeError => e
        puts e.message
      end
    RUBY
    expect([result.stdout, result.stderr]).to eq(["a plot takes a vector, not shape [2, 2]; index or flatten it\n", ""])
  end
end
