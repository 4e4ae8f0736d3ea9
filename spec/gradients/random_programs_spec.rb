# frozen_string_literal: true

# Recorded programs that alias, overwrite and reuse square matrices. The same seed gives the same program.
class GradientProgram
  STEPS = %i[combine combine squash multiply look assign update scatter].freeze

  attr_reader :arrays

  def initialize(seed, inputs)
    @dice = Random.new(seed)
    @side = inputs.first.shape.first
    @inputs = inputs
    @arrays = [inputs.first * 0.5, inputs.last.dup, Belay.full_like(inputs.first, 0.25)]
  end

  def loss
    14.times { send(pick(STEPS)) }
    @arrays.each_with_index.sum { |array, at| (array * (at + 1)).sin.mean }
  end

  private

  def pick(choices) = choices.sample(random: @dice)
  def any = pick(@inputs + @arrays)
  def combine = @arrays << any.public_send(pick(%i[+ - *]), pick([any, any[@dice.rand(@side)]]))
  def squash = @arrays << any.public_send(pick(%i[tanh sigmoid softmax]))
  def multiply = @arrays << (any.matmul(any) / @side).tanh
  def look = @arrays << pick(@arrays).public_send(pick(%i[T flip]))
  def part = pick([[:rest], [1..], [..-2], [true, 1], [(0..).step(2), 1..]])
  def assign = part.then { |index| pick(@arrays)[*index] = pick([any.flip[*index], 0.5]) }
  def update = part.then { |index| pick(@arrays)[*index].public_send(pick(%i[add! multiply!]), any.cos[*index]) }

  def scatter
    rows = Array.new(3) { @dice.rand(@side) }
    target = pick(@arrays)
    pick([true, false]) ? target[rows] = any[0..2] : target.scatter_add!(rows, any[rows.reverse])
  end
end

RSpec.describe "Random recorded programs", :unchecked do
  def draw(seed, side) = Belay::Random.new(seed).uniform([2, side, side], low: -1, dtype: :float64).each.map(&:dup)

  # Every array is overwritten between the two passes.
  def gradients(seed, side)
    inputs = draw(seed, side).each(&:attach_grad)
    program = nil
    loss = Belay.record { (program = GradientProgram.new(seed, inputs)).loss }
    (inputs + program.arrays).each_with_index { |array, at| at.even? ? array.fill!(7) : array[1] = 7 }
    loss.backward
    inputs.map(&:grad)
  end

  def slope(seed, side, direction)
    above, below = [1e-6, -1e-6].map do |step|
      GradientProgram.new(seed, draw(seed, side).zip(direction).map { |input, way| input + (way * step) }).loss.item
    end
    (above - below) / 2e-6
  end

  # The larger arrays are queued and fused.
  { 4 => 300, 160 => 30 }.each do |side, count|
    it "have right gradients at #{side} × #{side}, with the same bits in both engines", device: :cpu do
      count.times do |seed|
        direction = draw(seed + 1000, side)
        found = %i[async serial].map do |engine|
          Belay.configure { |config| config.engine = engine }
          gradients(seed, side)
        end
        expect(found.first.map(&:to_binary) == found.last.map(&:to_binary)).to be(true), "seed #{seed}"
        along = found.first.zip(direction).sum { |gradient, way| (gradient * way).sum.item }
        expect(along).to be_within(1e-6 * [1, along.abs].max).of(slope(seed, side, direction)), "seed #{seed}"
      end
    end
  end

  it "have the CPU's gradients on a GPU", :gpu do
    3.times do |seed|
      found, expected = %i[cuda cpu].map { |device| Belay.with_device(device) { Belay.stack(gradients(seed, 4)) } }
      expect(found.to(:cpu).allclose?(expected, rtol: 1e-9, atol: 1e-12)).to be(true), "seed #{seed}"
    end
  end
end
