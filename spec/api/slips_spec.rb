# frozen_string_literal: true

require "belay/mxnet"
require_relative "api_helper"

RSpec.describe "a likely slip", :unchecked do
  include ApiHelper

  refuses(ArgumentError, /for sum .*; for an axis, write axis: 0\z/) { grid.sum(0) }
  refuses(ArgumentError, /for ptp; for an axis, write axis: 1\z/) { grid.ptp(1) }
  refuses(ArgumentError, /by name, as axis:, keepdims:/) { grid.mean([0, 1]) }
  refuses(NoMethodError, /`tolist' for a Belay::NDArray \(int64 \[2, 3\]\); use to_a/) { grid.tolist }
  refuses(NoMethodError, /use argmax/) { grid.max_index }
  refuses(NoMethodError, /use Belay::Linalg.inv/) { grid.inv }
  refuses(NoMethodError, /use Belay::Random.normal/) { Belay.randn(3) }
  refuses(NoMethodError, /private method `number'/) { grid.number }
  refuses(NoMethodError, /use item.times/) { grid.max.times }
  refuses(NoMethodError, /\A(?!.*Did you mean).*use a\[~a.isnan/m) { grid.dropna }
  refuses(ArgumentError, /axis: 2; for the greatest 2, topk\(2\)\z/) { grid[0].max(2) }
  refuses(ArgumentError, /topk\(2, largest: false\)\z/) { grid[0].min(2) }
  refuses(ArgumentError, /use nonzero/) { Belay.where(grid) }
  refuses(ArgumentError, /use nonzero/) { grid.where }
  refuses(TypeError, /number the keys with/) { Belay.group_reduce([1, 2], %w[a b], :sum, count: 2) }
  refuses(ArgumentError, /\(histogram, queued at /) { Belay.histogram([Float::NAN]).first.wait }
  refuses(ArgumentError, /\(poisson, queued at /) { Belay::Random.poisson(lam: -grid).wait }

  { fillna: [[Float::NAN, Float::INFINITY], [9, Float::INFINITY]], dropna: [[[1, Float::NAN], [2, 3]], [[2, 3]]],
    argwhere: [[[0, 5], [7, 0]], [[0, 1], [1, 0]]], rot90: [[[1, 2], [3, 4]], [[2, 4], [1, 3]]],
    intersect1d: [[3, 1, 3, 2], [2, 3]], setdiff1d: [[3, 1, 1], [1]], union1d: [[3, 1], [1, 2, 3]],
    array_split: [[*1..7], [[1, 2, 3], [4, 5], [6, 7]]] }.each do |name, (given, expected)|
    it "is given a line that does what #{name} does" do
      scope = binding
      { a: Belay.array(given), b: [2, 3], n: 3, value: 9 }.each { |key, value| scope.local_variable_set(key, value) }
      expect { Belay.public_send(name) }.to raise_error(NoMethodError) do |error|
        expect(scope.eval(error.message[/use (.*)/, 1]).map { _1.is_a?(Numeric) ? _1 : _1.to_a }).to eq(expected)
      end
    end
  end

  it "is told of the require that it lacks, at its own line" do
    result = run_ruby(<<~RUBY)
      [-> { Belay.ones(1).to_deferrable }, -> { Belay.cancellable { 1 }.to_deferrable }, -> { Belay.on_reactor }].each do
        _1.call
      rescue NoMethodError => e
        puts e.message[/require.*/], e.backtrace.first[/script.rb:1/]
      end
    RUBY
    expect(result.stdout.lines(chomp: true)).to eq(['require "belay/eventmachine" first', "script.rb:1"] * 3)
  end

  it "neither waits for the array nor prints it" do
    Latch.hold do |latched|
      [latched, MXNet::NDArray(latched.astype(:float32))].each do |waiting|
        expect { waiting.typo }.to raise_error(NoMethodError, /\Aundefined method `typo' for .* \(float.. \[1, 1\]\)$/)
      end
    end
  end

  it "is sent only to calls that exist" do
    missing = Belay.const_get(:Slips)::NAMES.values.uniq.reject do |call|
      next grid.respond_to?(call[/[^(]+/]) unless call.start_with?("Belay")

      owner, name = call.split(".")
      Object.const_get(owner).respond_to?(name || :name)
    end
    expect(missing).to eq([])
  end
end
