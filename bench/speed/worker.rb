# frozen_string_literal: true

require "io/wait"

module Speed
  # One library's process. It is stopped between requests, so that its threads cannot spin while another is timed.
  class Worker
    PATIENCE = 300
    # Inherited settings that would hold a peer to fewer cores or to older kernels.
    HANDICAPS = %w[OPENBLAS_CORETYPE OPENBLAS_L2_SIZE OPENBLAS_NUM_THREADS OMP_NUM_THREADS MKL_NUM_THREADS].freeze
    PEER_ENVIRONMENT = {
      **HANDICAPS.to_h { |name| [name, nil] },
      "TORCHINDUCTOR_CACHE_DIR" => File.join(SCRATCH, "inductor"),
      # With no pool of compiling processes, which would run on while the worker is stopped.
      "TORCHINDUCTOR_COMPILE_THREADS" => "1",
      "NUMPY_MADVISE_HUGEPAGE" => "1",
      "THP_MEM_ALLOC_ENABLE" => "1",
      # Freed blocks stay with malloc, on huge pages, so that a peer's next result costs no page faults.
      "GLIBC_TUNABLES" => "glibc.malloc.hugetlb=1:glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=#{16 << 30}"
    }.freeze

    attr_reader :library

    def initialize(library)
      @library = library
      @script = Dir[File.join(__dir__, "workers/with_#{library}.*")].first
    end

    def python? = @script.end_with?(".py")

    # What IO.popen needs to start the library's language.
    def command(*arguments)
      interpreter = python? ? [Python.interpreter] : [RbConfig.ruby, "-I", File.join(ROOT, "lib")]
      [library == :belay ? {} : PEER_ENVIRONMENT, *interpreter, *arguments]
    end

    def call(action, **arguments)
      # In a group of its own, a stopped worker is hung up on if this process is killed.
      @pipe ||= IO.popen(command(@script), "r+", pgroup: true)
      Process.kill(:CONT, @pipe.pid)
      reply = exchange(JSON.generate({ action:, arguments: }))
      Process.kill(:STOP, @pipe.pid)
      Process.wait(@pipe.pid, Process::WUNTRACED)
      reply.fetch(:value) { raise Failure, reply[:error] }
    end

    # The next call starts a new process.
    def close
      return unless @pipe

      Process.kill(:KILL, @pipe.pid)
      @pipe.close
      @pipe = nil
    end

    private

    def exchange(request)
      @pipe.puts(request)
      raise IOError, "no answer in #{PATIENCE} s" unless @pipe.wait_readable(PATIENCE)

      JSON.parse(@pipe.readline, symbolize_names: true, allow_nan: true)
    rescue IOError, Errno::EPIPE => e
      close
      raise Failure, "the process was lost: #{e.message}"
    end
  end
end
