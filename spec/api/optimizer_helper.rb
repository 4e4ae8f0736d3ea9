# frozen_string_literal: true

require_relative "api_helper"

# Parameters with given gradients, and PyTorch's documented rules in plain Ruby to compare a step with.
module OptimizerHelper
  VARIANTS = {
    "SGD" => [:SGD, { learning_rate: 0.1 }],
    "SGD with momentum" => [:SGD, { learning_rate: 0.1, momentum: 0.9, weight_decay: 0.05 }],
    "SGD with Nesterov's momentum" => [:SGD, { learning_rate: 0.1, momentum: 0.8, nesterov: true }],
    "Adam" => [:Adam, { learning_rate: 0.1, betas: [0.8, 0.9], eps: 1e-3, weight_decay: 0.05 }],
    "AdamW" => [:AdamW, { learning_rate: 0.1, betas: [0.8, 0.9], eps: 1e-3, weight_decay: 0.05 }]
  }.freeze

  # One element, through its steps.
  class Plain
    attr_reader :value

    def initialize(value, kind, options)
      @value = value
      @kind = kind
      @options = { momentum: 0, weight_decay: 0, nesterov: false, **options }
      @steps = @first = @second = 0
    end

    def step(gradient)
      rate, decay = @options.values_at(:learning_rate, :weight_decay)
      @kind == :AdamW ? @value *= 1 - (rate * decay) : gradient += decay * @value
      @value -= rate * (@kind == :SGD ? coast(gradient) : adapt(gradient))
      self
    end

    private

    def coast(gradient)
      @first = (@options[:momentum] * @first) + gradient
      @options[:nesterov] ? gradient + (@options[:momentum] * @first) : @first
    end

    def adapt(gradient)
      @options => { betas: [b1, b2], eps: }
      @steps += 1
      @first = (b1 * @first) + ((1 - b1) * gradient)
      @second = (b2 * @second) + ((1 - b2) * (gradient**2))
      @first / (1 - (b1**@steps)) / (Math.sqrt(@second / (1 - (b2**@steps))) + eps)
    end
  end

  def optimizer_of(variant, params, **more)
    kind, options = VARIANTS.fetch(variant)
    Belay::Optimizer.const_get(kind).new(params, **options, **more)
  end

  def plain(variant, values, *gradients)
    values.zip(*gradients).map { |value, *slopes| slopes.reduce(Plain.new(value, *VARIANTS[variant]), :step).value }
  end

  def with_gradient(array, gradient) = array.attach_grad.tap { array.grad[:rest] = gradient }
  def parameter(values, gradient, dtype = :float32) = with_gradient(Belay.array(values, dtype:), gradient)
  def bits(arrays) = (arrays.is_a?(Hash) ? arrays.values : arrays).map(&:to_binary)
  def joined(arrays) = Belay.concatenate(arrays.map(&:flatten)).to_a
  def worst_error(found, wanted) = Belay.array(found, dtype: :float64, device: :cpu).subtract(wanted).abs.max.item
end
