# frozen_string_literal: true

module Sweep
  # What is put in place of a good argument. Every String that could be taken for a path is a relative one.
  module Values
    def self.list(text) = text.split(/;\s+|\n/).freeze

    INTEGERS = list(<<~RUBY)
      0; 1; 2; 3; -1; -2; -4; 33; 257; 2**31 - 1; 2**31; -(2**31); 2**32; 2**40; 2**59; 2**61; 2**62 - 1; 2**62
      -(2**62); 2**63 - 1; 1 - 2**63; -(2**63); 2**63; 2**64 - 1; 2**64; 2**127; -(2**127); 10**400; -(10**400)
    RUBY
    NUMBERS = INTEGERS + list(<<~RUBY)
      0.0; -0.0; 0.5; 1.0; -1.5; 1 - 1e-16; 1e19; 1e300; -Float::MAX; 5e-324; NAN; INF; -INF; 1/3r; 10r**400; 1i
    RUBY
    PLAUSIBLE = %w[0 1 2 3 -1 -2 0.5 true nil [] [0] [1,0] [2,3] [-1] [[1,1],[0,2]] 0.. :new :rest].freeze
    LISTS = list(<<~RUBY)
      []; [[]]; [0]; [1]; [-1]; [0, 0]; [1, 0]; [-1, -1]; [nil]; [true, false]; [0.5]; [NAN]; [[1], [2, 3]]; [1] * 32
      [1] * 33; [0] * 5000; [2**62, 2**62]; [2**63 - 1]; [2**63 - 1] * 2; [-(2**63)]; [0, 2**61]; [0, 2**60, 2**60]
      [2**64, -1]; cyclic([]); nested(32); nested(40); [grid, Belay.zeros(0)]; [grid, 1]; [grid, [grid]]; [mx, mx]
    RUBY
    OTHERS = list(<<~'RUBY')
      nil; true; false; :a; :new; :rest; :bool; :int8; :uint64; :float16; :bfloat16; :float64; :cpu; :wrap; :reflect
      :complex64
      ""; "."; "a"; "a\0b"; "\xFF"; "a".encode("UTF-16LE"); "a" * 70_000; "no/such.npy"; "cuda:99999999999999999999"
      "None"; "(1,"; "[2, -3]"; "1e999"; {}; { a: 1 }; { 1 => grid }; { "a" => grid, a: grid }; cyclic({}); Object.new
      BasicObject.new; Belay::NDArray; proc {}; Struct.new(:a).new(1); [1, 2].each; MXNet::None; MXNet.gpu(2**70)
      blank(Belay::Device.new); blank(MXNet.cpu); blank(mx); blank(0..1); 0..; ..-1; nil..nil; 5..1; 0.5..2; "a".."c"
      -(2**63)..2**63; (0..).step(2**63); (..0).step(-(2**63)); (2**63 - 1..0).step(-(2**62)); (0..1).step(NAN)
      Belay::Device.new
    RUBY
    ARRAYS = list(<<~RUBY)
      grid; integers; grid.T; grid.flip; grid.freeze; grid[0]; leaf; loss; Belay.array(2); Belay.array(NAN)
      Belay.array(true); Belay.zeros(0); Belay.zeros(0, 0); Belay.zeros(2, 0); Belay.zeros(0, 3); Belay.zeros(2, 0, 3)
      Belay.zeros(0, 2**40); Belay.zeros(0, 2**28, 2**28); Belay.zeros(0, 2**56, dtype: :int8); Belay.ones([1] * 32)
      Belay.ones([1] * 31 + [2]); Belay.ones(1).broadcast_to([3, 3]); Belay.full([2, 2], NAN); Belay.full([2, 2], -INF)
      Belay.full([2, 2], 1e308, dtype: :float64); Belay.eye(3, dtype: :bool); Belay.eye(2, dtype: :bfloat16)
      Belay.array([-128, 127], dtype: :int8); Belay.array([2**64 - 1, 0], dtype: :uint64); Belay.array([-(2**63), -1])
      Belay.array([[2**63 - 1] * 3] * 2); integers.div(0); pending(integers).div(0).astype(:float32)
      Belay.arange(600.0)[(-1..).step(-2)]; Belay.ones(40, 40, 40)[true, 0..1]; Belay.arange(9000)[(-1..).step(-2)]
      Belay.array([NAN, INF], dtype: :float16); Belay.arange(5.0).sliding_window(3); Belay.arange(3)
      Belay.eye(3, dtype: :complex64); Belay.array([1i, NAN, -2], dtype: :complex128)
    RUBY
    # MXNet's arrays enumerate their rows, so none has a vast number of them.
    MXNET_ARRAYS = ARRAYS.grep_v(/bool|true\)|bfloat16|uint64|complex/).map { "MXNet::NDArray(#{_1})" }.freeze
    VAST = list("Belay.zeros(2**40, 0); Belay.zeros(2**28, 0, 2**28); Belay.zeros(2**28, 2**28, 0, dtype: :int32)")

    # A compaction takes a hundred times as long as a call, so it is drawn less often.
    DEEDS = ((Meddler::DEEDS.keys * 6) - [:compacts] + [:compacts]).freeze
    MEDDLERS = DEEDS.flat_map do |deed|
      %w[Numeric Numeric Numeric Object BasicObject].map { "meddler(#{_1}, :#{deed})" } << "Meddler.range(:#{deed})"
    end.freeze

    BLOCKS = [nil, "breaking", "-> {}", "proc { |*| Object.new }", "proc { Fiber.yield }",
              *DEEDS.map { "proc { Meddler::DEEDS[:#{_1}].call }" }].freeze
  end
end
