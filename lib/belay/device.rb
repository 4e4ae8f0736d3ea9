# frozen_string_literal: true

module Belay
  # Where an array's elements are kept and computed. Making one checks that it exists, but does not start CUDA.
  class Device
    class << self
      private

      # The extension numbers the CPU 0, and the GPUs from 1.
      def at(index) = (@known ||= {})[index] ||= allocate.__send__(:become, index)

      def name_of(device)
        raise TypeError, "a device must be a Symbol, a String or a Belay::Device, such as :cpu" unless device in Device

        device.to_s
      end
    end

    # Takes what `device:` takes.
    def initialize(name = :cpu)
      become(Native.find_device(name))
    end

    def to_s = @ordinal ? "cuda:#{@ordinal}" : "cpu"
    def inspect = "#<Belay::Device #{self}>"
    def ==(other) = (other in Device) && to_s == other.to_s
    alias eql? ==
    def hash = [Device, to_s].hash
    def as_json(_options = nil) = to_s

    private

    def become(index)
      @ordinal = index - 1 unless index.zero?
      freeze
    end
  end
end
