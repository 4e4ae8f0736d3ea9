# frozen_string_literal: true

require_relative "server"

module Speed
  # Numo, which computes at the call, on one thread.
  class NumoServer < Server
    private

    def load_library
      require "numo/narray"
      allow_huge_pages
      Numo::NArray::VERSION
    end

    def types = { "float32" => Numo::SFloat, "float64" => Numo::DFloat }
    def completed(code) = code

    # `dup`, because an array made from a frozen String borrows its bytes.
    def array(bytes, shape, dtype)
      @dtype = dtype
      types.fetch(dtype).cast(Numo::SFloat.from_binary(bytes, shape)).dup
    end

    # A full reduction is a Ruby Float.
    def describe(result)
      return [[], @dtype, Numo::DFloat[result]] if result.is_a?(Float)

      [result.shape, types.key(result.class), Numo::DFloat.cast(result).flatten]
    end
  end
end

Speed::NumoServer.new.serve if $PROGRAM_NAME == __FILE__
