# frozen_string_literal: true

require_relative "operations/arguments"
require_relative "operations/row"

# Running operations by name.
module Belay
  # Fourier transforms, as in NumPy.
  module FFT; end

  # Filters and spectra, as in SciPy.
  module Signal; end

  # The operations that are composed of others, in Ruby. Each file in operations/ is a module that extends this one, and
  # puts one of SCOPES before each `def` that users may call. rakelib/reference/source.rb explains the comments there.
  module Operations
    include Arguments
    extend Arguments

    # The module that has the function. An `operation` is a method of NDArray too.
    SCOPES = { operation: Belay, list_operation: Belay, function: Belay, in_linalg: Linalg, in_fft: FFT,
               in_signal: Signal }.freeze

    @owners = Native.operations.to_h { [_1, Belay.respond_to?(_1) ? Belay : Linalg] }

    class << self
      attr_reader :owners

      def extended(family) = family.extend(family)
    end

    SCOPES.each do |scope, owner|
      define_method(scope) do |name|
        row = Row.new(method(name))
        Operations.owners[name] = owner unless scope == :function
        owner.define_singleton_method(name) { |*arguments, **keywords, &block| row.call(arguments, keywords, block) }
        next unless scope == :operation

        NDArray.define_method(name) { |*others, **keywords, &block| row.call([self, *others], keywords, block) }
      end
    end

    # A method of Belay::Random and of its instances, which are its first parameter.
    def generator(name)
      row = Row.new(method(name), out: false)
      [Random, Random.singleton_class].each do |side|
        side.define_method(name) { |*others, **keywords, &block| row.call([self, *others], keywords, block) }
      end
    end
  end
  private_constant :Operations

  # The names that `invoke` takes.
  def self.operations
    raise ArgumentError, "operations takes no block" if block_given?

    Operations.owners.keys.sort
  end

  # Runs an operation by name.
  def self.invoke(name, ...)
    named = Operations.symbol(name, "an operation's name")
    owner = Operations.owners.fetch(named) do
      raise ArgumentError, "unknown operation #{named.inspect}; valid names are #{operations.join(", ")}"
    end
    owner.public_send(named, ...)
  end
end

Dir.glob("operations/*.rb", base: __dir__).each { require_relative _1 }
