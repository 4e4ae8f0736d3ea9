# frozen_string_literal: true

require_relative "reference_tensor"

# The operations of the model.
module Reference
  def self.array(nested, dtype:) = Tensor.from(nested, dtype)
  def self.failure(shape, dtype) = Tensor.of([FAILED] * shape.inject(1, :*), shape, dtype)

  # Each operation computes a whole new tensor, which `out:` then receives.
  class Tensor
    UNORDERED = ->(values) { values.find { _1.is_a?(Float) && _1.nan? } }
    ELEMENTWISE = {
      add: :+.to_proc, subtract: :-.to_proc, multiply: :*.to_proc, div: :div.to_proc, mod: :%.to_proc,
      negative: :-@.to_proc, abs: :abs.to_proc, square: -> { _1 * _1 }, gt: :>.to_proc,
      maximum: ->(*pair) { UNORDERED.call(pair) || pair.max }, minimum: ->(*pair) { UNORDERED.call(pair) || pair.min }
    }.freeze
    REDUCTIONS = {
      sum: :sum.to_proc, max: -> { UNORDERED.call(_1) || _1.max }, min: -> { UNORDERED.call(_1) || _1.min },
      argmax: ->(lane) { lane.index { UNORDERED.call([_1]) } || lane.index(lane.max) }
    }.freeze

    ELEMENTWISE.each do |name, formula|
      define_method(name) do |*others, out: nil|
        common = DTypes.common([self, *others])
        operands = [self, *others].map { Tensor.from(_1, common).astype(common) }
        elementwise(operands, name == :gt ? :bool : common, out, &formula)
      end
    end

    %i[add subtract multiply].each { |name| define_method(:"#{name}!") { public_send(name, _1, out: self) } }

    REDUCTIONS.each do |name, formula|
      define_method(name) do |axis: nil, out: nil|
        kept = axis ? [*0...ndim] - [axis] : []
        result_dtype = %i[sum argmax].include?(name) ? :int64 : dtype
        compute([self], shape.values_at(*kept), result_dtype, out) { lanes(kept).map(&formula) }
      end
    end

    def fill!(value) = store(Tensor.from(value, dtype))
    def astype(target) = compute([self], shape, target, nil) { values }
    def dup = astype(dtype)

    def where(chosen, other)
      common = DTypes.common([chosen, other])
      operands = [self, *[chosen, other].map { Tensor.from(_1, common) }]
      elementwise(operands, common, nil) { |truth, yes, no| truth ? yes : no }
    end

    def matmul(other, out: nil)
      common = DTypes.common([self, other])
      compute([self, other], [shape[0], other.shape[1]], common, out) do
        lanes([0]).product(other.lanes([1])).map { |row, column| row.zip(column).sum { |x, y| x * y } }
      end
    end

    protected

    # One list of values for each position along the kept axes.
    def lanes(kept)
      folded = [*0...ndim] - kept
      transpose(*kept, *folded).values.each_slice(shape.values_at(*folded).inject(1, :*)).to_a
    end

    private

    def elementwise(operands, result_dtype, out)
      rank = operands.map(&:ndim).max
      target = Array.new(rank) { |axis| operands.map { _1.shape[axis - rank] || 1 }.max }
      compute(operands, target, result_dtype, out) do
        operands.map { _1.broadcast_to(target).values }.transpose.map { yield(*_1) }
      end
    end

    def compute(inputs, target, result_dtype, out)
      result = begin
        inputs.any?(&:failed?) ? Reference.failure(target, result_dtype) : Tensor.of(yield, target, result_dtype)
      rescue ZeroDivisionError
        Reference.failure(target, result_dtype)
      end
      out ? out.store(result) : result
    end
  end
end
