# frozen_string_literal: true

require "pathname"
require "stringio"
require "tempfile"
require_relative "files_helper"

RSpec.describe "loading from an IO" do
  include FilesHelper

  def bytes_of(array, name = "a.npy") = File.binread(saved(array, name))
  def reader(&block) = Struct.new(:block) { def read(count) = block.call(count) }.new(block)

  # An IO that gives these bytes, and then zeros for ever.
  def endless(start)
    start = StringIO.new(start)
    reader { |count| start.read(count) || ("\0" * count) }
  end

  FilesHelper::FORMATS.each do |format|
    it "reads .#{format} from a StringIO, a pipe, a File and a gzip stream" do
      bytes = bytes_of(wanted = counting(300, 500), "a.#{format}")
      pipe, writer = IO.pipe
      feeder = Thread.new { writer.write(bytes) && writer.close }
      file = File.open(file_of("junk#{bytes}")).tap { _1.read(4) }
      [StringIO.new(bytes), pipe, file, Zlib::GzipReader.new(StringIO.new(Zlib.gzip(bytes, level: 1)))].each do |io|
        expect(only(Belay.load(io, mmap: true))).to eq(wanted).and be_frozen
        expect(io).to have_attributes(eof?: true, closed?: false)
        io.close
      end
      feeder.join
    end
  end

  it "reads one npy array at a time, without waiting for the end" do
    IO.pipe do |pipe, writer|
      writer.write(bytes_of(grid), bytes_of(grid.sum), "rest")
      expect(quickly { [Belay.load(pipe), Belay.load(pipe), pipe.read(4)] }).to eq([grid, grid.sum, "rest"])
    end
  end

  it "opens the path of a Pathname, of a closed File, and of a Tempfile that has been saved to" do
    Tempfile.open(%w[belay .npy], dir) do |file|
      Belay.save_async(file, grid)
      expect([Belay.load(file), Belay.load(Pathname(file.path)), Belay.load(file.tap(&:close))]).to all(eq(grid))
    end
  end

  %i[save save_async].each do |save|
    it "gives what #{save} has put in place of a Tempfile's contents" do
      [0, 5].each do |position|
        Tempfile.open(%w[belay .npy], dir) do |file|
          file.write(bytes_of(grid))
          file.seek(position)
          Belay.public_send(save, file, grid + Latch.timed(0.02).all(axis: nil))
          expect(Belay.load(file)).to eq(grid + 1)
        end
      end
    end
  end

  it "goes on through a File that is only being read, though a save has replaced it" do
    File.binwrite(path("two.npy"), bytes_of(grid) + bytes_of(grid.sum))
    File.open(path("two.npy")) do |file|
      Belay.save(file.path, grid + 1)
      expect([Belay.load(file), Belay.load(file)]).to eq([grid, grid.sum])
    end
  end

  it "reads a File's metadata without using the File up" do
    File.open(Belay.save(path("a.safetensors"), { grid: }, metadata: { step: "3" })) do |file|
      expect([Belay.metadata(file), Belay.load(file)]).to eq([{ "step" => "3" }, { "grid" => grid }])
    end
  end

  it "maps a File that is at its start", device: :cpu do
    mapped = File.open(saved(grid)) { Belay.load(_1, mmap: true) }
    expect(File.read("/proc/self/maps")).to include(path("a.npy")) if File.exist?("/proc/self/maps")
    expect(mapped).to eq(grid)
  end

  it "can be interrupted while it waits" do
    IO.pipe { |pipe, _| expect { Timeout.timeout(0.01) { Belay.load(pipe) } }.to raise_error(Timeout::Error) }
  end

  it "refuses an endless one at its header, or else at half of memory_limit" do
    Belay.configure { _1.memory_limit = 8 << 20 }
    { "" => /begins with zeros/, [2**31, "{"].pack("Q<a") => /header claims/, "PK\3\4" => /more than 4194304 bytes/,
      npy("'<f8'", "(#{2**40},)", "") => /half of memory_limit/ }.each do |start, cause|
      expect { quickly { Belay.load(endless(start)) } }.to raise_error(Belay::FormatError, cause)
    end
  end

  gives([[0, 1, 2], [3, 4, 5]]) { StringIO.new(bytes_of(grid)).then { |io| Belay.load(reader { |_| io.read(1) }) } }
  refuses(Belay::FormatError, /from an instance of StringIO: it is at its end/) { Belay.load(StringIO.new) }
  refuses(TypeError) { Belay.load(BasicObject.new) }
  refuses(Belay::FormatError, /truncated/) { Belay.load(StringIO.new(bytes_of(grid).chop)) }
  refuses(IOError, /not opened for reading/) { Belay.load(StringIO.new.tap(&:close_read)) }
  refuses(TypeError, /not a String of at most that size/) { Belay.load(reader { |count| "x" * (count + 1) }) }
end
