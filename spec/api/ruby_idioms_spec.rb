# frozen_string_literal: true

require_relative "api_helper"

# rubocop:disable Style/YodaCondition, Lint/EmptyBlock -- these are the idioms under test
RSpec.describe "Ruby's own idioms" do
  include ApiHelper

  def gaps = array([1.0, -999, 3])

  describe "== and != where eq and ne were meant" do
    [
      ->(a) { a[a != -999] = 0 },
      ->(a) { a[-999 != a] = 0 },
      ->(a) { a[a == -999.0] = 0 },
      ->(a) { a[a != a * 2] = 0 },
      ->(a) { a[a != a.flip] },
      ->(a) { a[a == a.flip] },
      ->(a) { a[(a.max > 0) & (a > 0)] },
      ->(a) { a[a.gt(0) == true] },
      ->(a) { a.multiply!(a == 3) },
      ->(a) { Belay.where(a == -999, 0, a, out: a) },
      ->(a) { Belay.where(a != a.flip, 0, a, out: a) },
      ->(a) { a.multiply!(a == a.flip) },
      ->(a) { a * (a == a.flip) },
      ->(a) { a[(a > 0) & (a != a.flip)] = 0 },
      ->(a) { a[(a > 0) & !a.isnan] = 0 },
      ->(a) { a * ((a.max > 0) & (a > 2)) },
      ->(a) { Belay.mean(a == a.flip) },
      ->(a) { Belay.count_nonzero(a != a.flip) }
    ].each do |slip|
      example_at(slip, :unchecked, prefix: "raises, and changes nothing") do |spec|
        spec.instance_exec do
          a = gaps
          expect { slip.call(a) }.to raise_error(TypeError, /\bne\b/)
          expect(a).to hold([1.0, -999.0, 3.0])
        end
      end
    end

    answers([true, false, true]) { [gaps == gaps.dup, gaps != gaps.dup, gaps != grid] }
    answers([true, true, false]) { [grid.sum == 15, 15 == grid.sum, grid.sum != 15] }
    answers([false, false, false]) { [nil, "text", true].map { gaps == _1 } }
    gives([1.0, 3.0]) { gaps[gaps > 0] }
    gives([1.0, -999.0, 3.0]) { gaps.multiply(true) }
    gives([3, 4, 5]) { grid[1, true] }
  end

  describe "any and all" do
    answers([false, true]) { [gaps.isnan.any, (gaps / 0 * 0).isnan.any] }
    answers([false, true]) { [(gaps > 5).all, (gaps < 5).all] }
    answers([true, false]) { [Belay.any(gaps > 2), Belay.invoke(:all, gaps > 2)] }
    answers([false, true]) { [Belay.zeros(0).any, Belay.zeros(0).all] }
    gives(true, :bool) { (gaps > 2).any(axis: nil) }
    gives([false, true], :bool) { grid.all(axis: 1) }
  end

  describe "a block that would be ignored" do
    refuses(ArgumentError, /\Asum takes no block/) { gaps.sum { _1 * _1 } }
    refuses(ArgumentError, /\Asort takes no block/) { gaps.sort { |a, b| b <=> a } }
    refuses(ArgumentError, /\Azeros takes no block/) { Belay.zeros(3) { 1 } }
    refuses(ArgumentError, /\Ato_a takes no block/) { gaps.to_a { 1 } }
    refuses(ArgumentError, /\Await takes no block/) { gaps.wait { 1 } }
    refuses(ArgumentError, /\Await_all takes no block/) { Belay.wait_all { 1 } }
    refuses(ArgumentError, /\Anormal takes no block/) { Belay::Random.normal(3) { 1 } }
    refuses(ArgumentError, /\Aload takes no block/) { Belay.load("a.npy") { 1 } }

    it "is refused by every operation", :unchecked do
      Belay.operations.each do |name|
        owner = [Belay, Belay::Linalg, Belay::FFT, Belay::Signal].find { _1.respond_to?(name) }
        expect { owner.public_send(name, gaps) {} }.to raise_error(ArgumentError, /takes no block/)
      end
    end
  end

  describe "a 0-d array beside ranges and numbers" do
    def band(value)
      case value
      when ...0 then :negative
      when 0..100 then :low
      when 100.. then :high
      end
    end

    answers(true) { (0..100).cover?(array([1, 2, 3]).sum) }
    answers([true, false]) { [(0..6).include?(array(6)), (0...6).include?(array(6))] }
    answers([:negative, :low, :low, :high, nil]) { [-1, 0, 99.5, 1e9, Float::NAN].map { band(array(_1)) } }
    answers(true) { (gaps.min..gaps.max).cover?(2) }
    answers(true) { (0r..1r).cover?(array(0.5)) }
    answers([-1, 0, 1, nil]) { [3, 2, array(1.5), "2"].map { array(2) <=> _1 } }
    answers([1.0, 2, 3]) { [array(3), 2, array(1.0)].sort.map { _1.is_a?(Integer) ? _1 : _1.item } }
    answers(3.0) { 5.clamp(gaps.min, gaps.max).item }
    answers([0, nil]) { [gaps <=> gaps.dup, gaps <=> gaps.flip] }
    refuses(TypeError, /no order beside a number/) { band(gaps) }
    refuses(TypeError, /no order beside a number/) { (0..100).cover?(gaps) }
  end
end
# rubocop:enable Style/YodaCondition, Lint/EmptyBlock
