# frozen_string_literal: true

RSpec.describe "Generated code", :linux, :unchecked, device: :cpu do
  # Prints a digest of each result, and then how many bytes of generated code there are.
  let(:program) { <<~RUBY }
    require "digest"
    require #{File.join(Subprocess::ROOT, "bench/speed/workers/programs").inspect}
    random = Belay::Random.new(1)
    edges = [0.0, -0.0, Float::NAN, -Float::NAN, Float::INFINITY, -Float::INFINITY, 1e-40, 1e30, 80.5, 700.5, -1.0]
    show = ->(name, result) { puts "\#{name} \#{Digest::MD5.hexdigest(result.to_binary)}" }
    %i[float32 float64 float16 bfloat16].each do |dtype|
      make = ->(*shape) { (random.normal(shape, dtype: :float64) * 3).astype(dtype) }
      a, b = Array.new(2) { make.call(301, 211) }
      edges.each_with_index { |edge, at| a[at, true] = b[true, at] = edge }
      (#{unary}).each { |op| show.call(op, a[true, 1..].public_send(op)) }
      (#{binary}).each { |op| show.call(op, a[true, 1..].public_send(op, b[true, ..-2])) }
      [-a, a.sqrt, a / b].each { show.call("sign of NaN", _1.signbit) }
      z = a + (b * 1i)
      [z[true, 1..] * z[true, ..-2], z / z[0], z.T.sqrt, z * z[true, 0..0], z[true, (0..).step(2)].atan, z.abs,
       z[11.., 11..].sum(axis: 0)].each { show.call("complex", _1) }
      %i[sum prod min max mean std nanmean].product([nil, 0, 1]) do |op, axis|
        show.call(op, (a[11.., 11..] * 0.01 + 1).public_send(op, axis:))
      end
      { black_scholes: [[50_003]] * 3, haversine: [[50_003]] * 4, predator_prey: [[50_003]] * 2, stencil: [[203, 301]],
        luminance: [[200, 301, 3]], nearest: [[2003, 32], [13, 32]], gravity: [[301]] * 4, density: [[99], [1001]],
        logistic_loss: [[150_003]] * 2, gated_norm: [[99, 701], [99, 701], [701]] }.each do |name, shapes|
        show.call(name, Speed::Programs.public_send(name, *shapes.map { make.call(*_1).abs.wait }))
      end
    end
    #{measure}
  RUBY
  let(:unary) do
    %i[negative abs sign square sqrt rsqrt reciprocal exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh
       cosh tanh asinh acosh atanh erf floor ceil round trunc isnan isinf isfinite relu sigmoid silu gelu]
  end
  let(:binary) { %i[add subtract multiply divide div mod pow maximum minimum atan2 hypot copysign eq ne lt le gt ge] }
  let(:measure) { <<~'RUBY' }
    spans = File.readlines("/proc/self/maps").filter_map { _1.match(/^(\h+)-(\h+) r-xp \h+ \S+ 0 *$/)&.captures }
    p spans.sum { |from, to| to.hex - from.hex }
  RUBY

  before do
    has_avx2 = File.read("/proc/cpuinfo").match?(/\bavx2\b/) && ENV["BELAY_SIMD"] != "baseline"
    skip "no code is generated here" if !has_avx2 || ENV["BELAY_JIT"] == "false"
  end

  def outcome(script, **env)
    result = run_ruby(script, env: env.transform_keys(&:name))
    skip "this system cannot forbid executable memory" if result.status.exitstatus == 77
    expect(result.status).to be_success, result.stderr
    *digests, bytes = result.stdout.lines
    [digests, Integer(bytes)]
  end

  it "gives the bits of the interpreter, on any number of threads" do
    expected, none = outcome(program, BELAY_JIT: "false", BELAY_ENGINE: "serial")
    expect([expected.size, none]).to eq([384, 0])
    [{ BELAY_THREADS: "1" }, { BELAY_THREADS: "5" }, { BELAY_ENGINE: "serial" }].each do |env|
      digests, bytes = outcome(program, **env)
      expect([digests - expected, bytes]).to match([[], be > 0]), "#{env}: #{digests - expected}"
    end
  end

  it "is done without where executable memory is forbidden" do
    forbid = "begin; syscall(157, 65, 1, 0, 0, 0); rescue SystemCallError; exit 77; end # PR_SET_MDWE\n"
    expect(outcome(forbid + program)).to eq(outcome(program, BELAY_JIT: "false"))
  end

  it "takes bounded memory however many expressions there are" do
    _, bytes = outcome(<<~RUBY)
      a = Belay.ones(30_000, dtype: :float32).wait
      %i[abs negative square floor].repeated_permutation(6) { |ops| ops.inject(a) { _1.public_send(_2) }.wait }
      #{measure}
    RUBY
    expect(bytes).to be_between(256 * 4096, 1024 * 4096)
  end

  it "is shared by expressions that differ only in their numbers" do
    sizes = [1, 300].map do |count|
      outcome("a = Belay.ones(501, 403).wait; #{count}.times { (a[true, 1..] * (_1 + 0.5)).wait }\n#{measure}").last
    end
    expect(sizes).to eq([4096, 4096])
  end

  it "refuses a BELAY_JIT that is neither true nor false" do
    expect(run_ruby("", env: { "BELAY_JIT" => "off" }).stderr).to include('BELAY_JIT must be true or false, not "off"')
  end
end
