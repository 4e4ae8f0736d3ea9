# frozen_string_literal: true

module Belay
  # A generator of random arrays; the class is one too. What it draws depends only on its seed and on the draws before,
  # never on timing or the number of threads. The extension defines uniform, normal, integers and permutation.
  class Random
    MARSHAL_FORMAT = 1
    private_constant :MARSHAL_FORMAT

    # The state that the extension reads and moves on.
    module Seeding
      # Starts again from a seed, or from one that the system gives. Returns self.
      def seed(number = nil)
        raise TypeError, "a seed must be an Integer" unless number in Integer | nil

        @seed = number ? key_for(number) : ::Random.urandom(8).unpack1("Q")
        @draws = 0
        @seeded = !number.nil?
        self
      end

      private

      def key_for(number)
        raise ArgumentError, "a seed cannot be negative, as #{number} is" if number.negative?

        number.bit_length <= 64 ? number : ::Random.new(number).bytes(8).unpack1("Q<")
      end

      # Children that all drew their parent's next numbers would surprise anyone who never chose a seed.
      def after_fork
        seed unless @seeded || frozen?
      end
    end
    private_constant :Seeding

    include Seeding
    extend Seeding
    seed

    def initialize(number = nil)
      seed(number)
    end

    private

    def marshal_dump = [MARSHAL_FORMAT, @seed, @draws]

    def marshal_load(state)
      raise FormatError, "this is not a Belay::Random that this version can read" unless
        state in [MARSHAL_FORMAT, Integer, Integer]

      _, @seed, @draws = state
    end
  end
end
