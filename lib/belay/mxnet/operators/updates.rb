# frozen_string_literal: true

module MXNet
  module Operators
    # Steps of gradient descent. Each gives the new weight, and changes its state in place. The `mp_` forms step a
    # float32 copy of the weight. `lazy_update` concerns only sparse arrays. An absent gradient changes nothing.
    module Updates
      # rubocop:disable Lint/UnusedMethodArgument
      def sgd_update(weight, grad, lr:, wd: 0, rescale_grad: 1, clip_gradient: -1, lazy_update: true)
        return weight.dup if Native.absent_gradient?(grad)

        weight + descent(weight, grad, lr:, wd:, rescale_grad:, clip_gradient:)
      end

      def sgd_mom_update(weight, grad, mom, lr:, momentum: 0, wd: 0, rescale_grad: 1, clip_gradient: -1,
                         lazy_update: true)
        same_dtype(weight, mom)
        same_shape(weight, mom)
        return weight.dup if Native.absent_gradient?(grad)

        # Not read back, since a write that fails leaves the old state.
        weight + (mom[:rest] = (mom * momentum) + descent(weight, grad, lr:, wd:, rescale_grad:, clip_gradient:))
      end
      # rubocop:enable Lint/UnusedMethodArgument

      def mp_sgd_update(weight, grad, weight32, **keywords)
        in_full_precision(weight, grad, weight32) { |grad32| sgd_update(weight32, grad32, **keywords) }
      end

      def mp_sgd_mom_update(weight, grad, mom, weight32, **keywords)
        in_full_precision(weight, grad, weight32) { |grad32| sgd_mom_update(weight32, grad32, mom, **keywords) }
      end

      private

      def descent(weight, grad, lr:, wd:, rescale_grad:, clip_gradient:)
        same_dtype(floating(weight), grad)
        same_shape(weight, grad)
        grad *= rescale_grad unless rescale_grad == 1
        grad = grad.clip(-clip_gradient, clip_gradient) unless clip_gradient.negative?
        (wd.zero? ? grad : grad + (weight * wd)) * -lr
      end

      def in_full_precision(weight, grad, weight32)
        same_shape(weight, weight32)
        return weight.dup if Native.absent_gradient?(grad)

        (weight32[:rest] = yield grad.astype(:float32)).astype(weight.dtype)
      end
    end
  end
end
