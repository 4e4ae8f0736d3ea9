# frozen_string_literal: true

require_relative "matchers_helper"

{ "Belay" => :itself.to_proc, "MXNet" => ->(array) { MXNet::NDArray(array) } }.each do |library, wrap|
  RSpec.describe "RSpec's own matchers, on an array of #{library}" do
    include MatchersHelper

    define_method(:array) { |values, dtype = :float32| wrap.call(Belay.array(values, dtype:)) }

    let(:a) { array([1, 2, 3]) }

    matcher :exceed do |bound|
      match { |actual| actual > bound }
    end

    matcher :stay_under do |bound|
      match { |actual| actual < bound }
      match_when_negated { |actual| actual >= bound }
    end

    it "compare every element, with the array on either side" do
      [be > 0, be >= 1, be < 4, be <= 3, be < array([2, 3, 4])].each { accepts(a, _1) }
      [be > 100, be > 1, be >= 2, be < 3, be <= 2, be < array([2, 3, 3])].each { rejects(a, _1) }
      accepts(4, be > a)
      rejects(2.5, be > a)
      rejects(array([1, Float::NAN]), be > 0)
      rejects(array([0], :int32), be >= 0.5)
    end

    it "take be_within by element" do
      accepts(a, be_within(1).of(2))
      accepts(a, be_within(0.2).of(array([1.1, 2, 3])))
      accepts(a, be_within(0.2).of([1.1, 2, 3]))
      accepts(2, be_within(1).of(a))
      accepts(a, be_within(10).percent_of(array([1, 2, 3.3])))
      rejects(a, be_within(0.01).of(500))
      rejects(a, be_within(0.5).of(2))
      rejects(2, be_within(0.5).of(a))
      rejects(a, be_within(10).percent_of(array([1.2, 2, 3])))
      rejects(array([Float::NAN]), be_within(1).of(0))
    end

    it "do not let an integer difference wrap" do
      rejects(array([-128], :int8), be_within(1).of(127))
      accepts(array([3], :uint8), be_within(2).of(5))
      bytes = array([5], :uint8)
      expect { expect { bytes[0] = 4 }.to change { bytes }.by_at_least(1) }.to failure(/changed by.*-1/m)
    end

    it "check both bounds of be_between" do
      accepts(a, be_between(1, 3))
      [be_between(2, 3), be_between(1, 2), be_between(1, 3).exclusive].each { rejects(a, _1) }
      rejects(2, be_between(a, 5))
    end

    it "take a mask as true only throughout" do
      [be_truthy, be, satisfy { _1 }].each do |matcher|
        accepts(a > 0, matcher)
        rejects(a > 1, matcher)
      end
      accepts(a > 5, be_falsey)
      rejects(a > 1, be_falsey)
      rejects(a > 0, be_falsey)
      accepts(array([0, 5]), be_truthy)
    end

    it "judge the mask of a custom matcher or a predicate" do
      accepts(a, exceed(0))
      rejects(a, exceed(1))
      accepts(a, stay_under(4))
      expect { expect(a).not_to stay_under(2) }.to failure

      plain = Struct.new(:bound, :failure_message, :failure_message_when_negated) { def matches?(x) = x > bound }
      accepts(a, plain.new(0, "no", "yes"))
      rejects(a, plain.new(1, "no", "yes"))

      reading = Struct.new(:values) { def above?(bound) = values > bound }.new(a) # rubocop:disable Lint/StructNewOverride
      accepts(reading, be_above(0))
      rejects(reading, be_above(1))
    end

    it "compare whole arrays for equality, however deep" do
      box = Struct.new(:item)
      [:itself.to_proc, ->(x) { [x] }, ->(x) { { w: [x] } }, ->(x) { box.new(x) }].each do |nest|
        [method(:eq), method(:match), ->(x) { be == x }].each do |matcher|
          accepts(nest[a], matcher[nest[a.dup]])
          [[1, 2, 4], [[1, 2, 3]], [1, 2]].each { rejects(nest[a], matcher[nest[array(_1)]]) }
        end
      end
      accepts(a.sum, eq(6))
      rejects(a.sum, eq(7))
      rejects(7, eq(a.sum))
    end

    it "compose" do
      expect([a, a]).to all(be > 0).and all(exceed(0))
      expect(a).to all(be > 0)
      expect(a).to (be > 1).or be_within(1).of(2)
      [all(be > 1), all(exceed(1)), all(satisfy { _1 > 1 })].each do |matcher|
        [a, [a]].each { |actual| expect { expect(actual).to matcher }.to failure }
      end
      [(be > 0).and(be > 1), (be > 1).or(be < 3)].each { |both| expect { expect(a).to both }.to failure }
      [a.dup, be > 0, 7].each { accepts([a, 7], include(_1)) }
      [a + 1, be_between(2, 3), 3].each { rejects([a, 7], include(_1)) }
      rejects({ w: a }, include(w: be > 1))
      rejects([a], match([->(x) { x > 1 }]))
      rejects([a], contain_exactly(a + 1))
      accepts(Struct.new(:w).new(a), have_attributes(w: be > 0))
      rejects(Struct.new(:w).new(a), have_attributes(w: be > 1))
    end

    it "pick the stub whose arguments match" do
      sink = double(take: :other)
      { same: a.dup, large: be > 100, number: 3 }.each do |name, argument|
        allow(sink).to receive(:take).with(argument).and_return(name)
      end
      expect([a, a + 100, a + 99, 3].map { sink.take(_1) }).to eq(%i[same large other number])
    end

    describe "change" do
      def bump = a[0..] = a + 1

      it "sees a write in place, also inside an Array or a Hash" do
        [-> { a }, -> { [a] }, -> { { w: [a] } }, -> { a.sum }].each do |value|
          expect { bump }.to change(&value)
          expect { a[0] = a[0] }.not_to change(&value)
          expect { expect { bump }.not_to change(&value) }.to failure(/did change/)
          expect { expect { nil }.to change(&value) }.to failure(/is still/)
        end
      end

      it "takes NaN as unchanged, and still sees what lies beside an array" do
        held = [array([Float::NAN]), +"name"]
        expect { nil }.not_to(change { held })
        expect { held.last << "s" }.to(change { held })
      end

      it "checks from, to and by" do
        expect { bump }.to change { a }.from(array([1, 2, 3])).to(array([2, 3, 4]))
        expect { bump }.to change { a }.by(1).and change { a }.by(array([1, 1, 1]))
        expect { bump }.to change { a }.by_at_least(1).and change { a }.by_at_most(array([1, 1, 2]))
        expect { a[0..] = 0 }.to change { a }.to(0)
        [[:by, 1], [:by_at_least, 1], [:by_at_most, 0], [:to, 0], [:from, 9], [:to, array([9, 9, 9])]].each do |call|
          expect { expect { a[0] = a[0] + 1 }.to change { a }.public_send(*call) }.to failure
        end
      end
    end
  end
end
