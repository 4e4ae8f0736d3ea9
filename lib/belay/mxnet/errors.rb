# frozen_string_literal: true

module MXNet
  # What libmxnet would have refused. Its `cause` is Belay's own error, if there was one.
  class Error < StandardError; end

  # Turns Belay's errors into the one class that mxnet.rb programs rescue.
  module Errors
    FOLDER = File.join(File.dirname(__dir__), "")
    FAILURES = [Belay::Error, ArgumentError, IndexError, RangeError, ZeroDivisionError].freeze

    class << self
      def translating
        yield
      rescue *FAILURES => e
        raise translated(e)
      end

      # A program that has asked Belay to raise when it is backlogged expects that very error.
      def translated(error, message = error.message)
        return error if error in Belay::BacklogError

        Error.new(message).tap { |it| it.set_backtrace(error.backtrace.drop_while { _1.start_with?(FOLDER) }) }
      end
    end
  end
  private_constant :Errors
end
