# frozen_string_literal: true

raise LoadError, 'mxnet.rb is loaded already; require "belay/mxnet" in its place' if defined?(MXNet::NDArray)

require "belay"

# The API of mxnet.rb on Belay's arrays. docs/migrating.md describes it.
module MXNet
  # The version of mxnet.rb that this stands in for.
  VERSION = "0.1.0"

  # An open bound in `slice`, or no axis where the default is one.
  None = Object.new
  def None.to_s = "None"
  def None.inspect = "None"
  None.freeze

  %w[Destructuring Native Slips YAMLFormat].each do |name|
    const_set(name, Belay.module_eval(name, __FILE__, __LINE__))
    private_constant name
  end
end

require_relative "mxnet/autograd"
require_relative "mxnet/context"
require_relative "mxnet/dtype"
require_relative "mxnet/errors"
require_relative "mxnet/features"
require_relative "mxnet/lr_scheduler"
require_relative "mxnet/ndarray"
require_relative "mxnet/optimizer"
require_relative "mxnet/random"
require_relative "mxnet/utils"
require_relative "mxnet/left_out"
require_relative "mxnet/blocks"
