# frozen_string_literal: true

require "belay/mxnet"

# rubocop:disable Style/CombinableLoops, Style/NumberedParametersLimit -- the form of each block is what is tested
{ "Belay" => :itself.to_proc, "MXNet" => ->(array) { MXNet::NDArray(array) } }.each do |library, wrap|
  # The signature checker wraps blocks, which hides their parameters.
  RSpec.describe "a block over the rows of an array of #{library}", :unchecked do
    let(:rows) { [[1.0, 10.0], [2.0, 20.0]] }
    let(:matrix) { wrap.call(Belay.array(rows)) }

    it "gets numbers if it has several parameters" do
      seen = []
      matrix.each { |time, price| seen << [time, price] }
      matrix.each { |time, *rest| seen << [time, *rest] }
      matrix.each { |(time, price)| seen << [time, price] }
      matrix.each { seen << [_1, _2] }
      expect(seen).to eql(rows * 4)
    end

    it "gets them through enumerators" do
      expect(matrix.each.map { |time, price| time + price }).to eql([11.0, 22.0])
      expect(matrix.each.with_index(1).map { |(_, price), i| [price, i] }).to eql([[10.0, 1], [20.0, 2]])
      expect(matrix.each.with_object([]) { |(_, price), prices| prices << price }).to eql([10.0, 20.0])
      expect(matrix.each.each_cons(2).map { |(_, before), (_, after)| after - before }).to eql([10.0])
      expect(matrix.each.reduce(0) { |sum, (_, price)| sum + price }).to eql(30.0)
      expect(matrix.each.lazy.map { |_, price| price }.first(1)).to eql([10.0])
      expect([matrix.each.to_h, matrix.each.to_h { |time, price| [time, price] }]).to all eql(rows.to_h)
      expect(matrix.each.select { |_, price| price > 15 }).to eq([matrix[1]])
    end

    it "gets matrices from three axes" do
      expect(wrap.call(Belay.array([[rows, rows]])).each.map { |_, second| second }).to eq([matrix])
    end

    it "still gets whole rows otherwise" do
      seen = []
      matrix.each { |row| seen << row }
      matrix.each { |*row| seen.concat(row) }
      matrix.each(&seen.method(:push))
      matrix.each.with_index { |row, _| seen << row }
      matrix.each.each_slice(2) { |first, second| seen << first << second }
      expect(seen).to eq([matrix[0], matrix[1]] * 5)
      expect(matrix.each.size).to eq(2)
    end

    it "leaves arrays and rows whole in flatten and puts" do
      expect([matrix, matrix.each.to_a].flatten).to eq([matrix, matrix[0], matrix[1]])
      expect { matrix.each { puts _1 } }.to output("#{matrix[0]}\n#{matrix[1]}\n").to_stdout
    end

    it "can be replaced by a splat" do
      time, price = *matrix[0]
      expect([time, price]).to eql(rows.first)
    end
  end
end
# rubocop:enable Style/CombinableLoops, Style/NumberedParametersLimit
