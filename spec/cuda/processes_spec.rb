# frozen_string_literal: true

require_relative "cuda_helper"
require_relative "../processes/processes_helper"

# Ranks can use CUDA only if their parent has not, so each example is a program of its own.
RSpec.describe "GPU arrays between processes", default_float: :float32 do
  include CudaHelper
  include ProcessesHelper

  def reports_of(script)
    result = run_ruby(CudaHelper::PRELUDE + script, timeout: 240)
    expect(result).to have_attributes(status: be_success, stderr: "")
    result.stdout.lines.map { JSON.parse(_1).first }
  end

  # Each rank gets its own trace, and tells from it how many handles it has open and how many calls of a kind it made.
  let(:tracing) do
    <<~'RUBY'
      def trace_to(name) = ENV["CUDA_SIM_TRACE"] += name.to_s
      def count(call) = File.foreach(ENV["CUDA_SIM_TRACE"]).count { _1.start_with?("#{call} 0") }
      def open_handles = count("cuIpcOpenMemHandle_v2") - count("cuIpcCloseMemHandle")
      def soon = 1000.times.any? { yield || (sleep(0.005) && false) }

      # Rank 0's handle of an array with one axis.
      def handle_from(group, handle)
        group.broadcast(Belay.from_binary(handle.to_s.ljust(72), 72, dtype: :uint8)).to_binary
      end
    RUBY
  end

  it "match one process in every collective, on 1 to 4 ranks" do
    outcomes = reports_of(<<~RUBY)
      require "#{ProcessesHelper::PROGRAMS}/collectives"
      (1..4).each do |size|
        report(Belay::Group.launch(size) do |group|
          device = "cuda:\#{group.rank % [Belay.cuda_count, 2].min}"
          CollectiveCheck.new(group, device:, dtypes: %i[float32 float16], large_rows: 50).call
        end)
      end
    RUBY
    expect(outcomes).to eq((1..4).map { [[166, []]] * _1 })
  end

  it "match one process under mpirun, through pinned staging" do
    result = mpirun(3, "#{ProcessesHelper::PROGRAMS}/collectives.rb", "cuda:0", "50", timeout: 240)
    expect(result).to have_attributes(status: be_success, stderr: "")
    expect(result.stdout.lines.sort).to eq(Array.new(3) { "rank #{_1} of 3: 166 of 166 match []\n" })
  end

  it "arrive whole when they outgrow the memory that peers push to" do
    expect(reports_of(<<~RUBY)).to eq([[[true] * 3] * 2])
      report(Belay::Group.launch(2) do |group|
        [10, 700_000, 20].map do |size|
          parts = [0, 1].map { Belay.arange(size) * (_1 + 1) }
          group.all_gather(parts[group.rank].to(:cuda)).to(:cpu) == Belay.concatenate(parts)
        end
      end)
    RUBY
  end

  it "are imported as views with no copy, on the same GPU under any ordinal", :simulated do
    exporter, importer = simulate(tracing + <<~RUBY).first
      report(Belay::Group.launch(2) do |group|
        trace_to(group.rank)
        if group.rank.zero?
          shared = Belay.arange(6, device: "cuda:1").share
          handle = handle_from(group, shared[(4..0).step(-2)].export)
          group.barrier
          next [shared.to_a, Belay.import(handle).to_a]
        end
        ENV["CUDA_VISIBLE_DEVICES"] = "1,0"
        handle = handle_from(group, nil)
        view, again = Array.new(2) { Belay.import(handle) }
        copies = File.read(ENV["CUDA_SIM_TRACE"]).scan(/cuMemcpy|cuLaunch/).size
        view.add!(10)
        group.barrier
        [view.device.to_s, copies, open_handles, again.to_a].tap { Belay.wait_all }
      end)
    RUBY
    expect([exporter, importer]).to eq([[[10, 1, 12, 3, 14, 5], [14, 12, 10]], ["cuda:0", 0, 1, [14, 12, 10]]])
  end

  it "are freed only once their importers have closed them, and are then stale", :simulated do
    exporter, importer = simulate(tracing + <<~RUBY).first
      report(Belay::Group.launch(2) do |group|
        trace_to(group.rank)
        kept = []
        own = aside { kept.push(Belay.arange(5).to(:cuda).share).last.export } if group.rank.zero?
        handle = handle_from(group, own)
        aside { kept.push(Belay.import(handle)).size } if group.rank == 1
        drop = ->(rank) { group.barrier; kept.clear if group.rank == rank; 3.times { group.barrier; GC.start } }
        drop.call(0)
        sleep 0.15
        early = group.rank.zero? ? count("cuMemFree_v2") : aside { kept.first.to_a }
        drop.call(1)
        released = soon { group.rank.zero? ? count("cuMemFree_v2") == 1 : open_handles.zero? }
        group.barrier
        [early, released, error_of { Belay.import(handle) }].tap { group.barrier }
      end)
    RUBY
    expect(exporter).to match([0, true, /FormatError.*stale/])
    expect(importer).to match([[0, 1, 2, 3, 4], true, /FormatError.*stale/])
  end

  it "cannot be imported without their GPU, or mixed with the CPU's in one call", :simulated do
    errors = [/DeviceError: .*cannot see/, /GroupError: .*on a GPU, but .*on the CPU/]
    expect(simulate(tracing + <<~RUBY).first.last).to match(errors)
      report(Belay::Group.launch(2) do |group|
        ENV["CUDA_VISIBLE_DEVICES"] = group.rank.to_s
        shared = Belay.ones(2).to(:cuda).share
        handle = handle_from(group, shared.export)
        input = group.rank.zero? ? shared : Belay.ones(2)
        [error_of { Belay.import(handle) }, error_of { group.all_reduce(input).wait }]
      end)
    RUBY
  end

  it "push straight into a shared out:, which each peer maps once", :simulated do
    expect(simulate(tracing + <<~RUBY).first).to eq([[2, 15, 0]] * 3)
      report(Belay::Group.launch(3) do |group|
        trace_to(group.rank)
        input = Belay.ones(3).to(:cuda)
        out = input.share
        5.times { group.all_to_all(input, out:) }
        group.barrier
        %w[cuIpcOpenMemHandle_v2 cuMemcpyDtoDAsync_v2 cuMemcpyDtoHAsync_v2].map { count(_1) }.tap { group.barrier }
      end)
    RUBY
  end

  # Every call of each kind fails in turn on one rank, until one is named that the collective never makes.
  %w[cuDeviceGetUuid_v2 cuMemAlloc_v2 cuIpcGetMemHandle cuIpcOpenMemHandle_v2 cuEventCreate cuEventRecord
     cuMemcpyDtoDAsync_v2].each_with_index do |call, index|
    it "raise on every rank, close every mapping and go on, whichever #{call} fails on one", :simulated do
      *failed, unharmed = simulate(tracing + <<~RUBY)
        (1..).each do |number|
          victim = (number + #{index}) % 3
          seen = Belay::Group.launch(3) do |group|
            trace_to("\#{number}-\#{group.rank}")
            ENV["CUDA_SIM_FAIL"] = "#{call}:\#{number}+" if group.rank == victim
            error = error_of { group.all_reduce(Belay.ones(6).to(:cuda)).wait }
            is_closed = !error || soon { open_handles.zero? }
            [error&.sub("rank \#{victim} ", "the victim "), is_closed, group.all_reduce([1]).item]
          end
          report seen
          break if seen.none?(&:first)
        end
      RUBY
      expect(failed).not_to be_empty
      expect(failed.flatten(1)).to all(match([/GroupError: the victim failed: .*#{call} failed/, true, 3]))
      expect(unharmed).to eq([[nil, true, 3]] * 3)
    end
  end

  it "raise on every rank under mpirun when staging fails on one, on the way down or up", :simulated do
    result = mpirun(3, "-e", CudaHelper::PRELUDE + <<~RUBY, timeout: 240)
      group = Belay::Group.mpi
      ENV["CUDA_SIM_FAIL"] = [nil, "cuMemcpyDtoHAsync_v2:1", "cuMemcpyHtoDAsync_v2:2"][group.rank]
      input = Belay.ones(2).to(:cuda)
      errors = Array.new(2) { error_of { group.all_reduce(input).wait }[/GroupError: rank . failed: cuMemcpy.to./] }
      $stdout.write("\#{[*errors, group.all_reduce(input).to_a]}\n")
    RUBY
    seen = ["GroupError: rank 1 failed: cuMemcpyDtoH", "GroupError: rank 2 failed: cuMemcpyHtoD", [3.0, 3.0]]
    expect(result).to have_attributes(status: be_success, stdout: "#{seen}\n" * 3)
  end

  it "raise at share and at import when the driver fails, and keep nothing", :simulated do
    exporter, importer = simulate(tracing + <<~RUBY).first
      report(Belay::Group.launch(2) do |group|
        trace_to(group.rank)
        ENV["CUDA_SIM_FAIL"] = group.rank.zero? ? "cuIpcGetMemHandle:1" : "cuIpcOpenMemHandle_v2:1"
        source = Belay.ones(2).to(:cuda)
        refusal = error_of { source.share }
        shared = source.share
        handle = handle_from(group, shared.export)
        next [refusal, soon { count("cuMemFree_v2") == 1 }].tap { group.barrier } if group.rank.zero?

        [error_of { Belay.import(handle) }, Belay.import(handle).to_a].tap { group.barrier }
      end)
    RUBY
    expect(exporter).to match([/DeviceError: cuIpcGetMemHandle/, true])
    expect(importer).to match([/DeviceError: .*cuIpcOpenMemHandle/, [1, 1]])
  end
end
