# frozen_string_literal: true

# How much of a cap the process has used, for specs that leave it an exact amount more.
#
# A thread's first `malloc` maps 128 MiB and gives half of it back, and a busy machine can stop it between the two for
# any time. A reading taken then would leave 64 MiB too much headroom, however often it was repeated.
module MappedBytes
  # The line of /proc/self/status that each of the system's limits is compared with.
  FIELDS = { AS: "VmSize", DATA: "VmData" }.freeze

  class << self
    def now(resource) = File.read("/proc/self/status")[/^#{FIELDS.fetch(resource)}:\s*(\d+)/, 1].to_i << 10

    # A reading taken while no thread is starting.
    def settled(resource)
      loop do
        bytes = now(resource)
        return bytes if other_threads.all? { started?(_1) } && now(resource) == bytes

        sleep 0.001
      end
    end

    private

    def other_threads = Dir.children("/proc/self/task") - [File.basename(File.readlink("/proc/thread-self"))]

    # It has if it is asleep, or has run for a whole clock tick.
    def started?(thread)
      state, *figures = File.read("/proc/self/task/#{thread}/stat").rpartition(")").last.split
      state == "S" || figures.values_at(10, 11).any? { _1 != "0" }
    rescue Errno::ENOENT, Errno::ESRCH
      true
    end
  end
end
