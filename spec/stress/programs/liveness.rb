# frozen_string_literal: true

# Drops many objects that queued work depends on, and counts how many of them a collection spares.
class Liveness
  # Each queues work behind the latch, and gives an object that only the queue refers to.
  module Subjects
    module_function

    def input(latched) = Belay.ones([2, 2]).tap { |matrix| Load.column_sums(matrix, latched) }

    def output(latched) = Load.column_sums(Belay.ones([2, 2]), latched)

    def out_argument(latched) = Belay.zeros([2, 2]).tap { |matrix| Load.fill(matrix, 1, latched) }

    # The reader holds another handle, so nothing but the logged write pins this one.
    def write_receiver(latched)
      matrix = Belay.zeros([2, 2])
      Load.column_sums(matrix, latched)
      matrix[0, true].tap { |row| row[1] = 5 }
    end

    def callback_receiver(latched) = latched[true, true].tap { |view| view.on_ready(&IGNORE) }

    def callback_block(latched) = Object.new.tap { |captured| latched.on_ready { captured.itself } }

    IGNORE = proc {}
  end

  def initialize(subject, count)
    @subject = subject
    @count = count
  end

  # The survivors while the work is queued, and after it has run.
  def survivors(collection)
    queued = Latch.hold do |latched|
      @latched = latched
      @tracked = ObjectSpace::WeakMap.new
      send(collection)
      count_tracked
    end
    Belay.wait_all
    2.times { GC.start }
    [queued, count_tracked]
  end

  private

  # Both on a thread that then ends, so that no stale stack slot keeps a subject, or the list of them all, alive.
  def count_tracked = Thread.new { @tracked.keys.size }.value

  def drop_subjects
    Thread.new do
      @count.times do |number|
        @tracked[Subjects.public_send(@subject, @latched)] = number
        yield if block_given?
      end
    end.join
  end

  def full
    drop_subjects
    2.times { GC.start }
  end

  # An old table that is told of no new reference is not marked again by a minor collection.
  def minor
    Subjects.public_send(@subject, @latched)
    4.times { GC.start }
    GC.disable
    drop_subjects
    GC.enable
    2.times { GC.start(full_mark: false) }
  end

  # Pins appear between the steps of the marking, some after the table has been visited.
  def incremental
    GC.start
    drop_subjects do
      GC.start(immediate_mark: false, immediate_sweep: false) if GC.latest_gc_info(:state) == :none
      churn
    end
    churn until GC.latest_gc_info(:state) == :none
  end

  def compacting
    drop_subjects
    GC.compact
  end

  def churn = 500.times { Object.new }
end
