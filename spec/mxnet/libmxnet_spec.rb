# frozen_string_literal: true

require_relative "mxnet_helper"
require_relative "libmxnet/answers"
require_relative "libmxnet/comparison"

RSpec.describe "The MXNet layer beside libmxnet", :mxnet do
  answers = Libmxnet::Answers.current
  by_name = answers[:calls].group_by { _1[:name] }
  operators = MXNet::NDArray::Ops.instance_methods(false).map(&:name)

  by_name.each do |name, all_calls|
    all_calls.group_by { _1[:variables] ? "gradients" : "results" }.each do |what, calls|
      it "has the #{what} of #{name}", :checked_in_part do
        calls = calls.take(1) if ENV["BELAY_CHECK_SIGNATURES"] # Checked calls are slow.
        differences = calls.flat_map { Libmxnet::Comparison.new(_1).differences }
        expect(differences).to be_empty, "#{differences.size} differences:\n#{differences.min_by(3, &:size).join("\n")}"
      end
    end
  end

  it "gets answers, not refusals, for at least a third of each operator's calls", :unchecked do
    answered = by_name.select { |_, calls| calls.count { _1[:answer][:arrays] } * 3 >= calls.size }
    expect((operators | by_name.keys) - answered.keys).to be_empty
  end

  it "says that each of the other operators is left out", :unchecked do
    (answers[:names] - operators).each { |name| expect { nd.public_send(name) }.to left_out(name) }
  end

  it "saves files that libmxnet loads, and loads those that it saves", if: Libmxnet::Answers::PYTHON do
    arrays = (0..6).map { nd.arange(24, dtype: _1).reshape([2, 3, 4]).transpose }
    expected = arrays.map { { dtype: _1.dtype.name, shape: [4, 3, 2], values: _1.to_a.flatten } }
    Dir.mktmpdir do |folder|
      ours, theirs = %w[ours theirs].map { File.join(folder, _1) }
      [arrays, arrays.to_h { ["arg:#{_1.dtype} é", _1] }].each do |saved|
        nd.save(ours, saved)
        expect(Libmxnet::Answers.ask(name: "copy file", inputs: [ours, theirs])).to eq(arrays: expected)
        expect(File.binread(theirs)).to eq(File.binread(ours))
        expect(nd.load(theirs).inspect).to eq(saved.inspect)
      end
    end
  end
end
