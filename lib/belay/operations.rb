# frozen_string_literal: true

require_relative "operations/arguments"
require_relative "operations/index"

# Running operations by name.
module Belay
  # Fourier transforms, as in NumPy.
  module FFT; end

  # Filters and spectra, as in SciPy.
  module Signal; end

  # The operations that are composed of others, in Ruby. Each file in operations/ is a module that extends this one, and
  # puts one of SCOPES before each `def` that users may call. rakelib/reference/source.rb explains the comments there.
  # A file is loaded when one of its operations is first called, so that `require "belay"` stays quick.
  module Operations
    # The modules that have the method. Those of an `operation` and a `generator` get it for their instances too.
    SCOPES = { operation: [Belay, NDArray], list_operation: [Belay], function: [Belay], in_linalg: [Linalg],
               in_fft: [FFT], in_signal: [Signal], generator: [nil, Random, Random.singleton_class] }.freeze

    [:Promotion, :Row, *INDEX.keys].each { autoload _1, File.join(__dir__, "operations", _1.name.downcase) }

    @rows = {}
    @owners = Native.operations.to_h { [_1, Belay.respond_to?(_1) ? Belay : Linalg] }

    class << self
      attr_reader :rows, :owners

      def extended(family) = family.extend(family, Arguments)

      # Not by `rows` alone: another thread may have loaded only a part of the file.
      def row(family, name) = Autoload.resolve { const_get(family) } && rows.fetch(name)

      private

      def declare(family, scope, name)
        home, *classes = SCOPES.fetch(scope)
        owners[name] = home unless scope in :function | :generator
        home&.define_singleton_method(name) do |*arguments, **keywords, &block|
          Operations.row(family, name).call(arguments, keywords, block)
        end
        classes.each do |side|
          side.define_method(name) do |*others, **keywords, &block|
            Operations.row(family, name).call([self, *others], keywords, block)
          end
        end
      end
    end

    INDEX.each { |family, names| names.each { |name, scope| declare(family, scope, name) } }

    SCOPES.each_key do |scope|
      define_method(scope) { |name| Operations.rows[name] = Row.new(method(name), out: scope != :generator) }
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
    named = Operations::Arguments.symbol(name, "an operation's name")
    owner = Operations.owners.fetch(named) do
      raise ArgumentError, "unknown operation #{named.inspect}; valid names are #{operations.join(", ")}"
    end
    owner.public_send(named, ...)
  end
end
