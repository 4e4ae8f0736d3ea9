# frozen_string_literal: true

require_relative "embed_helper"

RSpec.describe Embed::Model, :unchecked, device: :cpu do
  include_context "with the embed example"

  let(:texts) { EmbedHelper::TEXTS }

  describe "beside transformers" do
    it "finds the same tokens" do
      expect(texts.map { |text| model.tokenizer.encode(text) }).to eq(EmbedHelper::IDS)
    end

    it "embeds each text alone" do
      expect(Belay.concatenate(texts.map { |text| model.embed([text]) })).to be_within_1e4_of(reference("alone"))
    end

    it "embeds them padded in one batch" do
      expect(EmbedHelper::IDS.map(&:size).minmax).to eq([2, 256])
      expect(model.embed_batch(EmbedHelper::IDS)).to be_within_1e4_of(reference("padded"))
    end

    it "keeps their order when it sorts them into batches" do
      expect(model.embed(texts)).to be_within_1e4_of(reference("padded"))
    end
  end

  it "embeds no texts" do
    expect(model.embed([]).shape).to eq([0, 384])
  end

  it "keeps a failure in the queue to the batch that caused it" do
    before, failed, after = [EmbedHelper::IDS.first(2), [[101, 40_000, 102]], EmbedHelper::IDS.first(2)].map do |lists|
      model.embed_batch(lists)
    end
    expect { failed.wait }.to raise_error(IndexError, /40000/)
    expect([before, after]).to all(be_within_1e4_of(reference("alone")[0..1]))
  end

  it "answers a request that does not fit in memory with 503, and the next one rightly" do
    app = Embed::App.new(model)
    GC.start
    Belay.configure { |config| config.memory_limit = Belay.stats[:live_bytes] + (4 << 20) }
    large, small = [[texts.last] * 4, texts.first(1)].map do |some|
      body = StringIO.new({ texts: some }.to_json)
      app.call("REQUEST_METHOD" => "POST", "PATH_INFO" => "/embed", "rack.input" => body)
    end
    expect(large).to match([503, anything, [/memory_limit/]])
    expect(JSON.parse(small.last.first)["embeddings"]).to be_within_1e4_of(reference("alone")[0..0])
  end

  it "gives float32, whatever the default" do
    vectors = [model.embed(texts.first(1)), model.embed_batch(EmbedHelper::IDS.first(1))]
    expect(vectors.map(&:dtype)).to eq([:float32] * 2)
  end

  it "reads a text in any encoding, and refuses what is not text" do
    expect(%w[ISO-8859-1 UTF-16LE].map { |name| model.tokenizer.encode(texts[1].encode(name)) })
      .to all(eq(EmbedHelper::IDS[1]))
    { "caf\xE9" => /not valid UTF-8/, "café".b => /cannot be read as Unicode/, nil => /must be a String/ }
      .each { |text, message| expect { model.embed([text]) }.to raise_error(InputError, message) }
  end

  it "gets through a long run of combining marks" do
    expect(model.tokenizer.encode("a#{"\u0301\u0323" * 20_000}")).to eq(model.tokenizer.encode("a"))
  end

  describe "from a folder" do
    # The model's files, but for those given.
    def copy(changes)
      (Embed::Folder::REQUIRED + Embed::Folder::OPTIONAL).each do |name|
        path = File.join(scratch, name)
        FileUtils.mkdir_p(File.dirname(path))
        case changes.fetch(name, :same)
        in :same then File.symlink(File.join(folder, name), path)
        in Hash => settings then File.write(path, JSON.load_file("#{folder}/#{name}").merge(settings).to_json)
        in String => text then File.binwrite(path, text)
        in nil then next
        end
      end
      scratch
    end

    it "needs only the configuration, the vocabulary and the weights, whatever their line ends" do
      vocabulary = "\uFEFF".b + File.binread("#{folder}/vocab.txt").gsub("\n", "\r\n")
      bare = described_class.new(copy({ "vocab.txt" => vocabulary, **Embed::Folder::OPTIONAL.to_h { [_1, nil] } }))
      expect(bare.embed(texts.first(2))).to be_within_1e4_of(reference("alone")[0..1])
      expect(bare.tokenizer.limit).to eq(512)
    end

    {
      { "vocab.txt" => nil } => "has no vocab.txt",
      { "vocab.txt" => "a\nb\n" } => "the vocabulary has no [PAD]",
      { "vocab.txt" => "\xFFa" } => "vocab.txt is not UTF-8",
      { "vocab.txt" => "a\n" * 30_523 } => "vocab.txt has 30523 lines, but vocab_size is 30522",
      { "config.json" => "{" } => "config.json is not a JSON object",
      { "config.json" => { "model_type" => "mpnet" } } => 'model_type is "mpnet"; only "bert" is supported',
      { "config.json" => { "hidden_size" => nil } } => "hidden_size must be a positive Integer, not null",
      { "config.json" => { "num_attention_heads" => 5 } } => "5 attention heads do not divide a width of 384",
      { "config.json" => { "num_hidden_layers" => 7 } } => "has no encoder.layer.6.attention.self.query.weight",
      { "config.json" => { "intermediate_size" => 8 } } => "has shape [1536, 384], not [8, 384]",
      { "tokenizer_config.json" => { "do_lower_case" => false } } => "do_lower_case is false",
      { "1_Pooling/config.json" => { "pooling_mode_cls_token" => true } } => "pooling_mode_cls_token is true",
      { "model.safetensors" => "version https://git-lfs.github.com/spec/v1\n" } => "Git LFS"
    }.each do |changes, message|
      it "says: #{message}" do
        expect { described_class.new(copy(changes)) }.to raise_error(InputError, include(message))
      end
    end
  end
end
