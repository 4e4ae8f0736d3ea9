# frozen_string_literal: true

require_relative "../files/files_helper"

RSpec.describe "files and a GPU", device: :cpu, default_float: :float32 do
  include FilesHelper

  let(:on_gpu) { counting(30, 20).to(:cuda) }

  it "saves the values as of the call, beside arrays of the CPU" do
    future = Belay.save_async(path("a.npz"), gpu: on_gpu.T, cpu: grid)
    on_gpu.add!(1)
    expect(Belay.load(future.value)).to eq("gpu" => counting(30, 20).T, "cpu" => grid)
  end

  it "loads onto it, from a mapping and from Fortran order too" do
    [fixture("numpy_fortran_big_endian.npy"), saved(grid)].product([false, true]) do |file, mmap|
      loaded = Belay.load(file, device: :cuda, mmap:)
      expect([loaded, loaded.device.to_s, loaded.frozen?]).to eq([grid, "cuda:0", mmap])
    end
  end

  it "marshals an array back onto it, or onto the CPU of a process that cannot use it" do
    file = file_of(Marshal.dump(on_gpu))
    expect(Marshal.load(File.binread(file))).to eq(on_gpu).and have_attributes(device: on_gpu.device) # rubocop:disable Security/MarshalLoad
    expect(output_here(<<~RUBY)).to eq(["cpu 179700"])
      Belay.ones(1, device: :cuda).wait
      Process.wait(fork { Marshal.load(File.binread("file")).then { puts "\#{_1.device} \#{_1.sum.item}" } })
    RUBY
  end
end
