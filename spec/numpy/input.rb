# frozen_string_literal: true

module Differential
  # An array argument, which each side builds for itself as a view of flat storage.
  #
  # order::   the axes, from the outermost in memory to the innermost
  # steps::   each axis's step through its part of the storage; 0 broadcasts
  # skipped:: how many stored elements come before the array
  # values::  all the stored elements
  Input = Struct.new(:dtype, :shape, :order, :steps, :skipped, :values, keyword_init: true) do # rubocop:disable Lint/StructNewOverride
    def self.plain(values, dtype) = new(dtype:, shape: [values.size], order: [0], steps: [1], skipped: 0, values:)

    def ndim = shape.size
    def stored_shape = order.map { |axis| steps[axis] == 0 ? 1 : shape[axis] * steps[axis].abs }
    def stored_size = skipped + stored_shape.reduce(1, :*)

    # Sets each element to what the block gives for its index.
    def fill
      places = shape.each_index.reduce([[skipped]]) do |found, axis|
        found.product(offsets(axis).each_with_index.to_a).map { |(at, *index), (offset, i)| [at + offset, *index, i] }
      end
      places.each { |at, *index| values[at] = yield(*index) }
      self
    end

    def storage = Belay.array(values, dtype:)

    def view_of(storage)
      axes = shape.each_index.map { |axis| order.index(axis) }
      ranges = steps.map { |step| step == 0 || (step > 0 ? (0..) : (-1..)).step(step) }
      view = storage[skipped..].reshape(stored_shape).transpose(axes)[*ranges, :rest]
      steps.include?(0) ? view.broadcast_to(shape) : view
    end

    def to_wire
      code, packed_as = { "f" => %w[E <f8], "c" => %w[E <c16], "u" => %w[Q< <u8] }.fetch(dtype[/f|c|u/], %w[q< <i8])
      numbers = dtype.match?("complex") ? values.flat_map(&:rect) : values
      { input: to_h.merge(stored_shape:, packed_as:, values: [numbers.pack("#{code}*")].pack("m0")) }
    end

    private

    def offsets(axis)
      stride = stored_shape.drop(order.index(axis) + 1).reduce(1, :*)
      first = steps[axis] < 0 ? (shape[axis] * -steps[axis]) - 1 : 0
      Array.new(shape[axis]) { |i| (first + (i * steps[axis])) * stride }
    end
  end
end
