# frozen_string_literal: true

require "belay"

# Holds every collective to what one process computes from all the ranks' inputs. It works in either kind of group.
class CollectiveCheck
  VIEWS = {
    contiguous: ->(array) { array },
    transposed: ->(array) { array.T.dup.T },
    reversed: ->(array) { array.ndim.zero? ? array : array.flip.dup.flip },
    offset: ->(array) { Belay.stack([array, array, array], axis: 0)[1, :rest] }
  }.freeze
  # Each gives the array to fill, in which every element must change.
  OUTPUTS = {
    new: ->(*) {},
    private: ->(blank, _) { blank },
    shared: ->(blank, _) { Belay.stack([blank, blank]).share[1, :rest] },
    shared_on_odd_ranks: ->(blank, rank) { blank.share if rank.odd? },
    strided: ->(blank, _) { blank.T.share.T }
  }.freeze
  COMBINERS = { sum: :add, prod: :multiply, min: :minimum, max: :maximum }.freeze

  # With few dtypes, a GPU has few kernels to compile. large_rows is for the cases that pass every buffer's size.
  def initialize(group, device:, dtypes:, large_rows:)
    @group = group
    @ranks = 0...group.size
    @device = device
    @dtypes = dtypes
    @large_rows = large_rows
    @results = []
  end

  # The number of cases, and the names of those that went wrong. None is waited for until all are queued.
  def call
    VIEWS.keys.product(OUTPUTS.keys).each { |view, output| each_collective(3, [2], @dtypes.first, view, output) }
    @dtypes.each { |dtype| each_collective(1, [5], dtype, :contiguous, :new) }
    %i[new shared].each { |output| sizes(output) }
    COMBINERS.each_key { |op| all_reduce([7], @dtypes.first, :contiguous, :new, op) }
    @group.barrier
    [@results.size, @results.reject { |_, got, wanted| same?(got, wanted) }.map(&:first)]
  end

  private

  def same?(got, wanted)
    [got.shape, got.dtype, got.device.to_s] == [wanted.shape, wanted.dtype, @device] &&
      got.to_binary == wanted.to_binary
  end

  def sizes(output)
    how = [@dtypes.first, :contiguous, output]
    [[0, [2]], [2, [0]], [1, []], [@large_rows, [3]]].each { |rows, row| each_collective(rows, row, *how) }
    [[], [1]].each do |shape|
      all_reduce(shape, *how, :sum)
      broadcast(shape, *how)
      check(:all_gather, shape, *how) { |all| Belay.concatenate(all.map { _1.reshape(1) }) }
    end
  end

  def each_collective(rows, row, *how)
    broadcast([rows, *row], *how)
    all_reduce([rows, *row], *how, :sum)
    check(:all_gather, [rows, *row], *how) { |all| Belay.concatenate(all) }
    check(:all_to_all, [rows * @group.size, *row], *how) do |all|
      Belay.concatenate(all.map { _1[@group.rank * rows...(@group.rank + 1) * rows] })
    end
    all_to_allv(rows, row, *how)
  end

  def broadcast(*how)
    root = @results.size % @group.size
    check(:broadcast, *how, root:) { |all| all[root] }
  end

  def all_reduce(*how, op) = check(:all_reduce, *how, op:) { |all| all.reduce(COMBINERS.fetch(op)) }

  # Uneven counts, a third of them zero.
  def all_to_allv(rows, row, *how)
    counts = @ranks.map { |from| @ranks.map { |to| ((from * 2) + to + @results.size) % 3 * rows } }
    me = @group.rank
    shape = ->(rank) { [counts[rank].sum, *row] }
    check(:all_to_allv, shape, *how, send_counts: counts[me], recv_counts: counts.transpose[me]) do |all|
      Belay.concatenate(all.zip(counts).map { |array, sent| array[sent.take(me).sum...sent.take(me + 1).sum] })
    end
  end

  def check(name, shape, *how, **options)
    dtype, view, output = how
    all = @ranks.map { |rank| input(rank, shape.is_a?(Proc) ? shape.call(rank) : shape, dtype) }
    wanted = yield all
    out = OUTPUTS.fetch(output).call(Belay.full(wanted.shape, 99).astype(dtype).to(@device), @group.rank)
    got = @group.public_send(name, VIEWS.fetch(view).call(all[@group.rank].to(@device)), out:, **options)
    raise "#{name} did not return out:" if out && !got.equal?(out)

    @results << ["#{name} #{options} #{wanted.shape} #{dtype} #{view} #{output}", got, wanted]
  end

  def input(rank, shape, dtype)
    values = Belay::Random.new((@results.size * 100) + rank).uniform(shape, low: 0, high: 50, dtype: :float32)
    dtype == :bool ? values.gt(35) : values.astype(dtype)
  end
end

if $PROGRAM_NAME == __FILE__
  group = Belay::Group.mpi
  count, wrong = CollectiveCheck.new(group, device: ARGV.fetch(0, "cpu"), dtypes: %i[float32 int8],
                                            large_rows: Integer(ARGV.fetch(1, 750_001))).call
  $stdout.write("rank #{group.rank} of #{group.size}: #{count - wrong.size} of #{count} match #{wrong}\n")
end
