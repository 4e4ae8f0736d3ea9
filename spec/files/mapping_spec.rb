# frozen_string_literal: true

require_relative "files_helper"

RSpec.describe "mmap: true", device: :cpu do
  include FilesHelper

  let(:original) { Belay.arange(300_000, dtype: :float32).reshape(1000, 300) }
  let(:file) { saved(original) }
  let(:mapped) { Belay.load(file, mmap: true) }

  def mapping_of(file) = File.foreach("/proc/self/maps").find { _1.b.include?(File.realpath(file).b) }&.split&.at(1)

  %w[npy npz safetensors].each do |format|
    it "shares the pages of a .#{format} file, read-only" do
      loaded = only(Belay.load(file = saved(original, "a.#{format}"), mmap: true))
      expect([loaded, loaded.frozen?, mapping_of(file)]).to eq([original, true, "r--s"])
      File.open(file, "r+b") { _1.pwrite([-1].pack("e"), File.binread(file).index([299_999].pack("e"))) }
      expect(loaded[-1, -1]).to eq(-1)
    end
  end

  it "refuses every kind of write, through every view" do
    writes = [->(a) { a[:rest] = 1 }, ->(a) { a[*[0] * a.ndim] = 1 }, ->(a) { a.add!(1) }, ->(a) { a.fill!(0) },
              ->(a) { a[[0]] = 1 }, ->(a) { Belay.exp(a, out: a) }]
    views = [mapped, mapped[0], mapped.T, mapped.reshape(-1), mapped.split(2).last, mapped.to(:cpu), mapped.each.first]
    views.product(writes) { |view, write| expect { write.call(view) }.to raise_error(FrozenError) }
    expect([mapped, Belay.load(file)]).to all(eq(original))
  end

  it "computes, copies and saves like any other array" do
    copy = mapped.dup.tap { _1[0, 0] = 5 }
    expect([((mapped * 2) + 1).sum(axis: 0), copy[0, 0]]).to eq([((original * 2) + 1).sum(axis: 0), 5])
    expect(Belay.load(saved(mapped[1..], "b.npy"))).to eq(original[1..])
  end

  it "has read what a result needs by the time of wait_all, whatever is written to the file later" do
    intermediate = mapped + 1
    (intermediate * 2).start
    Belay.wait_all
    File.open(file, "r+b") { _1.pwrite([7].pack("e"), _1.size - 4) }
    expect(intermediate[-1, -1]).to eq(300_000)
  end

  it "keeps its values when the file is saved over, even from itself, or deleted" do
    Belay.save(file, mapped[0..1])
    expect(Belay.load(file)).to eq(original[0..1])
    File.delete(file)
    expect(mapped).to eq(original)
  end

  it "does not count against memory_limit" do
    file = saved(Belay.ones(4 << 20, dtype: :float32))
    Belay.configure { _1.memory_limit = 8 << 20 }
    expect(Belay.load(file, mmap: true)[-1]).to eq(1)
  end

  it "gives frozen copies of what cannot be mapped" do
    %w[numpy_compressed.npz numpy_fortran_big_endian.npy mxnet_sparse.params].map { fixture(_1) }.each do |file|
      loaded = Belay.load(file, mmap: true)
      expect([loaded, only(loaded).frozen?, mapping_of(file)]).to eq([Belay.load(file), true, nil])
    end
  end

  it "unmaps the file when its arrays are collected" do
    expect(output_here(<<~RUBY).first.to_i).to be < 10
      Belay.save("mapped.npy", Belay.ones(1000))
      200.times { Belay.load("mapped.npy", mmap: true).sum }
      Belay.wait_all
      GC.start
      puts File.foreach("/proc/self/maps").grep(/mapped.npy/).size
    RUBY
  end
end
