# frozen_string_literal: true

require_relative "actor"
require_relative "weather"
require_relative "../board"
require_relative "../vitals"

module Soak
  # Forks in the middle of a program, which both processes then finish. The child runs a second one too.
  class Forker < Actor
    # A thread that a full queue blocks at the fork has copied its Array argument, which the child never releases.
    MOST_STRANDED_BYTES = Board::SLOTS * 4096

    def run = spread(1) { fork_in(new_episode(%i[shared large], callbacks: false)) }

    private

    def fork_in(episode)
      episode.advance(random.rand(episode.program.length))
      IO.pipe(binmode: true) do |reader, writer|
        child = fork { in_child(episode, writer) }
        writer.close
        episode.tap(&:play).finish("threads")
        message = reader.read
        _, status = Process.wait2(child)
        raise "a forked child ended with #{status.inspect}" unless status.success?

        Marshal.load(message).each { round.record(_1) } # rubocop:disable Security/MarshalLoad -- its own child's
      end
    end

    def in_child(episode, writer)
      # The child has no actor to end a famine.
      Belay.configure { |config| config.memory_limit = Weather::MEMORY_LIMIT }
      episode.program.forget_calls
      outcomes = [episode.tap(&:play).outcome("forks")]
      stranded = Vitals.settle(argument_bytes: 0..MOST_STRANDED_BYTES)
      outcomes << new_episode.tap(&:play).outcome("forks")
      Vitals.settle(argument_bytes: stranded)
      writer.write(Marshal.dump(outcomes))
      exit!(true) if random.rand(2) == 0
    end
  end
end
