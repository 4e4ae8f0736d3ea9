# frozen_string_literal: true

module Belay
  # Tells a path from an IO. A Pathname and a File each have the methods of both.
  module Input
    class << self
      def path?(source, maps = false) # rubocop:disable Style/OptionalBooleanParameter -- the extension calls it
        return true if source in String
        return false unless responds?(source, :to_path)

        !responds?(source, :closed?) || source.closed? || whole_file?(source, maps)
      end

      # A BasicObject has no `respond_to?`, and a Tempfile is not a Kernel.
      def responds?(object, name) = Kernel.instance_method(:respond_to?).bind_call(object, name)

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
