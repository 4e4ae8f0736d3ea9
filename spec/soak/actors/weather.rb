# frozen_string_literal: true

require_relative "actor"

module Soak
  # Changes the settings under the other actors, and brings famines: spells in which memory is all but full.
  class Weather < Actor
    MEMORY_LIMIT = 1 << 30
    QUEUE_LENGTHS = [8, 200, 65_536, 65_536].freeze

    def self.slots = 0

    def run
      change
      spread(2) do
        change
        famine if round.famine? && !@has_starved
      end
    end

    private

    def change
      Belay.configure do |config|
        config.threads = random.rand(1..3)
        config.max_pending_ops = QUEUE_LENGTHS.sample(random:)
        config.on_backlog = %i[wait wait raise].sample(random:)
        config.memory_limit = MEMORY_LIMIT
      end
    end

    # The limits fall below what queued operations have reserved, so some of those fail late. Then arrays are hoarded
    # until a call fails.
    def famine
      @has_starved = true
      limit(random.rand((256 << 10)..(6 << 20)), random.rand(1..20_000))
      hoard = []
      nil while unless_refused { hoard << Belay.ones(1 << 16, dtype: :float32) }
      sleep 0.01
    ensure
      limit(MEMORY_LIMIT, nil)
    end

    def limit(host, gpu)
      Belay.configure do |config|
        config.memory_limit = host
        config.cuda_memory_limit = gpu
      end
    end
  end
end
