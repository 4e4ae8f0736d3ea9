# frozen_string_literal: true

require "tmpdir"
require_relative "compile_helper"

# The checker of signatures keeps the arguments of each block, and a block that keeps arrays is never replayed.
RSpec.describe "Belay.compile", :unchecked do
  include CompileHelper

  describe "calls" do
    it "run the block once for each combination of shapes and dtypes" do
      double = counted { |x| x * 2 }
      inputs = [Belay.array([1, 2]), Belay.array([3, 4]), Belay.array([5.0, 6]), Belay.array([7]), Belay.array([8, 9])]
      expect(inputs.map { double.call(_1).to_a }).to eq([[2, 4], [6, 8], [10.0, 12.0], [14], [16, 18]])
      expect(double.runs).to eq(3)
    end

    it "take views at any offset, and run the block again for other strides" do
      table = Belay.arange(12).reshape(3, 4)
      total = counted { |row| row[1..].cumsum + row[0, :rest] }
      expect(table.each.map { total.call(_1).to_a }).to eq([[1, 3, 6], [9, 15, 22], [17, 27, 38]])
      expect(total.runs).to eq(1)
      expect(total.call(table[1].flip).to_a).to eq([13, 18, 22])
    end

    it "take and give Arrays and Hashes of arrays, keywords and plain values" do
      mix = counted { |(a, b), named, by:| { sum: [a + b, named[:c] * by], kind: :mixed, none: nil } }
      results = [1, 2].map { |n| mix.call([Belay.array(n), Belay.array(10)], { c: Belay.array(n) }, by: 3) }
      expect(results.map { |it| it[:sum].map(&:item) }).to eq([[11, 3], [12, 6]])
      expect([results.last.except(:sum), mix.runs]).to eq([{ kind: :mixed, none: nil }, 1])
    end

    it "tell plain values and the order of keys apart" do
      scale = Belay.compile { |x, by| x * by }
      expect([2, 3, 2.0].map { scale.call(Belay.array([1]), _1).then { |y| [y.dtype, y.item] } })
        .to eq([[:int64, 2], [:int64, 3], [:float64, 2.0]])
      less = Belay.compile { |named| named[:a] - named[:b] }
      a, b = [5, 3].map { Belay.array(_1) }
      expect([less.call({ a:, b: }), less.call({ b:, a: })].map(&:item)).to eq([2, 2])
    end

    it "tell the two zeros apart, and take one NaN for another" do
      divide = counted { |x, by| x / by }
      seen = [0.0, -0.0, 0.0 / 0, 0.0 / 0].map { divide.call(Belay.array(1.0), _1).item.to_s }
      expect([seen, divide.runs]).to eq([%w[Infinity -Infinity NaN NaN], 3])
    end

    it "raise if the block changes a Hash that it is given" do
      expect { Belay.compile { |state| state[:sum] += 1 }.call({ sum: Belay.ones(1) }) }
        .to raise_error(Belay::CompileError, /cannot change an Array or a Hash.*#{Regexp.escape(__FILE__)}/)
    end

    it "refuse what they could not tell apart or make again" do
      expect { Belay.compile { _1 }.call(Object.new) }.to raise_error(TypeError, /an argument .* not Object/)
      expect { Belay.compile { _1 }.call([].tap { _1 << _1 }) }.to raise_error(ArgumentError, /holds itself/)
      expect { Belay.compile { Struct.new(:x).new(_1) }.call(Belay.ones(1)) }.to raise_error(TypeError, /a result/)
      expect { Belay.compile }.to raise_error(ArgumentError, /block/)
    end

    it "give an argument, a view of one and an array of the closure back as themselves" do
      kept = Belay.zeros(2)
      pass = Belay.compile { |x| [x, x[1..], kept, x.broadcast_to([2, 3])] }
      pass.call(Belay.zeros(3))
      same, view, closed, wide = pass.call(given = Belay.zeros(3))
      view.fill!(1)
      expect([same.equal?(given), closed.equal?(kept), wide.frozen?, given.to_a]).to eq([true, true, true, [0, 1, 1]])
    end

    it "give new arrays each time, even of literals" do
      make = counted { |x| [Belay.array([1, 2]), Belay.array([10, 20]).add!(x)] }
      3.times { make.call(Belay.array(1)).each { _1.add!(100) } }
      expect([make.call(Belay.array(2)).map(&:to_a), make.runs]).to eq([[[1, 2], [12, 22]], 1])
    end

    it "follow the default float dtype" do
      ones = Belay.compile { Belay.ones(1) }
      before = ones.call.dtype
      Belay.configure { _1.default_float = :float32 }
      expect([before, ones.call.dtype]).to eq(%i[float64 float32])
    end

    it "nest" do
      inner = Belay.compile { _1 + 1 }
      inner.call(Belay.array(0))
      outer = counted { inner.call(_1) * 2 }
      expect([[1, 2].map { outer.call(Belay.array(_1)).item }, outer.runs]).to eq([[4, 6], 1])
    end

    it "keep the 64 kinds of arguments that were used last" do
      sum = counted(&:sum)
      (1..65).each { |size| [1, size].each { sum.call(Belay.ones(_1)) } }
      expect { [1, 3, 65].each { sum.call(Belay.ones(_1)) } }.not_to change(sum, :runs)
      expect { sum.call(Belay.ones(2)) }.to change(sum, :runs).by(1)
    end

    it "can be made by many threads at once" do
      step = Belay.compile { |x| (x * 2).tap { Thread.pass } + 1 }
      threads = Array.new(4) { |n| Thread.new { Array.new(50) { step.call(Belay.full(_1 % 5, n)).to_a } } }
      expect(threads.map(&:value)).to eq(Array.new(4) { |n| Array.new(50) { [(2 * n) + 1] * (_1 % 5) } })
    end
  end

  describe "the queue", device: :cpu do
    it "gets one task, for which the call does not wait" do
      step = Belay.compile { |x| 20.times.inject(x) { |h, _| h.matmul(h).tanh.cumsum(axis: 0) } }
      expected = step.call(Belay.ones([1, 1], dtype: :float32)).to_a
      result = Latch.hold do |held|
        before = Belay.stats[:pending_ops]
        step.call(held).tap { expect(Belay.stats[:pending_ops] - before).to eq(1) }
      end
      expect(result.to_a).to eq(expected)
    end

    it "keeps a call from seeing a later write, and a lazy array from seeing the call's" do
      state = Belay.ones(300, 300, dtype: :float32)
      step = Belay.compile { |x| state[5].add!(x[0]).then { state.sum } }
      step.call(Belay.zeros(1, 1, dtype: :float32))
      sums = Latch.hold do |held|
        earlier = (state * 2).tap(&:sum)
        [step.call(held).tap { state[0, 0] = 1000 }, earlier]
      end
      expect(sums.map { _1.sum.item }).to eq([90_300, 180_000])
    end

    it "can cancel it" do
      step = Belay.compile { |x| [(x + 1).cumsum, x * 2] }
      step.call(Belay.ones([1, 1], dtype: :float32))
      results = nil
      Latch.hold { |held| Belay.cancellable { results = step.call(held) }.cancel }
      results.each { |result| expect { result.wait }.to raise_error(Belay::CancelledError) }
    end

    it "refuses it whole when full" do
      count = Belay.zeros([1, 1], dtype: :float32)
      step = Belay.compile { |x| 3.times.map { count.add!(x) }.last }
      step.call(Belay.zeros_like(count))
      Belay.configure { |config| (config.max_pending_ops = 3) && (config.on_backlog = :raise) }
      Latch.hold { |held| expect { 3.times { step.call(held) } }.to raise_error(Belay::BacklogError) }
      expect(count.item).to eq(6)
    end

    it "draws nothing for a call that it refuses" do
      generator = Belay::Random.new(1)
      step = Belay.compile { |x| x + generator.normal(1, dtype: :float32) }
      step.call(Belay.zeros([1, 1], dtype: :float32))
      Belay.configure { |config| (config.max_pending_ops = 3) && (config.on_backlog = :raise) }
      Latch.hold do |held|
        2.times { step.call(held) }
        expect { step.call(held) }.to raise_error(Belay::BacklogError)
      end
      expect(generator.state[2]).to eq(3)
    end

    it "replays whatever fits the memory limit without compiling" do
      x = Belay::Random.new(1).normal([2000, 100])
      GC.start
      Belay.configure { _1.memory_limit = Belay.stats[:live_bytes] + 24_000_000 }
      repeat = counted { |a| 14.times.inject(a) { |b, _| Belay::Linalg.qr(b).first } }
      expect([Array.new(3) { bits(repeat.call(x)) }.uniq.size, repeat.runs]).to eq([1, 1])
    end

    it "keeps neither the arguments of its traces nor leaves that the program has dropped" do
      drop = Belay.compile { _1.dropout(0.5).sum }
      slope = Belay.compile { |x| Belay.record { x.square.sum }.backward }
      before = GC.start || Belay.stats[:live_bytes]
      30.times do |extra|
        drop.call(Belay.ones(125_000 + extra))
        slope.call(Belay.ones(125_000).attach_grad)
        Belay.wait_all
        GC.start
      end
      expect(Belay.stats[:live_bytes] - before).to be < 10_000_000
    end

    it "gives temporaries the same memory in turn" do
      chain = Belay.compile { |x| 50.times.inject(x) { |y, _| y.cumsum * 1e-6 } }
      x = Belay.ones(250_000, dtype: :float32)
      expected = bits(chain.call(x))
      GC.start
      Belay.configure { _1.memory_limit = Belay.stats[:live_bytes] + 5_000_000 }
      expect { chain.call(x).wait }.not_to(change { GC.stat(:major_gc_count) })
      expect(bits(chain.call(x))).to eq(expected)
    end
  end

  describe "arrays of the closure" do
    it "are read as they are at each call" do
      weight = Belay.array([1, 2])
      scale = counted { _1 * weight }
      scale.call(Belay.array(1))
      weight[0] = 7
      expect([scale.call(Belay.array(2)).to_a, scale.runs]).to eq([[14, 4], 1])
    end

    it "are read anew after any write, though a product has packed them" do
      weight = noise(96, 200)
      product = Belay.compile { _1.matmul(weight.T) }
      x = noise(64, 200, seed: 2)
      [-> { weight[3, 4] = 9 }, -> { weight[5] = [1] * 200 }, -> { weight.multiply!(2) }, -> { weight[[0, 7]] = 0 },
       Belay.compile { weight.add!(1) }].each do |write|
        2.times do
          write.call
          expect(Array.new(4) { bits(product.call(x)) }).to all(eq(bits(x.matmul(weight.T))))
        end
      end
    end

    it "are followed when a variable, or an Array or a Hash in one, gets another" do
      weight = Belay.array(1)
      layers = { all: [Belay.array(10)] }
      total = Belay.compile { weight + layers[:all].first }
      seen = [-> {}, -> { weight = Belay.array(2) }, -> { layers[:all][0] = Belay.array(20) }].map do |change|
        change.call
        Array.new(2) { total.call.item }
      end
      expect(seen).to eq([[11, 11], [12, 12], [22, 22]])
    end

    it "are followed through objects, however deep, and through another compiled block" do
      model = Struct.new(:layers).new({ a: { b: { c: [Belay.array(1)] + Array.new(2000, Belay.array(0)) } } })
      inner = Belay.compile { model.layers.dig(:a, :b, :c).first + 0 }
      outer = Belay.compile { inner.call }
      outer.call
      model.layers[:a][:b][:c][0] = Belay.array(2)
      seen = outer.call.item
      model = model.class.new({ a: { b: { c: [Belay.array(3)] } } })
      expect([seen, outer.call.item]).to eq([2, 3])
    end

    it "are followed if they are only returned or measured" do
      returned, measured = Array.new(2) { Belay.zeros(2) }
      both = Belay.compile { |x| [returned[1..], x * measured.size] }
      both.call(Belay.array(1))
      returned, measured = Array.new(2) { Belay.ones(3) }
      expect(both.call(Belay.array(1)).map(&:to_a).flatten).to eq([1, 1, 3])
    end

    it "can be swapped by the block, or kept in an object or a list" do
      cell = Class.new { def step(x) = @state = (@state || 0) + x }.new
      pair = [Belay.array(0), Belay.array(5)]
      log = Array.new(30_000)
      steps = [cell.method(:step), ->(x) { pair.rotate!.first + x }, ->(x) { (log << (x + 1)).last }]
      seen = steps.map { Belay.compile(&_1) }.map { |step| Array.new(6) { step.call(Belay.array(1)).item } }
      expect([*seen, log.size]).to eq([[1, 2, 3, 4, 5, 6], [6, 1] * 3, [2] * 6, 30_006])
    end

    it "go with the numbers that the block names, and with the flags of their objects" do
      model = Class.new do
        attr_accessor :training

        def initialize = (@weight = Belay.array(1)) && (@training = true)
        def call(x) = @training ? x * @weight : -x
      end.new
      scale = 2
      step = counted { model.call(_1) * scale }
      seen = [[true, 2], [false, 2], [true, 2], [false, 2], [true, 3]].map do |training, by|
        model.training = training
        scale = by
        step.call(Belay.array(1)).item
      end
      expect([seen, step.runs]).to eq([[2, -2, 2, -2, 3], 3])
    end

    it "are not confused with a variable that a parameter hides" do
      state = Belay.array(0)
      step = counted { |state| state + 1 } # rubocop:disable Lint/ShadowingOuterLocalVariable
      3.times { state = step.call(state) }
      expect([state.item, step.runs]).to eq([3, 1])
    end

    it "give frozen views once they are frozen" do
      weight = Belay.zeros(2, 2)
      row = Belay.compile { weight[0] }.freeze
      row.call
      weight.freeze
      expect(row.call).to be_frozen
    end

    it "can be assigned by the block" do
      state = Belay.array(1)
      double = Belay.compile { state *= 2 }
      4.times { double.call }
      expect(state.item).to eq(16)
    end

    it "are told from an argument that was the same array at first" do
      weight = Belay.array([1, 2])
      less = counted { |x, y| (x * 100) + (y * 10) + weight }
      less.call(weight, weight)
      expect([less.call(Belay.array([3, 4]), Belay.array([5, 6])).to_a, less.runs]).to eq([[351, 462], 1])
    end

    it "can come from another fiber" do
      plus = Belay.compile { |x| Enumerator.new { _1 << (x + 1) }.next * 2 }
      expect([1, 2, 3].map { plus.call(Belay.array(_1)).item }).to eq([4, 6, 8])
    end
  end

  describe "writes" do
    it "are replayed, whether of elements, rows, masks or positions" do
      write = lambda do |ring, x|
        ring[0, 0] = 5
        ring[1] = [1, 2, 3]
        ring[2] = x
        ring[ring.gt(8)] = -1
        ring[[0, 2], 1] = x[..1]
        ring[1..] += ring[..-2]
        ring.sum
      end
      compiled = counted(&write)
      ours, theirs = Array.new(2) { Belay.zeros(3, 3, dtype: :int64) }
      4.times do |n|
        x = Belay.array([n, 4 * n, 7])
        expect(bits([compiled.call(ours, x), ours])).to eq(bits([write.call(theirs, x), theirs]))
      end
      expect(compiled.runs).to eq(1)
    end

    it "are seen through another argument or the closure that shares their elements" do
      shared = Belay.zeros(1, dtype: :int64)
      bump = Belay.compile { |a, b| (b * 100).then { |old| old + (a.add!(1) * 10) + b + (shared * 1000) } }
      fresh = -> { Belay.zeros(1, dtype: :int64) }
      twice = fresh.call
      calls = [[fresh.call, fresh.call], [twice, twice], [shared, fresh.call], [fresh.call, fresh.call]]
      expect(calls.map { bump.call(*_1).item }).to eq([10, 11, 1010, 1010])
    end

    it "are refused by an array that is frozen, now or since" do
      total = Belay.zeros(1)
      add = Belay.compile { |x| total.add!(x.add!(1)) }
      2.times { add.call(Belay.zeros(1)) }
      expect { add.call(Belay.zeros(1).freeze) }.to raise_error(FrozenError)
      total.freeze
      expect { add.call(Belay.zeros(1)) }.to raise_error(FrozenError)
      expect(total.item).to eq(2)
    end
  end

  describe "random draws" do
    it "go on from their generators" do
      draw = lambda { |own|
        [own.normal(3), Belay.ones(8).dropout(0.5), Belay::Random.new(3).uniform(2), own.permutation(5)]
      }
      runs = [true, false].map do |compiles|
        Belay::Random.seed(1)
        own = Belay::Random.new(2)
        step = compiles ? counted { draw.call(own) } : -> { draw.call(own) }
        Array.new(3) { bits([step.call, own.uniform(1)]) }.tap { expect(step.runs).to eq(1) if compiles }
      end
      expect(runs.first).to eq(runs.last)
      expect(runs.first.uniq.size).to eq(3)
    end
  end

  describe "reading" do
    {
      item: -> { _1.sum.item }, to_a: :to_a.to_proc, element: -> { _1[0] }, to_binary: :to_binary.to_proc,
      comparison: -> { _1.sum > 0 }, equality: -> { _1 == _1.flip }, mask: -> { _1[_1.gt(0)] },
      inspect: :inspect.to_proc, marshal: -> { Marshal.dump(_1) }, nonzero: :nonzero.to_proc
    }.each do |name, read|
      it "raises CompileError for #{name}" do
        expect { Belay.compile { read.call(_1) }.call(Belay.ones(2)) }
          .to raise_error(Belay::CompileError, /cannot read an array's values/)
      end
    end

    it "names the line, and leaves later calls untraced" do
      expect { Belay.compile { _1.sum.item }.call(Belay.ones(2)) }
        .to raise_error(Belay::CompileError, /\(item, at #{Regexp.escape(__FILE__)}:#{__LINE__ - 1}\)/)
      expect(Belay.ones(2).sum.item).to eq(2)
    end

    it "raises at every call of a block that is never replayed" do
      round = 0
      step = Belay.compile { |x| round.odd? ? x.sum.item : x + round }
      40.times do
        round += 1
        next expect(step.call(Belay.ones(1)).item).to eq(round + 1) if round.even?

        expect { step.call(Belay.ones(1)) }.to raise_error(Belay::CompileError)
      end
    end

    it "raises CompileError for what else a replay could not do" do
      Dir.mktmpdir do |folder|
        Belay.save(path = File.join(folder, "a.npy"), Belay.ones(2))
        [-> { Belay.save(path, _1) }, ->(_) { Belay.load(path) }, -> { _1.on_ready { nil } }, :share.to_proc,
         ->(_) { Belay.cancellable { nil } }, ->(_) { Belay.on_drain { nil } }].each do |body|
          expect { Belay.compile { body.call(_1) }.call(Belay.ones(2)) }.to raise_error(Belay::CompileError)
        end
      end
    end
  end

  describe "failures" do
    it "reach just the results that depend on them, and name the line in the block" do
      pick = Belay.compile { |x, at| [x.take(at) + 1, x * 2] }
      line = __LINE__ - 1
      x = Belay.array([1, 2])
      pick.call(x, Belay.array([0]))
      bad, good = pick.call(x, Belay.array([9]))
      expect { bad.wait }.to raise_error(IndexError, /take.*#{Regexp.escape(__FILE__)}:#{line}/)
      expect([good.to_a, pick.call(x, Belay.array([1])).first.to_a]).to eq([[2, 4], [3]])
    end

    it "name that line inside record too" do
      pick = Belay.compile { |x, at| x.take(at) }
      line = __LINE__ - 1
      _, bad = Belay.record { [0, 9].map { pick.call(Belay.ones(2), Belay.array([_1])) } }
      expect { bad.wait }.to raise_error(IndexError, /take.*#{Regexp.escape(__FILE__)}:#{line}/)
    end

    it "leave what would have been written as it was" do
      total = Belay.array([10])
      add = Belay.compile { |by| total.add!(Belay.array([6]).div(by)) }
      [2, 0, 3].each { add.call(Belay.array(_1)) }
      expect { total.to_a }.to raise_error(ZeroDivisionError, /changed nothing/)
      expect(total.to_a).to eq([15])
    end

    it "come in with an argument" do
      both = Belay.compile { |x, y| [x + 1, y + 1] }
      one = Belay.array([1])
      both.call(one, one)
      bad, good = both.call(one.div(Belay.array([0])), one)
      expect { bad.wait }.to raise_error(ZeroDivisionError)
      expect(good.to_a).to eq([2])
    end
  end
end
