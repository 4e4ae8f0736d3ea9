# frozen_string_literal: true

require_relative "api_helper"

RSpec.describe "Failures that depend on the data" do
  include ApiHelper

  def failed(*shape) = Belay.ones(shape, dtype: :int64).div(array(0))

  # A failed result, with these values written over all but the elements at the index.
  def spoiled(values, *index)
    kept = Belay.ones(values.shape, dtype: :bool).tap { _1[*index] = false }
    failed(*values.shape).tap { _1[kept] = values[kept] }
  end

  # The elements, with nil for each that cannot be read.
  def survivors(a)
    return a.each.map { survivors(_1) } if a.ndim > 1

    Array.new(a.size) do |position|
      a[position]
    rescue ZeroDivisionError, IndexError
      nil
    end
  end

  it "keeps Belay's own errors under Belay::Error" do
    names = %i[ShapeError DTypeError DeviceError OutOfMemoryError TimeoutError BacklogError]
    expect(names.map { Belay.const_get(_1) }).to all(be < Belay::Error)
    expect(Belay::Error.superclass).to be(StandardError)
  end

  in_each_engine do
    [
      [ZeroDivisionError, /div/, -> { _1.div(array([1, 0, 1])) }],
      [ZeroDivisionError, /div/, -> { _1.div(0) }],
      [ZeroDivisionError, /mod|%/, -> { 5 % _1 }],
      [ZeroDivisionError, /mod/, -> { Belay.invoke(:mod, _1, 0) }],
      [ArgumentError, /pow|\*\*/, -> { _1**array(-1) }],
      [IndexError, /9/, -> { _1[array([0, 9])] }],
      [IndexError, /-4/, -> { _1[array([-4], :int8)] }],
      [IndexError, /#{(2**64) - 1}/, -> { _1[array([(2**64) - 1], :uint64)] }],
      [IndexError, /\[\]=/, ->(a) { a.tap { a[array([3])] = 1 } }]
    ].each do |error, detail, operation|
      { "at once" => -> { 1 }, "after queueing" => -> { slow_true } }.each do |timing, factor|
        example_at(operation, :unchecked, prefix: "names its line when it fails #{timing}") do |spec|
          spec.instance_exec do
            result = instance_exec(counting(3) * instance_exec(&factor), &operation) + 1
            line = /#{File.basename(__FILE__)}:#{operation.source_location.last}\b/
            expect { result.to_a }.to raise_error(error) { expect(_1.message).to match(detail).and match(line) }
          end
        end
      end
    end

    it "raises at every read and wait, and still answers what needs no data" do
      a = failed(1)
      reads = [*%i[wait to_a item to_f to_i to_binary all? any?].map(&:to_proc),
               -> { _1[0] }, -> { _1 == array([1]) }, -> { _1.allclose?(1) }, -> { _1.sum > 0 }, -> { _1[_1 > 0] }]
      (reads * 2).each { |read| expect { read.call(a) }.to raise_error(ZeroDivisionError) }
      expect([a.ready?, a.shape, a.dtype]).to eq([true, [1], :int64])
    end

    it "fails whatever reads a failed element" do
      a = spoiled(counting(2, 2), 1, 1)
      results = [a + 1, a.sum(axis: 0), a.matmul(a), a.dup, a.astype(:float32), a.flatten, a[[1]], a.roll(1),
                 a.median(axis: 0), Belay.stack([a, a]), a.pad(1), a.tile(2), counting(4)[a], a.T.reshape(4)]
      results.each { |result| expect { result[*[0] * result.ndim] }.to raise_error(ZeroDivisionError) }
    end

    it "leaves its inputs and other arrays alone" do
      a = counting(3)
      expect { a.div(a).wait }.to raise_error(ZeroDivisionError)
      expect(a + 1).to hold([1, 2, 3])
    end

    it "fails an empty output too" do
      expect { Belay.zeros(2, 0)[array([5])].wait }.to raise_error(IndexError)
      expect { Belay.zeros(0).tap { _1[array([0])] = 1 }.to_a }.to raise_error(IndexError)
    end

    it "fails the whole output for one bad element among many" do
      divisors = Belay.ones(400_000, dtype: :int32)
      divisors[-1] = 0
      expect { divisors.div(divisors)[0] }.to raise_error(ZeroDivisionError)
    end

    describe "regions" do
      [
        [1], [true, 2], [1.., 1..2], [2, 3, :rest], [(0..).step(2), (-1..).step(-3)], [true, (0..).step(3)]
      ].each do |index|
        it "fails exactly #{index}, until that is overwritten" do
          lost = counting(3, 4)[*index].to_a.flatten
          a = spoiled(counting(3, 4), *index)
          expect(survivors(a).flatten).to eq(Array.new(12) { _1 unless lost.include?(_1) })
          a[*index] = counting(3, 4)[*index]
          expect(a.sum).to hold(66)
        end
      end

      it "computes with the elements beside a failed region" do
        a = spoiled(counting(3, 4), true, 1)
        expect(a[true, 2..].sum + a[true, (0..).step(2)].sum + a.diagonal(2).sum).to hold(39 + 30 + 9)
      end

      it "clears only what is overwritten" do
        a = failed(3, 4)
        a[0, 1] = 7
        a[1, 2..] = [8, 9]
        a[1.., 0].fill!(5)
        array([2]).square(out: a[2, 3..])
        expect(survivors(a)).to eq([[nil, 7, nil, nil], [5, nil, 8, 9], [5, nil, nil, 4]])
      end

      it "reads and clears only the elements that an index array or a mask picks" do
        a = spoiled(counting(3, 4), 1)
        expect([a[[0, 2], 0], a[array([2, 0]), 0], a[[true, false, true], 0]].map(&:to_a)).to all(contain_exactly(0, 8))
        a[array([1]), [2]] = 7
        a[counting(3, 4).eq(4)] = 9
        expect(survivors(a[1])).to eq([9, nil, 7, nil])
      end

      it "is not cleared by updating in place" do
        a = spoiled(counting(3, 4), 0, 0)
        a[0].multiply!(0)
        expect(survivors(a)).to eq([[nil, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11]])
      end

      it "keeps a result failed after its input is cleared" do
        a = spoiled(counting(3, 4), 0, 0)
        before = a * slow_true
        a[0, 0] = 0
        expect((a * 1).sum).to hold(66)
        expect { before.wait }.to raise_error(ZeroDivisionError)
      end

      it "is cleared by a scalar write queued behind the failure" do
        result = (counting(3) * slow_true).div(0)
        result[1] = 7
        expect(survivors(result)).to eq([nil, 7, nil])
      end
    end

    describe "Belay.wait_all" do
      it "raises a discarded failure once, naming its line", :unchecked do
        line = __LINE__ + 1
        array([1, 2, 3])[array([9])]
        expect { Belay.wait_all }.to raise_error(IndexError, /failures_spec\.rb:#{line}\b/)
        expect { Belay.wait_all }.not_to raise_error
      end

      it "raises once for a failure that spread, and leaves it in place" do
        total = (failed(3) + 1).sum
        expect { Belay.wait_all }.to raise_error(ZeroDivisionError)
        expect { Belay.wait_all }.not_to raise_error
        expect { total.item }.to raise_error(ZeroDivisionError)
      end

      %i[to_a wait].each do |read|
        it "stays quiet about a failure that #{read} raised" do
          expect { (failed(3) + 1).public_send(read) }.to raise_error(ZeroDivisionError)
          expect { Belay.wait_all }.not_to raise_error
        end
      end

      it "stays quiet about a failure that a callback received" do
        received = nil
        failed(3).on_ready { |*outcome| received = outcome }
        Belay.wait_all
        expect(received).to match([nil, an_instance_of(ZeroDivisionError)])
      end

      it "does not count ready? as seeing a failure" do
        failed(3).ready?
        expect { Belay.wait_all }.to raise_error(ZeroDivisionError)
      end
    end
  end
end
