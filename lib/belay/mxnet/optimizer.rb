# frozen_string_literal: true

module MXNet
  # Optimizers that update one weight at a time, known by an index, with a state that the caller keeps.
  module Optimizer
    # Takes a name with the optimizer's keywords, or an optimizer, which it gives back.
    def self.create(name, **keywords)
      return name if (name in Base) && keywords.empty?
      raise ArgumentError, "expected a name, or an optimizer alone, not #{name.inspect}" unless name in String | Symbol
      raise ArgumentError, LeftOut.message("The optimizer #{name}") unless name.to_s.casecmp?("sgd")

      SGD.new(**keywords)
    end

    # A subclass defines `update`, and may use these instance variables and private methods as it did in mxnet.rb.
    class Base
      attr_accessor :rescale_grad
      attr_reader :lr_scheduler

      def initialize(learning_rate: 0.01, wd: 0.0, rescale_grad: 1.0, clip_gradient: nil, lr_scheduler: nil,
                     begin_num_update: 0, multi_precision: false, param_idx2name: nil, sym: nil, param_dict: nil)
        refuse_left_out(sym, param_dict)
        @lr = learning_rate
        @wd = wd
        @rescale_grad = rescale_grad
        @clip_gradient = clip_gradient
        @lr_scheduler = lr_scheduler&.tap { _1.base_lr = learning_rate }
        @num_update = begin_num_update
        @index_update_count = Hash.new(begin_num_update)
        @multi_precision = multi_precision
        @idx2name = param_idx2name.to_h.dup
        self.lr_mult = self.wd_mult = {}
      end

      def learning_rate = lr_scheduler ? lr_scheduler.call(@num_update) : @lr

      def learning_rate=(rate)
        raise "the learning rate belongs to the scheduler; set its base_lr" if lr_scheduler

        @lr = rate
      end

      # Factors for single weights, by index or by name.
      def lr_mult=(factors)
        @lr_mult = factors.to_h.dup
      end

      # Of the named parameters, only weights and gammas decay unless this says otherwise.
      def wd_mult=(factors)
        @wd_mult = @idx2name.values.grep_v(/_(weight|gamma)\z/).to_h { [_1, 0] }.merge(factors)
      end

      def create_state(_index, _weight) = nil
      def update(_index, _weight, _grad, _state) = raise(NotImplementedError, "#{self.class} must define update")

      # With `multi_precision`, a float16 weight's state includes a float32 copy, which is what gets updated.
      def create_state_multi_precision(index, weight)
        return create_state(index, weight) unless copied?(weight)

        weight32 = weight.as_type(:float32)
        [create_state(index, weight32), weight32]
      end

      def update_multi_precision(index, weight, grad, state)
        return update(index, weight, grad, state) unless copied?(weight)
        return if Native.absent_gradient?(Dispatch.unwrap(grad))

        state, weight32 = state
        update(index, weight32, grad.as_type(:float32), state)
        Belay.pause { weight32.copy_to(weight) }
        nil
      end

      private

      def refuse_left_out(sym, param_dict)
        raise Error, LeftOut.message("An optimizer's sym: or param_dict:") if sym || param_dict&.any?
      end

      def copied?(weight) = @multi_precision && weight.dtype == :float16
      def update_count(index) = @num_update = [@num_update, @index_update_count[index] += 1].max
      def get_lr(index) = learning_rate * factor(@lr_mult, index)
      def get_wd(index) = @wd * factor(@wd_mult, index)
      def factor(factors, index) = factors[index] || factors[@idx2name[index]] || 1
    end

    # The rate is inside the momentum: m = momentum * m - lr * (wd * w + clip(rescale_grad * g)), then w += m.
    class SGD < Base
      def initialize(momentum: 0.0, lazy_update: true, **keywords)
        super(**keywords)
        @momentum = momentum
        @lazy_update = lazy_update
      end

      def create_state(_index, weight) = (weight.zeros_like unless @momentum.zero?)

      def update(index, weight, grad, state)
        update_count(index)
        keywords = { lr: get_lr(index), wd: get_wd(index), rescale_grad:, clip_gradient: @clip_gradient, out: weight }
        Belay.pause do
          next NDArray.sgd_update(weight, grad, **keywords) unless state

          NDArray.sgd_mom_update(weight, grad, state, momentum: @momentum, **keywords)
        end
        nil
      end
    end
  end
end
