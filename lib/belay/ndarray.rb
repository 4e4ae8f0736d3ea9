# frozen_string_literal: true

require_relative "rows"
require_relative "scalar"

module Belay
  # An n-dimensional array. Its operations, indexing and waiting are defined by the extension.
  class NDArray
    include Rows
    include Scalar

    singleton_class.undef_method :new, :allocate

    def self._load(first) = Native.unpack(first, first.instance_variable_get(:@later) || [])
    private_class_method :_load

    def device = Device.__send__(:at, Native.device_of(self))
    def to_f = number.to_f
    def to_i = number.to_i
    def to_s = Autoload.resolve { Formatter }.values(self)
    def inspect = Autoload.resolve { Formatter }.describe(self)
    def to_html = Autoload.resolve { Formatter }.html(self)

    # Pattern matching asks this first, and a 0-d array matches no Array pattern.
    def respond_to?(name, *) = super && !((name in :deconstruct | "deconstruct") && ndim.zero?)

    def each(&block)
      raise TypeError, "a 0-d array has no rows to yield" if ndim.zero?

      each_row(!block && Belay.recording?, &block)
    end

    # The extension's own take no pattern or block.
    %i[all? any?].each do |name|
      of_elements = instance_method(name)
      remove_method name
      define_method(name) do |*pattern, **keywords, &block|
        [*pattern, *keywords, *block].empty? ? of_elements.bind_call(self) : over_rows(name, pattern, keywords, block)
      end
    end

    # A Belay::Rolling over every n successive elements along an axis, with sum, mean, var, std, min, max, median and
    # quantile. A window passes over NaN, and gives NaN if it has fewer than min_periods numbers, which is n by default.
    def rolling(n, axis: 0, min_periods: nil, &block) = Rolling.__send__(:new, self, n, axis, min_periods, &block)

    def freeze
      Native.note_frozen(self) unless frozen?
      super
    end

    def clone(freeze: nil)
      raise ArgumentError, "freeze must be true, false or nil" unless [true, false, nil].include?(freeze)

      freeze = frozen? if freeze.nil?
      freeze ? dup.freeze : dup
    end

    def to_json(*options)
      require "json" unless defined?(::JSON.generate)
      (ndim.zero? ? item : to_a).to_json(*options)
    end

    # For ActiveSupport, whose own would give the instance variables, and whose Floats turn NaN into nil.
    def as_json(options = nil)
      values = ndim.zero? ? item : to_a
      values.respond_to?(:as_json) ? values.as_json(options) : values
    end

    def encode_with(coder) = Autoload.resolve { YAMLFormat }.write(self, YAMLFormat.fields(coder))
    def to_numo = Autoload.resolve { NumoBridge }.export(self)

    private

    def method_missing(name, *arguments) # rubocop:disable Style/MissingRespondToMissing -- it only raises
      raise Autoload.resolve { Slips }.error(self, name, arguments, "a #{self.class} (#{dtype} #{shape})")
    end

    # `next` and `zip` run an enumerator in a fiber of its own, which must record if its maker did.
    def each_row(records, &block)
      return Autoload.resolve { Destructuring }.enumerator(enum_for(:each_row, records) { shape.first }) unless block

      block = Autoload.resolve { Destructuring }.adapt(block) if ndim > 1
      shape.first.times { |row| block.call(records ? Belay.record { self[row] } : self[row]) }
      self
    end

    # Marshal writes a String's instance variables too, which is how an array can be longer than any String it takes.
    def _dump(_depth)
      first, *later = Native.pack(self)
      first.instance_variable_set(:@later, later) unless later.empty?
      first
    end

    def number
      case (value = item)
      when true then 1
      when false then 0
      else value
      end
    end
  end
end
