# frozen_string_literal: true

require_relative "embed_helper"

RSpec.describe "the time limit of examples/embed/config.ru", :unchecked, device: :cpu do
  include EmbedHelper

  let(:config) { File.join(Subprocess::ROOT, "examples/embed/config.ru") }
  let(:stopped) { [503, { "error" => "the request was stopped at its time limit of 0.01 s" }] }
  let(:results) { Queue.new }

  def post(app, path, content)
    status, _, body = app.call("REQUEST_METHOD" => "POST", "PATH_INFO" => path,
                               "rack.input" => StringIO.new(content.to_json))
    [status, JSON.parse(body.join)]
  end

  # The model, with its embeddings held behind `one` and also put in `results`.
  def held_model(one, seen = results)
    model.dup.tap do |held|
      held.define_singleton_method(:embed) { |texts| (super(texts) * one).tap { seen << _1 } }
    end
  end

  { "/embed" => { texts: ["a ferry"] }, "/search" => { query: "a ferry" } }.each do |path, content|
    it "stops the work of a request to #{path}, and answers 503" do
      Latch.hold do |one|
        held = held_model(one)
        app = Embed::App.new(held, Embed::Index.new(held, Embed::Passages.read(EmbedHelper::NOTES)), timeout: 0.01)
        expect(post(app, path, content)).to eq(stopped)
        expect { results.pop.wait }.to raise_error(Belay::CancelledError)
      end
      expect { Belay.wait_all }.not_to raise_error
    end
  end

  it "leaves alone a request that waits for the same array, and those that come later" do
    content = { texts: EmbedHelper::TEXTS.first(1) }
    other = Latch.hold do |one|
      Thread.new { post(Embed::App.new(held_model(one), timeout: Latch::PATIENCE), "/embed", content) }.tap do
        waiting = results.pop
        expect(post(Embed::App.new(held_model(one), timeout: 0.01), "/embed", content)).to eq(stopped)
        expect(waiting).not_to be_ready
      end
    end
    expect([other.value, post(Embed::App.new(model), "/embed", content)])
      .to all(match([200, { "embeddings" => be_within_1e4_of(reference("alone")[[0]]) }]))
  end

  it "comes from EMBED_TIMEOUT" do
    result = run_ruby(<<~RUBY, env: { "EMBED_MODEL" => folder, "EMBED_TIMEOUT" => "1e-2" })
      require #{File.join(Subprocess::ROOT, "spec/support/latch").inspect}
      require "stringio"
      def run(app) = $app = app
      load #{config.inspect}
      Latch.hold do |one|
        Embed::Model.prepend(Module.new { define_method(:embed) { |texts| super(texts) * one } })
        input = StringIO.new('{"texts": ["a"]}')
        status, _, body = $app.call("REQUEST_METHOD" => "POST", "PATH_INFO" => "/embed", "rack.input" => input)
        print "[\#{status}, \#{body.join}]"
      end
    RUBY
    expect([JSON.parse(result.stdout), result.stderr]).to eq([stopped, ""])
  end

  it "is 30 seconds if EMBED_TIMEOUT is unset or empty" do
    expect([nil, ""].map { |value| with_env("EMBED_TIMEOUT" => value) { Embed::App.timeout } }).to eq([30, 30])
  end

  %w[0 -1 5s NaN 1e999].each do |value|
    it "refuses #{value} before it loads the model" do
      result = run_ruby("load #{config.inspect}", env: { "EMBED_MODEL" => "absent", "EMBED_TIMEOUT" => value })
      expect([result.stderr, result.status.exitstatus])
        .to eq([%(embed: EMBED_TIMEOUT must be a positive number of seconds, not "#{value}"\n), 1])
    end
  end
end
