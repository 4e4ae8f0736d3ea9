# frozen_string_literal: true

RSpec.describe "test libraries beside Belay", :unchecked do
  def ruby(*arguments, **options) = run_command(RbConfig.ruby, "-I#{Subprocess::ROOT}/lib", *arguments, **options)

  # Each is wrong about 1, 2, 3.
  let(:claims) do
    ["expect(a).to be > 100", "expect(a).to be_within(0.01).of(500)", "expect { a.add!(1) }.not_to change { a }",
     "expect([a]).to include(be > 2)", "a.should > 100"]
  end

  {
    "before RSpec" => 'require "belay"; require "rspec/expectations"',
    "after RSpec" => 'require "rspec/expectations"; require "belay"',
    "after RSpec's matchers have loaded" =>
      'require "rspec/expectations"; RSpec::Matchers::BuiltIn.then { |m| m.constants.each { m.const_get(_1) } }; ' \
      'require "belay"'
  }.each do |order, requires|
    it "fails false expectations when it is loaded #{order}" do
      result = ruby("-w", "-e", <<~RUBY)
        #{requires}
        extend RSpec::Matchers
        singleton_class.remove_method(:include)
        RSpec::Matchers.configuration.syntax = %i[expect should]
        #{claims}.each do |claim|
          binding.tap { _1.local_variable_set(:a, Belay.array([1, 2, 3])) }.eval(claim)
          puts "passed"
        rescue RSpec::Expectations::ExpectationNotMetError
          puts "failed"
        end
      RUBY
      expect([result.stdout.split, result.stderr.lines.grep(/belay/)]).to eq([%w[failed] * claims.size, []])
    end
  end

  it "fails them in a run of rspec, which loads its expectations late" do
    Dir.mktmpdir do |dir|
      File.write("#{dir}/a_spec.rb", <<~RUBY)
        require "belay"
        abort "loaded already" if defined?(RSpec::Matchers::BuiltIn)
        RSpec.describe "an array" do
          let(:a) { Belay.array([1, 2, 3]) }
          #{[*claims, "expect(a).to be > 0"].map { "it { #{_1} }" }.join("\n")}
        end
      RUBY
      result = ruby(Gem.bin_path("rspec-core", "rspec"), "a_spec.rb", chdir: dir)
      expect(result.stdout).to include("6 examples, 5 failures")
      expect(result.stdout).not_to match(/^\s+\w+Error:/)
      expect(result.stdout).to include(*claims.map { "Failure/Error: it { #{_1} }" })
    end
  end

  it "loads none of them itself" do
    expect(ruby("-e", 'require "belay"; p $LOADED_FEATURES.grep(/rspec|minitest|psych/)').stdout).to eq("[]\n")
  end

  [%w[belay/mxnet minitest/autorun], %w[minitest/autorun belay/mxnet]].each do |features|
    it "fails Minitest's false assertions when #{features.first} is loaded first" do
      result = ruby(*features.map { "-r#{_1}" }, "-e", <<~RUBY)
        class ArrayTest < Minitest::Test
          def a = Belay.array([1.0, 2, 3])
          def m = MXNet::NDArray(a)

          def test_true
            [a, m].each do |x|
              assert x > 0
              refute x > 5
              assert_operator x, :<, 4
              assert_in_delta 2, x, 1
              assert_equal x, x.dup
              refute_equal x, x + 1
            end
          end

          def test_assert = assert(a > 1)
          def test_refute = refute(a > 1)
          def test_operator = assert_operator(m, :>, 1)
          def test_delta = assert_in_delta(500, a)
          def test_equal = assert_equal([7], [m.sum])
        end
      RUBY
      expect(result.stdout).to match(/6 runs, \d+ assertions, 5 failures, 0 errors/).and include("every element of")
      expect(result.stdout).not_to include("test_true")
    end
  end
end
