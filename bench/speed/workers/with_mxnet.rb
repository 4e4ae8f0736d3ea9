# frozen_string_literal: true

require_relative "with_numo"

module Speed
  # mxnet.rb, whose arrays come and go through Numo.
  class MXNetServer < NumoServer
    private

    def load_library
      super
      require "mxnet"
      require "mxnet/narray_helper"
      MXNet::VERSION
    end

    def completed(code) = "(#{code}).wait_to_read"
    def array(bytes, shape, dtype) = MXNet::NDArray.array(super, dtype: dtype.to_sym).tap(&:wait_to_read)

    # A full reduction has the shape [1].
    def describe(result) = super(result.shape == [1] ? result.as_scalar : result.to_narray)
  end
end

Speed::MXNetServer.new.serve
