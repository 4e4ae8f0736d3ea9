# frozen_string_literal: true

require_relative "../../rakelib/reference/descriptions"

RSpec.describe "the operations' examples", default_float: :float64, device: :cpu do
  around do |example|
    state = Belay::Random.state
    example.run
  ensure
    Belay::Random.state = state
  end

  # Adding 0.0 turns a -0.0 into 0.0.
  def rounded(value)
    case value
    when Array then value.map { rounded(_1) }
    when Float then value.finite? ? value.round(4) + 0.0 : value
    else value
    end
  end

  # For each line that states a result, that result and what the line gave.
  def outcomes(lines)
    scope = binding
    results = lines.map { |line| [line[/ # => (.+)/, 1], scope.eval(line)] }.select(&:first)
    results.map { |stated, value| [scope.eval(stated).inspect, rounded(value).inspect] }
  end

  # Stands in for the receiver, and adds each default that the description states and the call leaves out.
  def with_defaults(receiver, operation)
    parameters = operation.forms.find { _1.singleton == receiver.is_a?(Module) }.parameters
    defaults = parameters.map { |parameter| [parameter.name.to_sym, parameter.default] }
    scope = binding
    Object.new.tap do |proxy|
      proxy.define_singleton_method(operation.name) do |*arguments, **keywords|
        positions = [arguments.size, parameters.count { !_1.keyword? }].min
        left_out = defaults.drop(positions).to_h.compact.transform_values { scope.eval(_1) }
        receiver.public_send(operation.name, *arguments, **left_out.merge(keywords))
      end
    end
  end

  Descriptions.all.each do |operation|
    describe operation.name do
      let(:call) { /(?=\.#{Regexp.escape(operation.name)}(?![\w?!]))/ }

      it "is called, and gives the stated results" do
        expect(operation.example).to include(match(call))
        outcomes(operation.example).each { |stated, value| expect(value).to eq(stated) }
      end

      it "gives them with its stated defaults spelled out", :unchecked do
        define_singleton_method(:explicit) { |receiver| with_defaults(receiver, operation) }
        lines = operation.example.map { _1.sub(call, ".then { |receiver| explicit(receiver) }") }
        outcomes(lines).each { |stated, value| expect(value).to eq(stated) }
      end
    end
  end
end
