# frozen_string_literal: true

require_relative "api_helper"

RSpec.describe "a 0-d array as a number" do
  include ApiHelper

  answers("c") { %w[a b c][array([1, 5, 9]).argmax] }
  answers([[7, 8], "xxx"]) { [[7, 8, 9].first(array(2)), "x" * array(3)] }
  answers("3.50 15 f") { format("%.2f %d %x", array(3.5), grid.sum, grid.sum) }
  answers(Time.at(1_798_713_731.25)) { Time.at(array([1_798_713_731.25, 0]).max) }
  answers([3, 4, 5]) { [grid[0], grid[1]].max_by(&:sum).to_a }
  answers(true) { (array(-ApiHelper::INF)..array(1.0)) === 0 } # rubocop:disable Style/CaseEquality
  refuses(TypeError, /to_int needs a 0-d array/) { [1, 2][array([0])] }
  refuses(TypeError) { [1, 2][array(ApiHelper::NAN)] }

  it "answers predicates as its number does" do
    { [0.0, -2.5, ApiHelper::NAN, -ApiHelper::INF] => %i[nan?], [0, 3, -4] => %i[even? odd?] }.each do |numbers, own|
      numbers.product(%i[zero? positive? negative? finite? infinite?] + own) do |number, name|
        expect([number, name, array(number).public_send(name)]).to eq([number, name, number.public_send(name)])
      end
    end
  end

  answers([false, nil, 3]) { [array(3).nan?, array(0).nonzero?, array(3).nonzero?.item] }
  refuses(TypeError, /write isnan.any/) { grid.nan? }
  refuses(TypeError, /write eq\(0\).any or eq\(0\).all/) { array([0]).zero? }
  refuses(Belay::DTypeError, /even\? cannot take float64/) { array(2.0).even? }

  describe "as one of Belay's own counts and bounds", :unchecked do
    gives([0.0, 0.0, 0.0]) { Belay.zeros(array([1, 2]).max + 1) }
    gives([1.0, 2.5, 4.0]) { array([4.0, 1]).then { Belay.linspace(_1.min, _1.max, array(3)) } }
    gives([3, 9]) { array([3, 9, 4]).then { _1[.._1.argmax] } }
    gives([3.0, 5.0]) { array([1, 2, 3]).rolling(array(2)).sum[1..] }
    gives([[1, 3], [0, 1]]) { Belay::Linalg.matrix_power([[1, 1], [0, 1]], array(3)) }
    answers([5]) { Belay::Random.choice(array(3), 5).shape }
    refuses(TypeError, /must be an Integer, not 2.5/) { Belay.zeros(array(2.5)) }
    refuses(TypeError, /must be an Integer/) { Belay.zeros(array([2])) }
    refuses(Belay::CompileError) { Belay.compile { Belay.zeros(_1.argmax) }.call(grid) }
    refuses(Belay::GradientError, /stop is read as a plain number/) do
      Belay.record { Belay.linspace(0, array(4.0).attach_grad * 2) }
    end
  end

  describe "in Math" do
    answers([4.0, 5.0, 3.0]) { [Math.sqrt(grid.sum + 1), Math.hypot(3, array(4)), Math.log(array(8), array(2))] }
    answers([1.0, 0.0, -Float::INFINITY]) { [Math.log(Math::E), Math.log(array(1)), Math.log(0)] }
    answers(4.0) { Object.new.extend(Math).instance_eval { sqrt(Belay.array(16)) } }
    answers(false) { Object.new.extend(Math).respond_to?(:sqrt) }
    answers(2.0) { array([4.0]).attach_grad.then { |w| Belay.record { Math.sqrt(w.sum.detach) } } }
    refuses(Belay::GradientError, /would lose/) { Belay.record { Math.sqrt(array(4.0).attach_grad * 2) } }
    refuses(TypeError, /Math.sqrt needs a 0-d array/) { Math.sqrt(grid) }
    refuses(TypeError, /String into Float/) { Math.sqrt("4") }
    refuses(Math::DomainError) { Math.sqrt(array(-1)) }
  end
end
