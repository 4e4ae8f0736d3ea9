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
