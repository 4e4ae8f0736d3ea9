# frozen_string_literal: true

require_relative "../../examples/normalize_stream/command"

RSpec.describe "examples/normalize_stream.rb", :unchecked do
  def normalize_stream(*arguments)
    program = File.join(Subprocess::ROOT, "examples/normalize_stream.rb")
    run_command(*Subprocess::RUBY, program, *arguments, env: { "CUDA_VISIBLE_DEVICES" => "" })
  end

  it "runs on the CPU when there is no GPU, and agrees with plain Ruby" do
    expect(normalize_stream(*%w[--rows 200 --batch 64]).to_a).to match([<<~TEXT, "", be_success])
      Normalised 200 x 300 numbers into 200 x 512 amplitudes on cpu, in batches of 64.
      Plain Ruby agrees.
    TEXT
  end

  it "streams a column of a Parquet file that it is given" do
    Dir.mktmpdir do |dir|
      file = Belay.write_table("#{dir}/a.parquet", name: %w[a b], values: Belay.array([[3, 4, 0], [0, 0, 2]]) * 0.5)
      expect { expect(NormalizeStream::Command.run(%W[--device cpu --input #{file} --column values])).to eq(0) }
        .to output(/\ANormalised 2 x 3 numbers into 2 x 4 amplitudes.*\nPlain Ruby agrees/).to_stdout
    end
  end

  it "exits with 2 when the GPU that it is given is missing" do
    expect(normalize_stream(*%w[--device cuda]).to_a)
      .to match(["", /\Anormalize_stream: .*CUDA.*\n\z/, have_attributes(exitstatus: 2)])
  end

  {
    %w[--rows 0] => "--rows must be a whole number from 1 to",
    %w[--width 2.5] => "--width must be a whole number",
    %w[--seed -1] => "--seed must be a whole number from 0 to",
    %w[--batch many] => "invalid argument: --batch many",
    %w[--colour] => "invalid option: --colour",
    %w[rows.csv] => "unexpected argument: rows.csv",
    %w[--input none.parquet] => "cannot read none.parquet",
    %w[--device gpu] => "unknown device",
    %w[--device cpu --rows 1e9 --width 1e9] => "lower --rows, --width or --batch"
  }.each do |arguments, message|
    it "refuses #{arguments.join(" ")}" do
      expect { expect(NormalizeStream::Command.run(arguments)).to eq(2) }
        .to output(/\Anormalize_stream: .*#{message}/).to_stderr
    end
  end

  describe NormalizeStream::Encoder do
    def encode(source, rows: source.size, width: source.first.size)
      described_class.new(rows:, width:, device: SpecDevice::NAME).encode(source, batch: 2).amplitudes
    end

    it "normalises huge, tiny and subnormal rows alike" do
      scales = [1.0, Float::MAX / 4, 1e-200, 0.0.next_float]
      expect(encode(scales.map { |scale| [3 * scale, 0.0, -4 * scale] }).to_a)
        .to all(match([0.6, 0, -0.8, 0].map { |amplitude| be_within(1e-15).of(amplitude) }))
    end

    it "pads to the next power of two, if the width is not one" do
      expect([1, 2, 3, 4, 5].map { |width| encode([[1.0] * width]).shape.last }).to eq([1, 2, 4, 4, 8])
    end

    { 0.0 => "zero", Float::NAN => "not finite", -Float::INFINITY => "not finite" }.each do |value, fault|
      it "names the first row whose norm is #{value.abs}" do
        expect { encode(([[1.0, 2.0]] * 3) + ([[0.0, value]] * 2)) }
          .to raise_error(InputError, "row 3 cannot be normalised: its norm is #{fault}")
      end
    end

    it "refuses a source of another shape" do
      expect { encode([[1.0]], width: 3) }.to raise_error(/row 0 is not a list of 3 numbers/)
      expect { encode([[1.0]], rows: 2) }.to raise_error(/expected 2 rows, got 1/)
      expect { encode([[1.0]] * 3, rows: 2) }.to raise_error(/expected 2 rows, got more/)
    end
  end

  describe NormalizeStream::Check do
    it "finds a wrong amplitude, a NaN and dirty padding" do
      found = [[0.6, 0.8, 0, 0], [0.6, 0.8, 1e-9, 0], [0.6, Float::NAN, 0, 0], [0.6, 0.8, 0, 1e-99]].map do |row|
        described_class.difference([[3.0, 4.0, 0.0]], Belay.array([row], dtype: :float64))&.slice(/.*(?=:)/)
      end
      expect(found).to eq([nil, "row 0, column 2", "row 0, column 1", "row 0, column 3"])
    end
  end
end
