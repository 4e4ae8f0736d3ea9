# frozen_string_literal: true

module Belay
  # Tells an IO from a path. A Pathname and a File each have the methods of both.
  module Input
    class << self
      # Whether to call the source's `read`, rather than open its path.
      def stream?(source, maps)
        return true unless source.respond_to?(:to_path)

        source.respond_to?(:closed?) && !source.closed? && !whole_file?(source, maps)
      end

      private

      # A save replaces the file at a Tempfile's path, and leaves the one that it has open empty. Only a path can be
      # mapped.
      def whole_file?(file, maps)
        return false unless file.to_path && File.file?(file.to_path)

        file.stat.zero? || (maps && file.pos.zero? && File.identical?(file, file.to_path))
      end
    end
  end
end
