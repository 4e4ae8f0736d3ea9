# frozen_string_literal: true

module MXNet
  # The layer draws from Belay::Random, so one seed covers both halves of a program that is moving over.
  module Random
    def self.seed(number)
      raise TypeError, "a seed must be an Integer, not #{number.inspect}" unless number in Integer

      Belay::Random.seed(number.negative? ? number % (2**64) : number)
      nil
    end

    def self.marshal_dump = Belay::Random.__send__(:marshal_dump)
    private_class_method :marshal_dump
  end
end
