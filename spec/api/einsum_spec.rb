# frozen_string_literal: true

require_relative "api_helper"

RSpec.describe "Products over chosen axes" do
  include ApiHelper

  # Any array that has both of these lengths is too large to exist.
  def long(*shape) = Belay.ones([]).broadcast_to(shape)

  describe "einsum" do
    gives([[0, 3], [1, 4], [2, 5]]) { Belay.einsum("aB", grid) }
    gives(6) { Belay.einsum(",", 2, 3) }
    gives([0, 7]) { Belay.einsum("iii->i", counting(2, 2, 2)) }
    gives([3, 12]) { Belay.einsum("ij,j->i", grid, [1]) }
    gives([0.0, 0.0]) { Belay.einsum("ij,j->i", Belay.ones(2, 0), [1]) }
    gives([[0, 1], [2, 3]]) do
      Belay.einsum("#{Array.new(300, "ii").join(",")},ij->ij", *[Belay.eye(2, dtype: :int64)] * 300, counting(2, 2))
    end

    refuses(TypeError, /subscripts must be a String/) { Belay.einsum(grid, grid) }
    refuses(ArgumentError, /needs an operand/) { Belay.einsum("i") }
    refuses(ArgumentError, /name 2 operands, but einsum got 1/) { Belay.einsum("ij,jk", grid) }
    refuses(ArgumentError, /letters.*"i1"/) { Belay.einsum("i1", grid) }
    refuses(ArgumentError, /letters.*"\.\.i"/) { Belay.einsum("..i", grid) }
    refuses(ArgumentError, /letters.*"i->j"/) { Belay.einsum("ij->i->j", grid) }
    refuses(ArgumentError, /label k, which no operand has/) { Belay.einsum("ij->k", grid) }
    refuses(ArgumentError, /label i twice/) { Belay.einsum("ij->ii", grid) }
    refuses(ArgumentError, /needs an ellipsis/) { Belay.einsum("...j->j", grid) }
    refuses(Belay::ShapeError, /"ijk".*\[2, 3\]/) { Belay.einsum("ijk", grid) }
    refuses(Belay::ShapeError, /labelled j.*\[2, 3\] and \[2, 3\]/) { Belay.einsum("ij,jk", grid, grid) }
    refuses(Belay::ShapeError, /labelled i/) { Belay.einsum("ii", counting(1, 3)) }

    it "multiplies in an order that keeps results small" do
      n = 2**18
      expect(Belay.einsum("ij,jk,k->i", long(n, 2), long(2, n), long(n)).max.item).to eq(2 * n)
      shapes = [[n], [n], [n, 2], [2, 2], [2, 2], [2, n], []]
      expect(Belay.einsum("a,e,ab,bc,cd,de,->", *shapes.map { long(*_1) }).item).to eq(8 * n * n)
    end

    it "keeps a bounded number of plans, which a change to the subscripts' String does not reach", :unchecked do
      subscripts = +"ij->i"
      Belay.einsum(subscripts, grid)
      expect(Belay.einsum(subscripts.replace("ij->j"), grid)).to hold([3, 5, 7])
      expect((1..300).map { Belay.einsum("i", long(_1)).size }).to eq([*1..300])
      expect(Belay.const_get(:Contraction).instance_variable_get(:@plans).size).to eq(256)
    end

    it "returns at once, and can be compiled" do
      scores = Belay.compile { |a| Belay.einsum("ij,kj,k->i", a, a, [1, 2]) }
      results = Latch.hold { |latched| Array.new(2) { scores.call(latched * 2).tap { expect(_1).not_to be_ready } } }
      expect(results.map(&:to_a)).to all(eq([12]))
    end
  end

  refuses(Belay::ShapeError, /axes \[1\] of shape \[2, 3\].*axes \[0\]/) { grid.tensordot(grid, 1) }
  refuses(Belay::ShapeError, /do not match/) { grid.tensordot([1], 1) }
  refuses(IndexError, /axes is 3.*only 2/) { grid.tensordot(grid, 3) }
  refuses(ArgumentError, /twice/) { grid.tensordot(grid, [[0, -2], [0, 1]]) }
  refuses(Belay::ShapeError, /not 3 and 1/) { grid.vecdot([1]) }
  refuses(Belay::ShapeError, /3 elements, not 2/) { Belay.cross([1, 2], [3, 4]) }
end
