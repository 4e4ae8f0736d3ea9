# frozen_string_literal: true

require "belay"

# The weights, batches and optimizers that Belay and PyTorch both train with. torch_losses.py is its twin.
module Course
  LOSSES = File.expand_path("../fixtures/training/torch_losses.json", __dir__)
  STEPS = 100
  ROWS = 16
  WIDTHS = [12, 24, 16, 5].freeze
  # `clip` is the largest norm, and `slowing` multiplies the learning rate after each step.
  RUNS = {
    "SGD" => { kind: :SGD, learning_rate: 0.1 },
    "SGD with weight decay" => { kind: :SGD, learning_rate: 0.1, weight_decay: 0.05 },
    "SGD with momentum" => { kind: :SGD, learning_rate: 0.05, momentum: 0.9 },
    "SGD with Nesterov's momentum and weight decay" =>
      { kind: :SGD, learning_rate: 0.05, momentum: 0.9, nesterov: true, weight_decay: 0.01 },
    "SGD with clipping and a falling rate" =>
      { kind: :SGD, learning_rate: 0.2, momentum: 0.5, clip: 0.9, slowing: 0.98 },
    "Adam with its defaults" => { kind: :Adam },
    "Adam with weight decay" => { kind: :Adam, learning_rate: 0.01, betas: [0.8, 0.99], eps: 1e-4, weight_decay: 0.02 },
    "AdamW with its defaults" => { kind: :AdamW },
    "AdamW with clipping and a falling rate" =>
      { kind: :AdamW, learning_rate: 0.02, weight_decay: 0.2, clip: 0.9, slowing: 0.98 }
  }.freeze

  class << self
    # Drawn on the CPU, so that every device starts from the same bits.
    def inputs
      Belay.with_device(:cpu) do
        random = Belay::Random.new(11)
        features = random.uniform([STEPS, ROWS, WIDTHS.first], low: -2, high: 2, dtype: :float32)
        shapes = WIDTHS.each_cons(2).flat_map { |inputs, outputs| [[outputs, inputs], [outputs]] }
        weights = shapes.map { |shape| random.uniform(shape, low: -0.4, high: 0.4, dtype: :float32) }
        { "features" => features, "labels" => features[:rest, ...WIDTHS.last].argmax(axis: -1),
          **weights.each_with_index.to_h { |weight, at| ["weight#{at}", weight] } }
      end
    end

    def losses(kind:, clip: nil, slowing: 1, **options)
      features, labels, *weights = inputs.values.map { Belay.array(_1, device: SpecDevice::NAME) }
      optimizer = Belay::Optimizer.const_get(kind).new(weights.each(&:attach_grad), **options)
      Array.new(STEPS) do |step|
        loss = Belay.record { logits(features[step], weights).cross_entropy(labels[step]) }
        loss.backward
        Belay::Optimizer.clip_grad_norm!(weights, clip) if clip
        optimizer.step.learning_rate *= slowing
        loss
      end.map(&:item)
    end

    private

    def logits(rows, weights) = rows.linear(*weights[0, 2]).relu.linear(*weights[2, 2]).tanh.linear(*weights[4, 2])
  end
end
