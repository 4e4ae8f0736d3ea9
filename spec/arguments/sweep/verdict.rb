# frozen_string_literal: true

module Sweep
  # Tells the errors that a wrong call deserves from those that show a fault.
  module Verdict
    ORDINARY = [Belay::Error, ArgumentError, TypeError, IndexError, RangeError, FrozenError, ZeroDivisionError].freeze
    # What Ruby itself raises for such a path or name, or for such a Float in JSON.
    ORDINARY_FOR = {
      /:(load|metadata|save(_async)?|profile|\w+_table|stream)\b/ => /\A(Errno::|Encoding::CompatibilityError)/,
      /:respond_to\?/ => /\A(EncodingError|NoMethodError)/,
      /:to_json\b/ => /\AJSON::GeneratorError/
    }.freeze
    # An object that lies, or that was never initialized, may end in any error. So may whatever mxnet.rb did not check.
    EXCUSED = /meddler|Meddler|blank|Fiber\.yield|\bmx|ND\b|MXNet/

    class << self
      # A panic, or operands that a kernel turned down. Only these are of the base class.
      def internal?(error) = error.instance_of?(Belay::Error) || error.message.b.include?("internal error")

      def unclear?(call, error)
        source = call.to_s.b
        return false if ORDINARY.any? { error.is_a?(_1) } || EXCUSED.match?(source)

        ORDINARY_FOR.none? { |method, classes| method.match?(source) && classes.match?(error.class.name) }
      end
    end
  end
end
