# frozen_string_literal: true

require "belay"

module Train
  # Linear layers with ReLU between them.
  class Network
    # The arrays that are trained, by name.
    attr_reader :parameters

    # +widths+ are those of the input, of each hidden layer and of the output.
    def initialize(widths, seed:)
      random = Belay::Random.new(seed)
      @layers = widths.each_cons(2).map do |inputs, outputs|
        weight = random.normal([outputs, inputs], std: Math.sqrt(1.0 / inputs), dtype: :float32)
        [weight, Belay.zeros(outputs, dtype: :float32)].map(&:attach_grad)
      end
      @parameters = @layers.each_with_index.flat_map { |layer, at| ["weight.#{at}", "bias.#{at}"].zip(layer) }.to_h
    end

    def logits(features)
      *hidden, last = @layers
      hidden.reduce(features) { |values, (weight, bias)| values.linear(weight, bias).relu }.linear(*last)
    end

    def loss(batch) = logits(batch.features).cross_entropy(batch.labels)

    # The share of the rows whose class it names.
    def accuracy(dataset) = logits(dataset.features).argmax(axis: 1).eq(dataset.labels).mean.item
  end
end
