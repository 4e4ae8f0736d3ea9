# frozen_string_literal: true

module MXNet
  class NDArray
    # An array's own part in Autograd.
    module Gradients
      def attach_grad(grad_req: :write, stype: nil)
        raise Error, LeftOut.message("Sparse storage") unless stype in nil | :default | "default"

        Autograd.mark_variables(self, NDArray.zeros(shape, @context, dtype), grad_reqs: grad_req)
        # So that the zeros are not taken for a gradient that the caller gave.
        @array.zero_grad! unless grad_req == :null
        nil
      end

      def grad = @array.grad&.then { Dispatch.wrap(_1, @context) } || @idle_gradient
      def backward(out_grad: nil, **keywords) = Autograd.backward(self, head_grads: out_grad, **keywords)
      def detach = Dispatch.wrap(@array.detach, @context)

      private

      # A variable that wants no gradient still has an array for one, which Belay does not keep.
      def mark(gradient, mode)
        Errors.translating { Native.attach_grad(@array, gradient.to_belay, mode) }
        @idle_gradient = (gradient unless mode)
      end
    end
    private_constant :Gradients
  end
end
