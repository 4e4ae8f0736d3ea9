# frozen_string_literal: true

require_relative "../api/api_helper"

# A kernel that wrote through such a view would race with itself.
RSpec.describe "A view whose elements share memory" do
  include ApiHelper

  # Each write, and what it makes of the values in plain Ruby.
  writes = {
    "[]= of an element" => [->(it) { it[0, 1] = 9 }, ->(x, row, column) { [row, column] == [0, 1] ? 9 : x }],
    "[]= of a row" => [->(it) { it[1] = [9, 9, 9] }, ->(x, row, _) { row == 1 ? 9 : x }],
    "[]= through a mask" => [->(it) { it[it.gt(0)] = 9 }, ->(x, *) { x > 0 ? 9 : x }],
    "add!" => [->(it) { it.add!([1, 2, 3]) }, ->(x, _, column) { x + column + 1 }],
    "out:" => [->(it) { Belay.multiply(it, [1, 2, 3], out: it) }, ->(x, _, column) { x * (column + 1) }],
    "an optimizer" => [lambda do |it|
      optimizer = Belay::Optimizer::SGD.new([it], learning_rate: 0.5)
      it.attach_grad
      Belay.record { (it * [2, 4, 6]).sum }.backward
      optimizer.step
    end, ->(x, _, column) { x - column - 1 }]
  }

  # The longer is too large to be written inline.
  %i[broadcast_to sliding_window].product([2, 30_000], writes.to_a) do |kind, rows, (name, (write, model))|
    context "from #{kind}, of #{rows} rows, given to #{name}" do
      let(:source) { Belay.arange(kind == :broadcast_to ? 3 : rows + 2, dtype: :float32) }
      let(:view) { source.public_send(kind, kind == :broadcast_to ? [rows, 3] : 3) }

      it "is refused, and its copies are written element by element" do
        before = view.to_a
        [view, view.clone, view[0..]].each { |it| expect { write.call(it) }.to raise_error(FrozenError) }
        expected = Array.new(rows) { |row| Array.new(3) { model.call(before[row][_1], row, _1).to_f } }
        expect([view.dup, view.clone(freeze: false)].map { _1.tap(&write).to_a }).to all(eq(expected))
        expect(view.to_a).to eq(before)
      end
    end
  end
end
