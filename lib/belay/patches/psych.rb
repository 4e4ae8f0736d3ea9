# frozen_string_literal: true

module Belay
  # YAML's reader and writer.
  module Patches
    # Psych allocates an object and then fills it, but an array's shape is fixed when it is made.
    module ToRuby
      private

      def revive(type, node)
        type.equal?(NDArray) ? register(node, YAMLFormat.read(revive_hash({}, node, true))) : super
      end
    end

    # Refuses what Marshal refuses, where Psych would write an empty shell.
    module YAMLTree
      # rubocop:disable Naming/MethodName -- Psych's names
      def visit_Class(type) = type.equal?(Random) ? Random.__send__(:marshal_dump) : super

      def visit_Object(object)
        raise TypeError, "a #{object.class} belongs to its process, and cannot be dumped" if object in Future | Group

        super
      end
      # rubocop:enable Naming/MethodName
    end
  end
end
