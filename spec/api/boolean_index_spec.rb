# frozen_string_literal: true

require_relative "api_helper"

RSpec.describe "A Ruby boolean as an index" do
  include ApiHelper

  let(:a) { array([1.0, -999, 3]) }

  advice = /eq, ne or ~.*:rest/
  refuses(TypeError, advice) { a[a != a + 1] }
  refuses(TypeError, advice) { a[a == a + 1] }
  refuses(TypeError, advice) { grid[true] }
  refuses(TypeError, advice) { grid[0, false] }
  refuses(TypeError, advice) { a.sum[true] }
  gives([3, 4, 5]) { grid[1, true] }
  gives([[0, 1, 2], [7, 8, 9]]) { grid.tap { _1[1, true] = [7, 8, 9] } }
  gives([1.0, -999.0, 3.0]) { a[true, :rest] }

  [true, false].product([0, [7, 8, 9]]) do |index, value|
    it "changes nothing in a[#{index}] = #{value}" do
      expect { a[index] = value }.to raise_error(TypeError, advice)
      expect(a).to hold([1.0, -999.0, 3.0])
    end
  end
end
