# frozen_string_literal: true

# One round of a case of Speed::Processes: belay.rb OPERATION BYTES OUTPUT. It does what open_mpi.rs does.

require "belay"
require_relative "../../stopwatch"

# The two ranks.
module Ranks
  WARM_UPS = 5

  class << self
    def call(operation, bytes, output)
      Belay::Group.launch(2) do |group|
        operation == "import" ? import(group, bytes) : collective(group, operation.to_sym, bytes, output)
      end.max
    end

    private

    def collective(group, operation, bytes, output)
      input = Belay.full(bytes / 4, group.rank + 1.0, dtype: :float32).wait
      out = Belay.zeros_like(input) unless output == "new"
      out = out.share if output == "shared"
      result = nil
      seconds = median(((1 << 30) / bytes).clamp(15, 2000)) do
        Stopwatch.seconds { result = group.public_send(operation, input, out:).wait }
      end
      ends = [result[0], result[-1]]
      raise "a wrong result" unless ends == (operation == :all_reduce ? [3, 3] : [1, 2])

      seconds
    end

    # Once, by a process that has not mapped it.
    def import(group, bytes)
      shared = Belay.full(bytes / 4, 7.0, dtype: :float32).share if group.rank.zero?
      handle = (shared || Belay.ones(1, dtype: :float32).share).export
      handle = group.broadcast(Belay.from_binary(handle, handle.size, dtype: :uint8)).to_binary
      imported = nil
      seconds = shared ? 0.0 : Stopwatch.seconds { imported = Belay.import(handle) }
      group.barrier
      (shared || imported)[-1] == 7 ? seconds : raise("a wrong result")
    end

    def median(count, &) = Array.new(WARM_UPS + count, &).drop(WARM_UPS).sort[count / 2]
  end
end

print Ranks.call(ARGV.fetch(0), Integer(ARGV.fetch(1)), ARGV.fetch(2))
