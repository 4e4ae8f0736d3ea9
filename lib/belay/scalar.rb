# frozen_string_literal: true

module Belay
  # What a 0-d array has as a number.
  module Scalar
    # Each predicate, with the call that asks it of every element.
    PREDICATES = {
      zero?: "eq(0)", positive?: "gt(0)", negative?: "lt(0)", finite?: "isfinite", infinite?: "isinf",
      even?: "mod(2).eq(0)", odd?: "mod(2).eq(1)"
    }.freeze
    private_constant :PREDICATES

    PREDICATES.each do |name, mask|
      define_method(name) { ask(name, scalar(name, "for elements, write #{mask}.any or #{mask}.all")) }
    end

    def nan? = scalar(:nan?, "for elements, write isnan.any or isnan.all").abs.to_f.nan?
    def nonzero? = scalar(:nonzero?, "for elements, write any? or all?").zero? ? nil : self
    def to_r = ask(:to_r, scalar(:to_r))

    # Range#=== calls this only to learn whether an end is a number, so an infinity must not raise.
    def to_int = scalar(:to_int).then { _1.to_int if _1.finite? }

    private

    def scalar(name, advice = "index or reduce it first")
      ndim.zero? ? number : raise(TypeError, "#{name} needs a 0-d array, not one of shape #{shape}; #{advice}")
    end

    def ask(name, value)
      value.respond_to?(name) ? value.public_send(name) : raise(DTypeError, "#{name} cannot take #{dtype}")
    end

    # An element is an array only while its gradient is being recorded.
    def math_argument(name)
      if ndim.zero? && Belay.recording? && (reshape(1)[0] in NDArray)
        raise GradientError, "Math.#{name} would lose this array's gradient; use Belay's operations, or detach it"
      end

      scalar("Math.#{name}", "for each element, use Belay's operation")
    end
  end
end
