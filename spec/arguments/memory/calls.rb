# frozen_string_literal: true

# One call of each kind that allocates, on inputs that exist before any cap does. Each needs 8 MB or more.
class AllocatingCalls
  COUNT = 1 << 21
  SIDE = 1536
  # The lists that Rust makes of these are longer than the headroom that Belay leaves below a cap.
  MANY = 300_000

  ON_ANY_DEVICE = {
    zeros: -> { Belay.zeros(COUNT) }, arange: -> { Belay.arange(COUNT) }, eye: -> { Belay.eye(SIDE) },
    linspace: -> { Belay.linspace(0, 1, COUNT) }, normal: -> { Belay::Random.normal(COUNT) },
    permutation: -> { Belay::Random.permutation(COUNT) }, dup: -> { @vector.dup },
    astype: -> { @vector.astype(:float64) }, add: -> { @vector + 1 }, chain: -> { ((@vector * 2) + 1).tanh },
    where: -> { Belay.where(@mask, @vector, 0) }, outer: -> { @row.outer(@row) },
    matmul: -> { @row[true, :new].matmul(@row[:new]) },
    reduction: -> { @vector[:new].broadcast_to([2, COUNT]).std(axis: 0) },
    cumsum: -> { @vector.cumsum }, rolling: -> { @vector.rolling(5000).mean }, softmax: -> { @matrix.softmax },
    cov: -> { @row[true, :new].broadcast_to([SIDE, 2]).cov }, sort: -> { @vector.sort },
    argsort: -> { @vector.argsort }, topk: -> { @vector.topk(COUNT) }, nonzero: -> { @mask.nonzero },
    mask: -> { @vector[@mask] }, take: -> { @vector.take(@positions) }, one_hot: -> { @positions[...4].one_hot(COUNT) },
    searchsorted: -> { @row.searchsorted(@vector) }, concatenate: -> { Belay.concatenate([@vector, @vector]) },
    tile: -> { @row.tile(SIDE) }, pad: -> { @vector.pad(3, mode: :reflect) }, roll: -> { @vector.roll(1) },
    reshape: -> { @matrix.T.reshape(-1) }, overlapping_write: -> { @vector[1..] = @vector[...-1].flip; @vector }, # rubocop:disable Style/Semicolon
    backward: -> { @vector.detach.attach_grad.tap { |leaf| Belay.record { (leaf * leaf).sum }.backward }.grad },
    optimizer: -> { Belay::Optimizer::Adam.new([@vector]).state.values },
    from_ruby: -> { Belay.array(@floats) }, from_binary: -> { Belay.from_binary(@bytes, COUNT) },
    unmarshal: -> { Marshal.load(@dumped) }, # rubocop:disable Security/MarshalLoad
    **%w[npy npz safetensors params].to_h { |format| [:"load_#{format}", -> { Belay.load("vector.#{format}") }] }
  }.freeze

  ON_THE_CPU = {
    inv: -> { Belay::Linalg.inv(@batch) }, qr: -> { Belay::Linalg.qr(@tall) },
    svd: -> { Belay::Linalg.svd(@tall, full_matrices: false) }, eigh: -> { Belay::Linalg.eigh(@batch) },
    lstsq: -> { Belay::Linalg.lstsq(@tall, @tall) }, cholesky: -> { Belay::Linalg.cholesky(@batch) },
    memory_view: -> { Belay.from_memory_view(@vector) }, save_strided: -> { Belay.save("saved.npy", @matrix.T) },
    arrow: -> { Belay.from_arrow(@matrix.T) },
    quantiles: -> { @row.quantile(@vector) }, repeats: -> { @vector.repeat(@positions) }
  }.freeze

  # What these allocate is not array memory, so only the system can refuse it.
  OUTSIDE_ARRAYS = {
    to_a: -> { @vector.to_a }, to_binary: -> { @vector.to_binary }, marshal: -> { Marshal.dump(@vector) },
    bignums: -> { Belay.array(@bignums, dtype: :float32) }, split: -> { @vector.split(COUNT / 8) },
    split_at: -> { @vector.split(@cuts) }, stack: -> { Belay.stack(@scalars) }, rows: -> { Belay.array(@scalars) },
    stack_numbers: -> { Belay.stack(@cuts) }, save_many: -> { Belay.save("more.npz", @named) },
    **%w[params npz safetensors].to_h { |format| [:"load_many_#{format}", -> { Belay.load("many.#{format}") }] },
    interleaved: -> { Belay::Optimizer::SGD.new(Array.new(2) { @vector[(_1..).step(2)] }, learning_rate: 1) },
    load_io: -> { File.open("vector.npz") { Belay.load(_1) } }, load_strings: -> { Belay.load("strings.npy") },
    mmap: -> { Belay.load("vector.npy", mmap: true) }
  }.freeze

  # Inputs are made on the CPU and copied, which takes no kernel.
  def initialize(device)
    vector = Belay.full(COUNT, 0.5)
    @bytes = vector.to_binary
    @dumped = Marshal.dump(vector.to(device))
    %w[npy npz safetensors params].each { Belay.save("vector.#{_1}", vector) }
    @vector, @matrix, @row, @mask, @positions =
      [vector, Belay.ones(SIDE, SIDE), Belay.ones(SIDE), vector.gt(0), Belay.ones(COUNT, dtype: :int32)]
      .map { _1.to(device).wait }
    @floats = [0.5] * COUNT
    prepare_for_cpu if device == :cpu
  end

  # Returns once all the work has been done.
  def run(call)
    result = instance_exec(&call)
    (result.is_a?(Array) ? result.first(3) : [result]).each { _1.wait if _1.is_a?(Belay::NDArray) }
    Belay.wait_all
  end

  private

  def prepare_for_cpu
    @batch = Belay.eye(32, dtype: :float64).broadcast_to([1024, 32, 32])
    @tall = Belay.eye(COUNT / 8, 4, dtype: :float64).wait
    header = "{'descr': '|S1', 'fortran_order': False, 'shape': (#{MANY},)}"
    File.binwrite("strings.npy", ["\x93NUMPY\1\0", header.size, header, "a" * MANY].pack("a*va*a*"))
    @bignums = [2**70] * (COUNT / 2)
    @cuts = [1] * MANY
    @scalars = [Belay.array(1.0)] * MANY
    @named = Array.new(MANY / 5) { [_1.to_s, @scalars.first] }.to_h
    %w[params npz safetensors].each { Belay.save("many.#{_1}", @named) }
  end
end
