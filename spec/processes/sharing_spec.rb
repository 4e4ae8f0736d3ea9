# frozen_string_literal: true

require "socket"
require "zlib"
require_relative "processes_helper"

RSpec.describe "shared arrays", device: :cpu, default_float: :float32 do
  include ProcessesHelper

  # Runs the block here while a child keeps the arrays that `make` gives, so that they are mapped afresh.
  def exported_by_child(make)
    ours, theirs = UNIXSocket.pair
    pid = fork do
      arrays = make.call
      Marshal.dump(arrays.map(&:export), theirs)
      theirs.read(1)
      Marshal.dump(arrays.map(&:to_a), theirs)
      exit!
    end
    yield(*Marshal.load(ours)) # rubocop:disable Security/MarshalLoad
    ours.write(".")
    Marshal.load(ours) # rubocop:disable Security/MarshalLoad
  ensure
    Process.kill(:KILL, pid).then { Process.wait(pid) }
  end

  def resealed(handle) = handle[...-4].then { _1 + [Zlib.crc32(_1)].pack("V") }
  def with(handle, at, bytes) = resealed(handle.dup.tap { _1[at, bytes.size] = bytes })

  it "are contiguous, writable copies" do
    source = Belay.arange(6).reshape(2, 3).T.freeze
    shared = source.share
    shared[0, 0] = 9
    expect([shared.to_a, shared.contiguous?, source[0, 0]]).to eq([[[9, 3], [1, 4], [2, 5]], true, 0])
  end

  it "lose no complex sums that two processes add to different elements" do
    sums = Belay.zeros(100_000, dtype: :complex64).share
    workers = Array.new(2) do |at|
      fork do
        50.times { sums.scatter_add!([at], 1i).wait }
        exit!
      end
    end
    workers.each { Process.wait(_1) }
    expect(sums[0..2].to_a).to eq([50i, 50i, 0])
  end

  it "are mapped by another process, view and all, and written from either side", :linux do
    make = lambda do
      whole = Belay.arange(12).reshape(3, 4).share
      [whole, whole.T[(-1..0).step(-2)], whole[1, 2, :rest], whole[0...0], Belay.zeros(0, dtype: :bool).share]
    end
    last = exported_by_child(make) do |*handles|
      _, view, element, *empty = handles.map { Belay.import(_1) }
      expect(handles.map(&:encoding)).to all(eq(Encoding::BINARY))
      expect([view.to_a, element.item, *empty.map(&:shape)]).to eq([[[3, 7, 11], [1, 5, 9]], 6, [0, 4], [0]])
      view.multiply!(-1).wait
    end
    expect(last.first).to eq([[0, -1, 2, -3], [4, -5, 6, -7], [8, -9, 10, -11]])
  end

  it "keep frozen views frozen" do
    shared = Belay.arange(4).share
    views = [shared, shared[0..].freeze, shared.broadcast_to([2, 4]), shared.sliding_window(2)]
    expect(views.map { Belay.import(_1.export).frozen? }).to eq([false, true, true, true])
  end

  it "are mapped once, so that two imports keep program order, until the last op is done", :linux do
    exported_by_child(-> { [Belay.zeros(400, 400).share] }) do |handle|
      seen = in_child do
        before = segments
        total, mapped = Thread.new do
          first, second = Array.new(2) { Belay.import(handle) }
          Belay.ones(400, 400).then { _1.matmul(_1, out: first) }
          [second.sum, File.read("/proc/self/maps").scan((segments - before).first).size]
        end.value
        GC.start
        [total.item, mapped, eventually { GC.start || (segments - before).empty? }]
      end
      expect(seen).to eq([400.0**3, 1, true])
    end
  end

  it "outlive their maker in an importer, which can pass them on", :linux do
    imported = stale = nil
    exported_by_child(-> { [Belay.array([5]).share] }) { |handle| imported = Belay.import(stale = handle) }
    expect { Belay.import(stale) }.to raise_error(Belay::FormatError, /stale: process \d+ has ended/)
    result = run_ruby("print Belay.import(#{imported.export.inspect}.b).add!(1).item")
    expect([result.stdout, imported.item]).to eq(["6", 6])
  end

  it "have stale handles once they are collected, whatever takes the descriptor" do
    error = in_child do
      handle = Thread.new { Belay.ones(2).share.export }.value
      GC.start
      kept = Array.new(8) { Belay.ones(2).share }
      error_of { Belay.import(handle) }.tap { kept.clear }
    end
    expect(error).to match(/FormatError: cannot import a handle: it is stale/)
  end

  it "are never read by a lazy array, which could run after another process has written" do
    shared = Belay.ones(1_000_000).share
    doubled = shared * 2
    (doubled + 1).wait
    in_child { shared.fill!(7).then { nil } }
    expect([doubled.max.item, shared.min.item]).to eq([2, 7])
  end

  it "stay in place when they are saved, dumped or overwritten whole" do
    shared = Belay.ones(1_000_000).share
    Dir.mktmpdir do |dir|
      saving = Belay.save_async("#{dir}/ones.npy", shared)
      chain = (shared * 2) + 1
      shared.fill!(3)
      expect([Belay.load(saving.value).max.item, chain.max.item]).to eq([1, 3])
    end
    expect(in_child { shared.add!(1).then { shared[0] } }).to eq(4)
    expect([shared.min.item, Marshal.load(Marshal.dump(shared))[-1]]).to eq([4, 4])
  end

  it "are safe to index by, select with and sort while another process writes them" do
    flags = Belay.zeros(200_000, dtype: :bool).share
    values = Belay.zeros(200_000).share
    writer = fork { (0..).each { |turn| flags.fill!(turn.odd?).wait && values.fill!(turn % 7).wait } }
    source = Belay.ones(200_000)
    totals = Array.new(40) do
      source.dup[flags] = 2
      picked = source[flags]
      [picked.sum.item - picked.size, values.sort.diff.min.item.negative?, values.median.item.between?(0, 6)]
    end
    expect(totals.uniq).to eq([[0, false, true]])
  ensure
    Process.kill(:KILL, writer).then { Process.wait(writer) }
  end

  it "get their queued writes at a normal exit", :linux do
    shared = Belay.zeros(600, 600).share
    run_ruby("a = Belay.ones(600, 600); a.matmul(a).matmul(a, out: Belay.import(#{shared.export.inspect}.b))")
    expect(shared.min.item).to eq(360_000)
  end

  it "get each write once, though another thread forks meanwhile" do
    shared = Belay.zeros(500_000).share
    adder = Thread.new { 300.times { shared.add!(1).then { Thread.pass } } }
    Process.wait(fork { Belay.wait_all.then { exit! } }) while adder.alive?
    expect([shared.min.item, shared.max.item]).to eq([300, 300])
  end

  it "count against memory_limit, and are collected to free memory and descriptors" do
    seen = in_child do
      GC.start
      Belay.configure { _1.memory_limit = Belay.stats[:live_bytes] + (20 << 20) }
      source = Belay.ones(1 << 20)
      30.times { source.share }
      Process.setrlimit(:NOFILE, Dir.children("/proc/self/fd").map(&:to_i).max + 10)
      100.times { Belay.ones(1).share }
      error_of { Array.new(10) { source.share } }
    end
    expect(seen).to match(/OutOfMemoryError.*memory_limit/)
  end

  it "refuse to export what is not shared or has failed, and to import what is no String" do
    expect { Belay.ones(2).export }.to raise_error(ArgumentError, /only a shared array/)
    expect { Belay.array([1]).div(Belay.array([0])).share.export }.to raise_error(ZeroDivisionError)
    expect { Belay.import(nil) }.to raise_error(TypeError, /must be a String, not nil/)
  end

  describe "with a damaged handle" do
    let(:whole) { Belay.arange(24, dtype: :int16).reshape(4, 6).share }
    let(:handle) { whole[1..2, (5..0).step(-2)].export }

    it "are refused at every length, and with any bit changed" do
      cut = Array.new(handle.size) { handle[0, _1] } << "#{handle}\0"
      flipped = Array.new(handle.size * 8) do |bit|
        handle.dup.tap { |copy| copy.setbyte(bit / 8, copy.getbyte(bit / 8) ^ (1 << (bit % 8))) }
      end
      expect((cut + flipped).map { |bad| error_of { Belay.import(bad) } }).to all(start_with("Belay::FormatError"))
    end

    it "are refused or stay inside the segment, with any field changed and the checksum made good" do
      numbers = [0, 1, 2, 3, 5, 12, 23, 24, 25, 2**31, 2**59, 2**62, -1, -2, -6, -(2**62), -(2**63)]
      fields = (4..10).step(2).map { [_1, "s<"] } + (20...handle.size - 4).step(8).map { [_1, "q<"] }
      imports = fields.product(numbers).filter_map do |(at, format), number|
        Belay.import(with(handle, at, [number].pack(format)))
      rescue Belay::FormatError
        nil
      end
      expect(imports.size).to be_between(20, 100)
      expect(imports.reject(&:empty?).flat_map { _1.flatten.to_a }).to all(be_between(0, 23))
    end

    it "come frozen if the layout repeats an element" do
      expect(Belay.import(with(handle, handle.size - 12, [0].pack("q<")))).to be_frozen
    end

    it "name nothing but an array's segment", :linux do
      Dir.mktmpdir do |dir|
        File.open("#{dir}/memfd:belay1-#{handle[20, 16].unpack1("H*")} (deleted)", "w+") do |file|
          [file, *IO.pipe].each do |io|
            expect { Belay.import(with(handle, 16, [io.fileno].pack("V"))) }.to raise_error(Belay::FormatError, /stale/)
          end
        end
      end
      before = segments
      error = in_child do
        board = (segments - before).first
        link = Dir["/proc/self/fd/*"].find { File.symlink?(_1) && File.readlink(_1).include?(board) }
        error_of { Belay.import(with(handle, 12, [Process.pid, File.basename(link).to_i, board[-32..]].pack("VVH32"))) }
      end
      expect(error).to match(/FormatError.*holds no array/)
    end

    it "are refused to another user, and another user's to root", :linux, if: Process.uid.zero? do
      make = -> { [Belay.ones(1).share] }
      nobody = -> { Process::Sys.setuid(65_534) }
      exported_by_child(make) do |foreign|
        expect(in_child { nobody.call || error_of { Belay.import(foreign) } }).to match(/FormatError.*another user/)
      end
      exported_by_child(-> { nobody.call || make.call }) do |foreign|
        expect { Belay.import(foreign) }.to raise_error(Belay::FormatError, /another user/)
      end
    end

    it "are read as far as their segment from a stored handle of version 1, and refused from a later one", :linux do
      stored = File.binread(File.join(__dir__, "../fixtures/files/belay_v1.handle"))
      expect(with(handle, 12, stored[12, 24])).to eq(stored)
      expect { Belay.import(stored) }.to raise_error(Belay::FormatError, /stale: process 2147483647/)
      expect { Belay.import(with(stored, 4, "\2")) }.to raise_error(Belay::FormatError, /format version 2/)
    end
  end
end
