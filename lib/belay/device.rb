# frozen_string_literal: true

module Belay
  # Where an array's elements are kept and computed.
  class Device
    # Takes what `device:` takes.
    def initialize(name = :cpu)
      case name
      when Device, :cpu, "cpu" then freeze
      when Symbol, String then raise DeviceError, unavailable(name.to_s.b)
      else raise TypeError, "a device must be a Symbol, a String or a Belay::Device, such as :cpu"
      end
    end

    def to_s = "cpu"
    def inspect = "#<Belay::Device #{self}>"
    def ==(other) = (other in Device) && to_s == other.to_s
    alias eql? ==
    def hash = [Device, to_s].hash

    private

    def unavailable(name)
      return "unknown device #{name[0, 40].inspect}; use :cpu" unless name.match?(/\Acuda(:\d+)?\z/)

      "#{name} is not available: this version of Belay has no CUDA back end; use :cpu"
    end
  end
end
