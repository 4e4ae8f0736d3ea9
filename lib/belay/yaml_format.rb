# frozen_string_literal: true

module Belay
  # An array as the fields of a YAML mapping. docs/files.md describes them.
  module YAMLFormat
    VERSION = 1
    # A complex element is a list of its two parts, so that loading needs no other permitted class.
    PARTS = { complex64: :float32, complex128: :float64 }.freeze

    class << self
      def fields(coder)
        raise TypeError, "expected a Psych::Coder" unless defined?(::Psych::Coder) && (coder in ::Psych::Coder)

        coder.map
      end

      def write(array, fields)
        fields["version"] = VERSION
        fields["dtype"] = array.dtype.to_s
        fields["shape"] = array.shape
        fields["device"] = array.device.to_s.dup unless array.device.to_s == "cpu"
        fields["values"] = array.empty? ? array.wait.then { [] } : readable(array)
      end

      def read(fields)
        version, dtype, shape, values = fields.values_at("version", "dtype", "shape", "values")
        raise FormatError, "its version is #{version.inspect}, and this Belay reads #{VERSION}" if version != VERSION
        raise FormatError, "it lacks a dtype or a shape" unless (dtype in String) && (shape in Array)

        build(values, shape, dtype.to_sym, device(fields.fetch("device", "cpu")))
      rescue FormatError, ShapeError, DTypeError, ArgumentError, RangeError, TypeError => e
        raise FormatError, "this YAML is not a readable array: #{e.message}"
      end

      private

      def readable(array)
        array = Belay.pause { Native.to_pairs(array) } if PARTS.key?(array.dtype)
        format = Autoload.resolve { Formatter }::FloatFormat.new(array.dtype) if array.dtype.match?("float")
        shorten = ->(item) { item.is_a?(Array) ? item.map(&shorten) : format.shortest(item) }
        values = array.ndim.zero? ? array.item : array.to_a
        format ? shorten.call(values) : values
      end

      def build(values, shape, dtype, device)
        return Belay.zeros(shape, dtype:, device:) if values == [] && shape.include?(0)
        return Native.from_pairs(build(values, [*shape, 2], PARTS[dtype], device)) if PARTS.key?(dtype)

        # Made first, since it refuses cycles and sizes past memory_limit, which aliases can spell in a few lines.
        array = Belay.array(values, dtype:, device:)
        raise FormatError, "its values have shape #{array.shape}, not #{shape}" if array.shape != shape

        odd = [values].flatten.reject { fits?(_1, dtype) }
        raise FormatError, "#{odd.first.inspect} is not a value of #{dtype}" unless odd.empty?

        array
      end

      def fits?(value, dtype)
        return (value in true | false) if dtype == :bool

        (value in Integer) || ((value in Float) && dtype.match?("float"))
      end

      # As in Marshal, the CPU stands in for a GPU that this process cannot use.
      def device(name)
        Device.new(name)
      rescue DeviceError
        :cpu
      end
    end
  end
end
