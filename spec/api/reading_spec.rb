# frozen_string_literal: true

require_relative "api_helper"

RSpec.describe "Reading arrays" do
  include ApiHelper
  nan = Float::NAN

  describe "attributes" do
    def attributes(a) = [a.shape, a.ndim, a.size, a.nbytes, a.empty?, a.contiguous?]

    answers([[2, 3], 2, 6, 48, false, true]) { attributes(grid) }
    answers([[3, 2], 2, 6, 48, false, false]) { attributes(grid.T) }
    answers([[2], 1, 2, 16, false, false]) { attributes(grid[true, 0]) }
    answers([[1, 1, 3], 3, 3, 24, false, true]) { attributes(grid[1.., :new]) }
    answers([[], 0, 1, 4, false, true]) { attributes(array(1.5, :float32)) }
    answers([[2, 0], 2, 0, 0, true, true]) { attributes(Belay.zeros(2, 0)) }
    answers([[2**40], 1, 2**40, 2**43, false, false]) { attributes(Belay.ones(1).broadcast_to([2**40])) }
    answers([1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8]) { ApiHelper::DTYPES.map { array(0, _1).nbytes } }
    answers([2, 3]) { grid.tap { |a| a.shape.then { _1.frozen? || _1.clear } }.shape }
  end

  describe "values" do
    answers([[0, 3], [1, 4], [2, 5]]) { grid.T.to_a }
    answers([2.5]) { array(2.5).to_a }
    answers([[[], []]]) { Belay.zeros(1, 2, 0, 3).to_a }
    answers(5) { grid[1.., 2..].item }
    answers(false) { array([false]).item }
    answers(15.0) { grid.sum.to_f }
    answers(-2) { array(-2.9).to_i }
    answers(1) { array(true).to_i }
    answers(2**100) { array(2.0**100).to_i }
    answers((2**64) - 1) { array((2**64) - 1, :uint64).to_i }
    answers([0, 3, 1, 4, 2, 5].pack("q*")) { grid.T.to_binary }
    answers([4, 5].pack("q*")) { grid[1, 1..].to_binary }
    answers("\x01\x00".b) { array([true, false]).to_binary }
    answers(Encoding::BINARY) { Belay.zeros(0).to_binary.encoding }
    answers([false, true]) { [grid.all?, grid.any?] }
    answers([true, false]) { [Belay.zeros(0).all?, Belay.zeros(0).any?] }
    answers(true) { array([nan]).all? }
    refuses(Belay::ShapeError, /\[2, 3\]|6/) { grid.item }
    refuses(Belay::ShapeError) { Belay.zeros(0).item }
    refuses(Belay::ShapeError) { grid.to_f }
    refuses(Belay::ShapeError) { grid.to_i }
    refuses(FloatDomainError) { array(nan).to_i }
  end

  describe "#allclose?" do
    answers(true) { doubles(1, 1e-9).allclose?([1.000009, 0]) }
    answers(false) { doubles(1).allclose?(1.00002) }
    answers(true) { doubles(1).allclose?(2, rtol: 0.5, atol: 0) }
    answers(false) { doubles(2).allclose?(1, rtol: 0.5, atol: 0) }
    answers(true) { grid.allclose?(grid + 1, atol: 1) }
    answers(true) { array([1], :uint8).allclose?(array([2], :uint8), atol: 1) }
    answers(true) { array([true]).allclose?(array([true])) }
    answers(false) { doubles(nan).allclose?(nan) }
    answers(true) { doubles(nan, 1).allclose?([nan, 1], equal_nan: true) }
    answers(true) { doubles(Float::INFINITY).allclose?(Float::INFINITY) }
    answers(false) { doubles(1).allclose?(Float::INFINITY) }
    refuses(Belay::ShapeError) { grid.allclose?(grid.T) }
  end

  describe "equality" do
    answers(true) { grid == grid.astype(:float16) }
    answers(true) { grid.sum == 15 }
    answers(true) { [15, 15.0].all? { |number| number == grid.sum } }
    answers(true) { grid.any(axis: nil) == true }
    answers(true) { Belay.zeros([]) == array(-0.0) }
    answers(true) { Belay.zeros(0, 2) == Belay.ones(0, 2) }
    answers(true) { grid != grid + 1 }
    answers(false) { Belay.zeros(0, 2) == Belay.zeros(2, 0) }
    answers(false) { Belay.ones(2, 2) == Belay.ones(2) }
    refuses(TypeError, /use eq or ne/) { array([1]) == 1 }
    answers(false) { array(44, :uint8) == 300 }
    answers(false) { array(2**63, :uint64) == array((2**63) - 1) }
    answers([false]) { array([nan]).then { |a| [a.public_send(:==, a)] } }
    answers([false]) { [[0, 1], nil, "[0, 1]", :a, Object.new].map { counting(2) == _1 }.uniq }

    it "hashes by identity" do
      a = grid
      table = { a => :found }
      a.fill!(1)
      expect([table[a], table[a.dup], a.eql?(a), a.eql?(a.dup)]).to eq([:found, nil, true, false])
    end
  end

  describe "#each" do
    answers([0, 1, 2]) { counting(3).each.to_a }
    answers([[0, 1, 2], [3, 4, 5]]) { grid.each.map(&:to_a) }
    answers([Enumerator, 2]) { grid.each.then { [_1.class, _1.size] } }
    answers([]) { Belay.zeros(0, 2).each.to_a }
    gives([[1, 2, 3], [4, 5, 6]]) { grid.each { |row| row.add!(1) } }
    answers([false, true]) { [grid.respond_to?(:to_ary), grid.is_a?(Enumerable)] }
  end

  describe "copies" do
    %i[dup clone].each do |copy|
      it "#{copy} owns contiguous memory" do
        original = grid
        copied = original.T.public_send(copy)
        original[0, 0] = 7
        copied[2, 1] = 9
        expect(copied).to hold([[0, 3], [1, 4], [2, 9]], :int64).and be_contiguous
        expect(original).to hold([[7, 1, 2], [3, 4, 5]])
      end
    end

    answers([false, true, false]) { [grid.freeze.dup, grid.freeze.clone, grid.clone].map(&:frozen?) }
    gives([1, 1]) { counting(2).freeze.clone(freeze: false).fill!(1) }
    gives([0, 1]) { counting(2).tap { _1.astype(:int64).fill!(9) } }
    refuses(FrozenError) { grid.freeze.clone[0, 0] = 1 }
  end

  describe "#freeze" do
    let(:frozen) { grid.freeze }

    refuses(FrozenError) { frozen[0, 0] = 1 }
    refuses(FrozenError) { frozen[0] = [1, 2, 3] }
    refuses(FrozenError) { frozen[[0]] = 1 }
    refuses(FrozenError) { frozen[frozen.gt(1)] = 1 }
    refuses(FrozenError) { frozen.add!(1) }
    refuses(FrozenError) { frozen.fill!(1) }
    refuses(FrozenError) { frozen.clip!(1, 2) }
    refuses(FrozenError) { grid.abs(out: frozen) }
    refuses(FrozenError) { grid.sum(axis: 0, out: frozen[0]) }
    refuses(FrozenError) { grid.broadcast_to([2, 2, 3])[0, 0, 0] = 1 }
    refuses(FrozenError) { grid.diagonal.fill!(1) }

    it "covers views taken later, but not copies" do
      views = [frozen[0], frozen.T, frozen.reshape(6), frozen.flip, frozen.expand_dims(0), frozen.squeeze,
               frozen.swapaxes(0, 1), frozen.moveaxis(0, 1), *frozen.split(2), *frozen.each]
      views.each { |view| expect { view.fill!(0) }.to raise_error(FrozenError) }
      expect(views).to all(be_frozen)
      expect([frozen + 1, frozen[[0]], frozen.flatten, frozen.astype(:int64)].map(&:frozen?)).to all(be(false))
    end

    it "shows writes through other handles" do
      a = counting(3)
      earlier = a[1..]
      a.freeze
      earlier[0] = 9
      expect(a).to hold([0, 9, 2])
    end
  end
end
