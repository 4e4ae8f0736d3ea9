# frozen_string_literal: true

RSpec.describe "Regions of one array", default_float: :float32 do
  def matrix = Belay.zeros([64, 4]).wait

  describe "beside a slow write to one column" do
    def beside_slow_write
      Latch.hold do |latched|
        matrix.tap do |array|
          Load.fill(array[true, 1..1], 7, latched)
          yield array
        end
      end
    end

    it "other columns are ready, and can be written, read and computed with" do
      array = beside_slow_write do |busy|
        expect([busy.ready?, busy[true, 1].ready?, busy[true, 0].ready?]).to eq([false, false, true])
        busy[true, 2] = 3
        busy[5, 0] = 4
        expect([busy[5, 0], busy[6, 0], busy[true, 2].sum.item]).to eq([4, 0, 192])
        expect(busy[5, 2..].to_a).to eq([3, 0])
        expect(busy.T[3].wait.to_a).to eq([0] * 64)
      end
      expect(array[5, true].to_a).to eq([4, 7, 3, 0])
    end

    it "a write to that column returns at once, can be read back, and wins" do
      array = beside_slow_write do |busy|
        busy[3, 1] = 9
        expect(busy[3, 1]).to eq(9)
      end
      expect(array[2..4, 1].to_a).to eq([7, 9, 7])
    end

    it "a read of that column waits for it" do
      array = beside_slow_write { |busy| busy[3, 1] = 9 }
      expect(array[4, 1]).to eq(7)
    end
  end

  it "rows are independent of a slow write to other rows" do
    Latch.hold do |latched|
      array = matrix
      Load.fill(array[16...32, true], 7, latched)
      array[32.., true].add!(2)
      expect([array[...16, true].sum.item, array[32.., true].sum.item]).to eq([0, 256])
    end
  end

  it "a write to a column that a slow reader does not touch is done at once" do
    Latch.hold do |latched|
      array = matrix
      Load.column_sums(array[true, 0..1], latched)
      array[true, 2] = 5
      array[0, 3] = 6
      expect(array.wait[0, true].to_a).to eq([0, 0, 5, 6])
    end
  end

  it "the middle of a ring is ready while writes to both its ends are held back" do
    Latch.hold do |latched|
      ring = Belay.ones([500, 200]).wait
      Load.column_sums(ring, latched)
      [498, 499, 0, 1].each { |row| ring[row] = Array.new(200, 2) }
      expect([ring[499].ready?, ring[1].ready?, ring[2..497].ready?]).to eq([false, false, true])
      expect(ring[2..497].to_a.flatten.tally).to eq(1.0 => 496 * 200)
    end
  end

  describe "behind a slow reader" do
    def behind_slow_reader
      Latch.hold do |latched|
        array = matrix
        sums = Load.column_sums(array, latched)
        yield array
        [array, sums]
      end
    end

    it "other reads go ahead" do
      behind_slow_reader { |array| expect([array.to_a.flatten.sum, (array + 1).sum.item]).to eq([0, 256]) }
    end

    it "writes return at once, and the reader does not see them" do
      array, sums = behind_slow_reader do |busy|
        64.times { |row| busy[row, true] = [row, 1, 2, 3] }
        busy[true, 3] = 0.5
      end
      expect([sums.to_a, array.sum(axis: 0).to_a]).to eq([[[0, 0, 0, 0]], [2016, 64, 128, 32]])
    end

    it "scalar reads are answered with the latest write, through any view" do
      behind_slow_reader do |array|
        array[1, 2] = 1.5
        array[1, 2] = 2.5
        array[2, true] = [1, 2, 3, 4]
        array[true, 0] = 9
        expect([array[1, 2], array.T[2, 1], array[2, 3], array[2, 0], array[-1, 0]]).to eq([2.5, 2.5, 4, 9, 9])
      end
    end

    it "scalar reads of elements that no write touches go ahead" do
      behind_slow_reader do |array|
        array[0, 0] = 1
        array[63, 3] = 2
        expect(array[30, 1]).to eq(0)
      end
    end

    it "a scalar read rounds as the array does" do
      behind_slow_reader do |array|
        array[0, 0] = 0.1
        expect(array[0, 0]).to eq([0.1].pack("f").unpack1("f"))
      end
    end

    it "operations between writes see exactly the writes before them" do
      seen = nil
      array, = behind_slow_reader do |busy|
        seen = Array.new(20) do |step|
          busy[0, 0] = step
          busy.sum
        end
        busy.add!(1)
      end
      expect([array[0, 0], seen.map(&:item)]).to eq([20, (0...20).to_a])
    end
  end
end
