# frozen_string_literal: true

require_relative "bert"
require_relative "folder"
require_relative "tokenizer"

module Embed
  # Turns texts into unit vectors: the mean of BERT's vectors for their tokens. Threads and forks can share it.
  class Model
    # The most tokens in a batch, padding included. It bounds the memory that one call takes.
    BATCH_TOKENS = 1024

    attr_reader :tokenizer

    def initialize(path)
      folder = Folder.new(path)
      @bert = Bert.new(folder)
      limit = folder.number(:max_seq_length, from: "sentence_bert_config.json", default: @bert.positions)
      @tokenizer = Tokenizer.new(folder.vocabulary, limit: [limit, @bert.positions].min)
    end

    # An array of [texts, width], which may still be in the queue.
    def embed(texts) = embed_tokens(texts.map { |text| tokenizer.encode(text) })

    # The same for lists of ids. Those of similar length share a batch, so that little of it is padding.
    def embed_tokens(lists)
      vectors = Belay.zeros(lists.size, @bert.width, dtype: :float32, device: :cpu)
      rows = lists.each_index.sort_by { |row| [-lists[row].size, row] }
      until rows.empty?
        batch = rows.shift([BATCH_TOKENS / lists[rows.first].size, 1].max)
        vectors[batch] = embed_batch(lists.values_at(*batch))
      end
      vectors
    end

    # The same in one batch, padded to the longest list.
    def embed_batch(lists)
      longest = lists.map(&:size).max
      ids = Belay.array(lists.map { |list| tokenizer.pad(list, longest) }, device: :cpu)
      mask = Belay.arange(longest, device: :cpu).lt(lists.map { |list| [list.size] })
      # Scaling to unit length makes a sum as good as a mean.
      sums = (@bert.call(ids, mask) * mask[:rest, :new]).sum(axis: 1)
      sums / sums.square.sum(axis: 1, keepdims: true).sqrt.maximum(1e-12)
    end
  end
end
