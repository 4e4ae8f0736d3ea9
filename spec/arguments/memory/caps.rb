# frozen_string_literal: true

require_relative "../../support/mapped_bytes"

# Leaves the process only so many more bytes while a block runs.
module Caps
  LIVE = { memory_limit: :live_bytes, cuda_memory_limit: :cuda_live_bytes }.freeze

  class << self
    def with(cap, headroom, &)
      release_garbage
      return with_rlimit(cap, headroom, &) unless LIVE.key?(cap)

      with_setting(cap, Belay.stats.fetch(LIVE.fetch(cap)) + headroom, &)
    end

    # Waits for everything, however much of it runs out of memory.
    def drain
      Belay.wait_all
    rescue Belay::OutOfMemoryError
      retry
    end

    private

    def release_garbage
      GC.start
      with_setting(:memory_limit, 1) { nil } # This empties the cache.
    end

    def with_rlimit(resource, headroom)
      before = Process.getrlimit(resource)
      # A thread that is only now starting can map 64 MiB between the reading and the setting.
      loop do
        used = MappedBytes.settled(resource)
        Process.setrlimit(resource, used + headroom, before.last)
        break if MappedBytes.now(resource) == used

        Process.setrlimit(resource, *before)
      end
      yield
    ensure
      Process.setrlimit(resource, *before)
    end

    def with_setting(name, bytes)
      before = Belay.configure { break _1.public_send(name) }
      Belay.configure { _1.public_send(:"#{name}=", bytes) }
      yield
    ensure
      Belay.configure { _1.public_send(:"#{name}=", before) }
    end
  end
end
