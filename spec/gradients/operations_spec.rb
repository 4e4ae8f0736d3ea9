# frozen_string_literal: true

require_relative "gradients_helper"
require_relative "gradient_table"

RSpec.describe "the gradient of", :unchecked do
  include FiniteDifferences

  def inputs_for(row)
    random = Belay::Random.new(7)
    row.shapes.map { |it| random.uniform(it, low: row.range.begin, high: row.range.end, dtype: :float64, device: :cpu) }
  end

  Belay.operations.each do |name|
    rows = GradientTable.rows.select { |row| row.name == name }

    if GradientTable::FACTORISATIONS.include?(name)
      it "#{name} is an error that names it" do
        matrix = leaf([[2, 1], [1, 3]])
        result = Belay.record do
          Belay.invoke(name, matrix, *([[1, 2]] if %i[solve solve_triangular lstsq].include?(name)))
        end
        [result].flatten.each do |head|
          expect do
            Belay.record do
              head.real
            end.backward
          end.to raise_error(Belay::GradientError, /\A#{name} has no gradient/)
        end
      end
    elsif !GradientTable.no_gradient.include?(name)
      it("#{name} is checked") { expect(rows).not_to be_empty }
    end

    rows.each do |row|
      it("#{name} at #{row.label}") { expect_right_gradients(inputs_for(row), &row.call) }
    end
  end

  # How a view's gradient reaches its base does not depend on the device.
  GradientTable.rows.group_by(&:name).each_value do |(row)|
    it "#{row.name} at reversed, stepped views of computed arrays", device: :cpu do
      doubled = inputs_for(row).map { |input| Belay.stack([input, input * 0.5]).T.dup }
      expect_right_gradients(doubled) { |*inputs| row.call.call(*inputs.map { (_1 * 1).T[0, :rest].flip }) }
    end

    %i[float32 float16 bfloat16].zip([1e-4, 2e-2, 2e-1]) do |dtype, tolerance|
      it "#{row.name} in #{dtype} is that in float64, rounded", device: :cpu do
        narrow = inputs_for(row).map { |input| input.astype(dtype) }
        found, expected = [narrow, narrow.map { _1.astype(:float64) }].map do |inputs|
          [gradients_of(*inputs) { |*leaves| [row.call.call(*leaves)].flatten.first.sin }].flatten
        end
        expect(found.map(&:dtype)).to all(be(dtype))
        expect(found.zip(expected)).to all(satisfy { |a, b| a.allclose?(b, rtol: tolerance, atol: tolerance) })
      end
    end
  end

  { nanmin: Float::INFINITY, nanmax: -Float::INFINITY }.each do |name, far|
    it "#{name} is shared among the numbers that tie, even at #{far}" do
      nan = Float::NAN
      x = leaf([[far, nan, far], [nan, far, nan], [2, nan, 2], [far, 3, nan], [nan, nan, nan]])
      result = Belay.record { x.public_send(name, axis: 1) }
      result.backward
      expect(result.to_a).to match([far, far, 2, 3, be_nan])
      expect(x.grad.to_a).to eq([[0.5, 0, 0.5], [0, 1, 0], [0.5, 0, 0.5], [0, 1, 0], [0, 0, 0]])
    end
  end

  it "every name in the tables is an operation's" do
    listed = GradientTable.no_gradient + GradientTable::FACTORISATIONS + GradientTable.rows.map(&:name).uniq
    expect(listed).to match_array(Belay.operations)
  end
end
