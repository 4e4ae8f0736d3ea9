# frozen_string_literal: true

# A slow, obvious model of Belay's arrays that shares no code with it.
module Reference
  # Stands in for an element whose operation failed.
  FAILED = Object.new.freeze

  # Raised on reading such an element.
  class Failure < StandardError; end

  # Has no strides: it lists, in row-major order, the cells of a shared Ruby Array that it covers.
  class Tensor
    attr_reader :shape, :dtype

    def self.of(values, shape, dtype)
      new(values.map { _1.equal?(FAILED) ? _1 : DTypes.cast(_1, dtype) }, [*0...values.size], shape, dtype)
    end

    def self.from(value, dtype)
      return value if value.is_a?(Tensor)

      shape = Enumerator.produce(value, &:first).take_while { _1.is_a?(Array) }.map(&:size)
      of([value].flatten, shape, dtype)
    end

    def self.coordinates(shape) = [nil].product(*shape.map { [*0..._1] }).map { _1.drop(1) }

    def initialize(storage, cells, shape, dtype)
      @storage = storage
      @cells = cells
      @shape = shape
      @dtype = dtype
    end

    def ndim = shape.size
    def values = @storage.values_at(*@cells)
    def failed? = values.include?(FAILED)
    def to_a = failed? ? raise(Failure) : values

    def [](*index)
      return gather(index.first) if index.first.is_a?(Array) || index.first.is_a?(Tensor)

      view = slice(index)
      view.ndim == 0 && index.all?(Integer) ? view.to_a.first : view
    end

    def []=(*index, value)
      source = Tensor.from(value, dtype)
      if index.first.is_a?(Array) || index.first.is_a?(Tensor)
        scatter(index.first, source)
      else
        slice(index).store(source)
      end
    end

    def transpose(*axes)
      axes = [*0...ndim].reverse if axes.empty?
      remap(shape.values_at(*axes)) { |at| Array.new(ndim) { at[axes.index(_1)] } }
    end

    def flip = view(@cells.reverse, shape)
    def broadcast_to(target) = remap(target) { |at| at.last(ndim).zip(shape).map { |i, size| i % size } }

    # A view if some strides could describe it, and otherwise a copy.
    def reshape(target)
      reshaped = view(@cells, target)
      reshaped.evenly_spaced? ? reshaped : reshaped.dup
    end

    # Reads all of `source` before it writes. A write that fails changes nothing.
    def store(source)
      return self if source.failed?

      incoming = source.broadcast_to(shape).values
      @cells.zip(Tensor.of(incoming, shape, dtype).values) { |cell, value| @storage[cell] = value }
      self
    end

    protected

    def evenly_spaced?
      strides = Array.new(ndim) { |axis| shape[axis] == 1 ? 0 : @cells[shape.drop(axis + 1).inject(1, :*)] - @cells[0] }
      @cells == Tensor.coordinates(shape).map { |at| @cells[0] + at.zip(strides).sum { |i, step| i * step } }
    end

    private

    def view(cells, target) = Tensor.new(@storage, cells, target, dtype)
    def cell_at(at) = @cells[at.zip(shape).inject(0) { |flat, (i, size)| (flat * size) + i }]
    def remap(target) = view(Tensor.coordinates(target).map { cell_at(yield(_1)) }, target)

    def slice(index)
      index -= [:rest]
      picks = shape.each_with_index.map { |size, axis| positions(index.fetch(axis, true), size) }
      view([nil].product(*picks.map { Array(_1) }).map { cell_at(_1.drop(1)) }, picks.grep(Array).map(&:size))
    end

    def positions(item, size)
      return [*0...size] if item == true
      return item % size if item.is_a?(Integer)

      first, last = [item.begin, item.end].map { _1 % size }
      first.step(last, item.is_a?(Range) ? 1 : item.step).to_a
    end

    # The cells that a mask, or a list of positions along the first axis, picks. Nil if it is out of range.
    def selection(index)
      index = Tensor.from(index, :int64)
      return if index.failed?
      return masked(index.values) if index.dtype == :bool

      rows(index.values) if index.values.all?(-shape[0]...shape[0])
    end

    def masked(truths) = @cells.select.with_index { |_, i| truths[i] }.then { view(_1, [_1.size]) }

    def rows(picks)
      view(@cells.each_slice(@cells.size / shape[0]).to_a.values_at(*picks).flatten, [picks.size, *shape.drop(1)])
    end

    def gather(index)
      selection(index)&.dup || Reference.failure([*Tensor.from(index, :int64).shape, *shape.drop(1)], dtype)
    end

    def scatter(index, source) = selection(index)&.store(source)
  end
end
