# frozen_string_literal: true

require_relative "api_helper"

RSpec.describe "#to_html" do
  include ApiHelper

  def cells(array) = array.to_html.scan(%r{<tr>(.*?)</tr>}).map { |(row)| row.scan(/<t[hd]>([^<]*)/).flatten }

  answers([["", "0", "1", "2"], %w[0 0 1 2], %w[1 3 4 5]]) { cells(grid) }
  answers([["", "0"], %w[0 1.5], %w[1 NaN]]) { cells(array([1.5, ApiHelper::NAN])) }
  answers([["", "0"], %w[0 true]]) { cells(array(true)) }
  answers([["", "0"], ["0, 0", "0"], ["0, 1", "1"], ["1, 0", "2"], ["1, 1", "3"]]) { cells(counting(2, 2, 1)) }
  answers("<table><caption>Belay::NDArray int64 [0, 3]</caption></table>") { counting(0, 3).to(:cpu).to_html }

  it "shows the ends of a large array" do
    shown = cells(Belay.arange(1000).broadcast_to([1000, 1000, 1000, 1000]))
    expect([shown.size, shown[11], shown.last.size]).to eq([22, ["⋮"], 22])
    expect(shown.last.values_at(0, 10, 11, 12, 21)).to eq(["999, 999, 999", "9", "…", "990", "999"])
  end

  it "shows a failure as text", :unchecked do
    failed = instance_eval("grid[array([9])]", "<script>.rb", 1) # rubocop:disable Style/EvalWithLocation
    expect(failed.to_html).to include("failed with IndexError", "&lt;script&gt;.rb")
  end
end
