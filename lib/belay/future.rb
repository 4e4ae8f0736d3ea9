# frozen_string_literal: true

# Futures, and callbacks on them and on arrays.
module Belay
  # The part of NDArray and Future that takes callbacks.
  module Callbacks
    # A failure counts as seen only if the block has a parameter for it.
    def on_ready(&block)
      raise ArgumentError, "a block is required" unless block

      kinds = block.parameters.map(&:first)
      takes_error = kinds.include?(:rest) || kinds.count(:req) + kinds.count(:opt) > 1
      Native.when_ready(self) do |future|
        error = Native.deliver(future, takes_error)
        error ? yield(nil, error) : yield(self, nil)
      end
    end
  end
  private_constant :Callbacks
  NDArray.include(Callbacks)

  # A result that is on its way. The extension defines ready?, wait and cancel.
  class Future
    include Callbacks

    singleton_class.undef_method :new, :allocate

    # Its work is never held back, so there is nothing to begin.
    def start = self

    def value
      wait
      @value
    end

    # An array's `inspect` would wait, so only a String, such as a save's path, is shown.
    def inspect = "#<Belay::Future #{"#{@value.inspect} " if @value in String}#{ready? ? "ready" : "pending"}>"

    private

    def method_missing(name, *given) = raise(Autoload.resolve { Slips }.error(self, name, given, "a #{self.class}"))
    def respond_to_missing?(_name, _all) = false
  end
end
