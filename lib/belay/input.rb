# frozen_string_literal: true

require "fcntl"

module Belay
  # Tells a path from an IO. A Pathname and a File each have the methods of both.
  module Input
    class << self
      def path?(source, prefers_path = false) # rubocop:disable Style/OptionalBooleanParameter -- for the extension
        return true if source in String
        return false unless responds?(source, :to_path)

        !responds?(source, :closed?) || source.closed? || whole_file?(source, prefers_path)
      end

      # A BasicObject has no `respond_to?`, and a Tempfile is not a Kernel.
      def responds?(object, name) = Kernel.instance_method(:respond_to?).bind_call(object, name)

      private

      # A save replaces the file at a Tempfile's path, and leaves the old one open. A File that is only being read keeps
      # to the old one, so that it does not mix the two.
      def whole_file?(file, prefers_path)
        return false unless file.to_path && File.file?(file.to_path)
        return true if file.stat.zero?

        File.identical?(file, file.to_path) ? prefers_path && file.pos.zero? : writable?(file)
      end

      def writable?(file) = file.fcntl(Fcntl::F_GETFL) & Fcntl::O_ACCMODE != Fcntl::O_RDONLY
    end
  end
end
