# frozen_string_literal: true

module Belay
  module Operations
    # Calls a Ruby method as the extension calls its own rows: any argument after the first can be given by name, keys
    # can be Strings, nil stands for a default, and the result goes to `out:`.
    class Row
      # For these nil is a choice of its own, such as every axis.
      NIL_COUNTS = %i[axis boundary detrend].freeze

      # The name of the operation that the caller is a part of.
      def self.running
        caller_locations(1, 32).each_cons(2).find { |_, outer| outer.path == __FILE__ }&.first&.base_label || "check"
      end

      def initialize(body, out: true)
        @body = body
        @positional = body.parameters.filter_map { |kind, name| name if %i[req opt].include?(kind) }
        @splat = body.parameters.assoc(:rest)&.last
        @keywords = [*body.parameters.drop(1).map(&:last), *(:out if out)]
      end

      def call(arguments, keywords, block)
        raise ArgumentError, "#{@body.name} takes no block" if block

        keywords = arguments.pop if keywords.empty? && arguments.size > 1 && (arguments.last in Hash)
        check_count(arguments)
        return @body.call(*arguments) if keywords.empty?

        keywords = checked(keywords, arguments.size)
        move_named(arguments, keywords)
        out = keywords.delete(:out)
        deliver(@body.call(*arguments, **keywords), out)
      end

      private

      def checked(keywords, given)
        keywords.each_with_object({}) do |(key, value), checked|
          name = @keywords.find { (key in Symbol | String) && _1.name == key.to_s } or refuse(key)
          raise ArgumentError, "#{name} is given twice to #{@body.name}" if @positional.first(given).include?(name)

          checked[name] = value unless nil.equal?(value) && !NIL_COUNTS.include?(name)
        end
      end

      def move_named(arguments, keywords)
        arguments << keywords.delete(@positional[arguments.size]) while keywords.key?(@positional[arguments.size])
        arguments << keywords.delete(@splat) if keywords.key?(@splat)
      end

      def check_count(arguments)
        return if arguments.size <= @positional.size || @splat

        value = arguments[@positional.size]
        names = @keywords - @positional
        hint = "; give the others by name, as #{names.join(":, ")}:" unless (names - [:out]).empty?
        hint = "; for an axis, write axis: #{value}" if names.first == :axis && (value in Integer)
        raise ArgumentError, "too many arguments for #{@body.name}#{hint}"
      end

      def refuse(key)
        shown = (key in Symbol | String) ? key.inspect : "of #{Arguments.class_of(key)}"
        valid = @keywords.empty? ? ", which takes none" : "; valid keywords are #{@keywords.map(&:inspect).join(", ")}"
        raise ArgumentError, "unknown keyword #{shown} for #{@body.name}#{valid}"
      end

      def deliver(result, out)
        return result if nil.equal?(out)
        raise ArgumentError, "#{@body.name} gives no single array here, so it takes no out:" unless result in NDArray

        result.reshape(result.shape, out:)
      end
    end
  end
end
