# frozen_string_literal: true

require_relative "programs/cpu_program"
require_relative "programs/gpu_program"
require_relative "programs/job_program"
require_relative "programs/ring_program"

module Soak
  # All that it takes to make the same program in another process.
  Plan = Struct.new(:seed, :family, :slot, :callbacks, keyword_init: true) do
    def program(board, gpu:)
      case family
      when :gpu then GpuProgram.new(seed, device: gpu)
      when :jobs then JobProgram.new(seed, side: JobProgram::SIDE, device: :cpu)
      when :gpu_jobs then JobProgram.new(seed, side: GpuProgram::SIDE, device: gpu)
      when :ring then RingProgram.new(seed)
      when :shared then CpuProgram.new(seed, callbacks:, patch: board.patch(slot))
      else CpuProgram.new(seed, callbacks:, large: family == :large)
      end
    end
  end

  # How a program ended in the checked run. `steps` were certainly taken, and if it was `interrupted`, perhaps one more.
  Outcome = Struct.new(:plan, :ingredient, :steps, :interrupted, :digest, :calls, keyword_init: true) do
    def possible_steps = interrupted ? [steps, steps + 1] : [steps]
  end
end
