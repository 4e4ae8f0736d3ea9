# frozen_string_literal: true

# As much of Numo as Belay and its specs call, for machines that do not have it.
module Numo
  # Like Numo's own, its instances are native objects.
  class NArray < Thread::Mutex
    attr_reader :shape, :values

    def self.[](*rows) = new(rows.first.is_a?(Array) ? [rows.size, rows.first.size] : [rows.size], rows.flatten)
    def self.cast(other) = new(other.shape, other.values)
    def self.from_binary(bytes, shape) = new(shape, elements(bytes.unpack("#{self::LETTER}*")))
    def self.elements(numbers) = complex? ? numbers.each_slice(2).map { Complex(*_1) } : numbers
    def self.complex? = name.end_with?("Complex")

    def initialize(shape, values = [])
      super()
      @shape = shape
      @values = values
    end

    def ndim = shape.size
    def empty? = shape.include?(0)
    def to_a = shape.drop(1).reverse.reduce(values) { |rows, length| rows.each_slice(length).to_a }
    def to_binary = (self.class.complex? ? values.flat_map(&:rect) : values).pack("#{self.class::LETTER}*")
    def transpose = self.class[*to_a.transpose]
    def ne(number) = Bit.new(shape, values.map { _1 == number ? 0 : 1 })
  end

  {
    Int8: "c", Int16: "s", Int32: "l", Int64: "q", UInt8: "C", UInt16: "S", UInt32: "L", UInt64: "Q", SFloat: "f",
    DFloat: "d", Bit: nil, SComplex: "f", DComplex: "d", RObject: nil
  }.each { |name, letter| const_set(name, Class.new(NArray)).const_set(:LETTER, letter) }
end
