# frozen_string_literal: true

require_relative "files_helper"

RSpec.describe "Arrow's C stream interface" do
  include FilesHelper

  let(:producer) { Struct.new(:arrow_c_stream) }

  it "goes both ways with pyarrow, in one process", :unchecked, device: :cpu do
    library, home, *paths = JSON.parse(python(<<~PYTHON))
      import os, sys, sysconfig
      print(json.dumps([os.path.join(*sysconfig.get_config_vars("LIBDIR", "INSTSONAME")), sys.base_prefix, *sys.path]))
    PYTHON
    skip "this Python has no shared library" unless library.include?(".so")
    env = { "LIBPYTHON" => library, "PYTHONHOME" => home, "PYTHONPATH" => paths.join(":"), "PYTHONUTF8" => "1" }
    report = stdout_of(*Subprocess::RUBY, File.join(__dir__, "pyarrow/examples.rb"), "--options", File::NULL, env:)
    expect(report).to match(/^\d\d+ examples, 0 failures$/)
  end

  it "carries every real dtype, in any layout" do
    (ApiHelper::DTYPES.grep_v(/complex/) - [:bfloat16]).product([[11], [0], [3, 4], [2, 0, 3]]) do |dtype, shape|
      source = (counting(*shape) % 3).astype(dtype).T
      expect(Belay.from_arrow(source)).to hold(source.to_a, dtype, source.shape)
    end
  end

  it "is a snapshot, which outlives the array" do
    streams = [counting(4), counting(40_000)].map do |source|
      source.arrow_c_stream.tap { source.tap { source[1] = -1 }.add!(1) }
    end
    GC.start
    expect(streams.map { Belay.from_arrow(_1) }).to eq([counting(4), counting(40_000)])
  end

  it "frees the streams that nobody reads, and exits with some left" do
    expect(output_of(<<~RUBY)).to eq(["done"])
      Belay.configure { _1.memory_limit = 32 << 20 }
      40.times { Belay.ones(1 << 19, dtype: :float64).arrow_c_stream }
      $kept = Belay.ones(1 << 19).arrow_c_stream
      puts "done"
    RUBY
  end

  it "can be released by threads that Ruby does not know, during forks and after Ruby has exited", :linux do
    expect(output_of(<<~RUBY)).to eq(["0"])
      require "fiddle"
      def c(name, *given) = Fiddle::Function.new(Fiddle::Handle::DEFAULT[name], [Fiddle::TYPE_VOIDP] * given.size, Fiddle::TYPE_INT).call(*given)
      # Moves a stream out of its object, and gives its release callback and its new address.
      def moved
        old = Fiddle::Pointer.new((stream = Belay.ones(1 << 17, device: :cpu).arrow_c_stream).to_i)
        (copy = Fiddle::Pointer.new(Fiddle.malloc(40)))[0, 40] = old[0, 40]
        old[24, 8] = [0].pack("Q")
        [copy[24, 8].unpack1("Q"), copy, stream].first(2)
      end
      Thread.new do
        Array.new(10) { moved }.each do |release, stream|
          c("pthread_create", thread = Fiddle::Pointer.malloc(8, Fiddle::RUBY_FREE), nil, release, stream)
          Process.wait(fork { exit!(Belay.ones(1 << 17, device: :cpu).sum.item == 1 << 17) })
          c("pthread_join", thread.ptr, nil)
          raise "the child failed" unless $?.success?
        end
      end.join
      Belay.wait_all
      GC.start
      puts Belay.stats[:live_bytes] >> 18
      c("__cxa_atexit", *moved, nil)
    RUBY
  end

  gives([1.5, -2.0], :float32) { Belay.from_arrow(array([1.5, -2], :bfloat16)) }
  gives([[0, 1, 2], [3, 4, 5]]) { Belay.from_arrow(producer.new(grid.arrow_c_stream)) }
  refuses(ArgumentError, /already been read/) { grid.arrow_c_stream.then { |once| 2.times { Belay.from_arrow(once) } } }
  refuses(Belay::ShapeError, /no 0-d arrays/) { grid.sum.arrow_c_stream }
  refuses(Belay::ShapeError, /lists hold at most/) { Belay.zeros(0, 2**31).arrow_c_stream }
  refuses(Belay::DTypeError, /Arrow has no complex64/) { grid.astype(:complex64).arrow_c_stream }
  refuses(ZeroDivisionError) { failing(20).arrow_c_stream }
  refuses(TypeError, /object that has arrow_c_stream/) { Belay.from_arrow(grid.arrow_c_stream.to_i) }
  refuses(TypeError, /gave nil, whose to_i is not an address/) { Belay.from_arrow(producer.new(nil)) }
  refuses(Belay::CompileError) { Belay.compile { Belay.from_arrow(_1) }.call(grid) }
end
