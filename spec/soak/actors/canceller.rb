# frozen_string_literal: true

require_relative "actor"

module Soak
  # Makes other programs' writes inside nested jobs that it cancels and times out, which must change nothing.
  class Canceller < Actor
    # The steps that keep none of their results.
    WRITING_KINDS = %i[scalar_writes row_writes in_place transfers].freeze
    WRITING_STEPS = %i[chain_into sum_rows remember_maximum shift_columns scatter scatter_add].freeze

    def run
      play("GPU jobs", %i[gpu_jobs])
      disturb(new_episode(%i[gpu])) if round.number % 4 == 2
      repeat do
        play("threads", %i[jobs])
        disturb(new_episode(%i[shared large ring]))
      end
    end

    private

    def disturb(episode)
      episode.around = ->(step, act) { writes?(step) && random.rand(4) == 0 ? write_in_jobs(act) : act.call }
      episode.tap(&:play).finish("cancelled jobs")
    end

    def writes?(step) = WRITING_KINDS.include?(step.kind) || WRITING_STEPS.include?(step.name)

    def write_in_jobs(act)
      is_taken = false
      in_jobs(random.rand(1..3)) do
        unless_refused { round.board.stir(random) } if random.rand(100) == 0
        act.call
        is_taken = true
      end
    rescue Belay::CancelledError
      # The time was up during a wait, and a call that raises has changed nothing.
      act.call unless is_taken
    end

    def in_jobs(depth, &block)
      return block.call if depth == 0

      job = Belay.cancellable(timeout: [nil, 0, random.rand(0.001)].sample(random:)) { in_jobs(depth - 1, &block) }
      job.cancel if random.rand(2) == 0
    end
  end
end
