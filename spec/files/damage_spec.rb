# frozen_string_literal: true

require_relative "files_helper"

RSpec.describe "loading what is not a sound array file" do
  include FilesHelper

  # The block gives the file's bytes.
  def self.explains(cause, &block)
    example_at(block) do |spec|
      file = spec.file_of(spec.instance_exec(&block))
      message = /cannot load #{file}: .*#{cause}/
      [false, true].each do |mmap|
        spec.expect { Belay.load(file, mmap:) }.to spec.raise_error(Belay::FormatError, message)
      end
    end
  end

  let(:pair) { npy("'|u1'", "(2,)", "\1\2") }
  let(:byte) { tensor("U8", [1], [0, 1]) }

  explains(/it is empty/) { "" }
  explains(/Git LFS pointer/) { "version https://git-lfs.github.com/spec/v1\noid sha256:#{"4d" * 32}\nsize 12345\n" }
  explains(/an HTML or XML page/) { "\n<!DOCTYPE html><title>404</title>" }
  explains(/it is text/) { "1,2,3\n4,5,6\n" }
  explains(/it is text/) { '{"key": {"a": 1}}' }
  explains(/HDF5/) { "\x89HDF\r\n\x1a\n\0\0\0\0" }
  explains(/gzip/) { Zlib.gzip(pair) }
  explains(/Marshal/) { Marshal.dump(grid) }
  explains(/begins with zeros/) { "\0" * 4096 }
  explains(/PyTorch checkpoint/) { "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19." }
  explains(/PyTorch checkpoint/) { zip(["model/data.pkl", "\x80\x02"], ["model/data/0", "1234"]) }
  explains(/not a safetensors, npy, npz or params file/) { "\1\2\3" * 20 }

  describe "npy" do
    explains(/truncated or damaged: 8000000000000 bytes/) { npy("'<f8'", "(1000000, 1000000)", "12345678") }
    explains(/impossibly large/) { npy("'<f8'", "(#{2**40}, #{2**40}, 0)", "") }
    explains(/not a list of whole numbers/) { npy("'<f8'", "(-1,)", "") }
    explains(/33 axes/) { npy("'|u1'", "(#{"1," * 33})", "1") }
    explains(/1 bytes follow/) { "#{pair}3" }
    explains(/nested more than 16/) { npy_with("(" * 60_000) }
    explains(/header is damaged/) { npy_with("__import__('os').getpid()") }
    explains(/has no "descr"/) { npy_with("{}") }
    explains(/neither True nor False/) { npy("'|u1'", "()", "1", order: "0") }
    explains(/version 4.0/) { "\x93NUMPY\4\0\0\0\0\0" }
    explains(/header claims 4294967295 bytes, and the limit is 1048576/) { "\x93NUMPY\2\0\xff\xff\xff\xff" }
  end

  describe "npy of records, strings or times" do
    def fields(count) = "[#{Array.new(count) { "('#{_1}','b1')" }.join(",")}]"

    def long_npy(descr)
      header = "{'descr': #{descr}, 'fortran_order': False, 'shape': (0,)}"
      ["\x93NUMPY\2\0", header.size, header].pack("a*Va*")
    end

    explains(/8000000000000 bytes are needed/) { npy("[('a', '<f8', (1000000,))]", "(1000000,)", "12345678") }
    explains(/impossibly large/) { npy("[('a', '|u1'), ('', '|V#{(2**64) - 1}')]", "(1,)", "1") }
    explains(/impossibly large/) { npy("'<U#{2**62}'", "(1,)", "") }
    explains(/33 axes/) { npy("[('a', '|u1', (#{"1," * 32}))]", "(1,)", "1") }
    explains(/two fields named "a"/) { npy("[('a', '|u1'), ('a', '|u1')]", "()", "12") }
    explains(/have no fields/) { npy("[]", "(#{2**40},)", "") }
    explains(/more than 65536 fields/) { long_npy(fields(65_537)) }
    explains(/more than 65536 fields/) { zip(*%w[a b].product([long_npy(fields(33_000))])) }
    explains(/name has more than 1024 bytes/) { npy("[('#{"a" * 1025}', '|u1')]", "()", "1") }
    explains(/field "a": field "b": it holds pickled/) { npy("[('a', [('b', '|O')])]", "()", "12345678") }
    explains(/claims #{2**40} strings of no bytes/) { npy("'<U0'", "(#{2**40},)", "") }
    explains(/claims #{2**40} strings of no bytes/) { npy("'|S1'", "(#{2**40}, 0)", "") }
    explains(/U\+D800, which is not a character/) { npy("'<U1'", "()", [0xd800].pack("V")) }
    explains(/unknown elements \("<M8\[fortnight\]"\)/) { npy("'<M8[fortnight]'", "(0,)", "") }
    explains(/times have no unit/) { npy("'<M8'", "()", "12345678") }
    explains(/spans of months or years/) { npy("'<m8[M]'", "()", "12345678") }
    explains(/checksum does not match/) { zip(["a.npy", npy(fields(2), "()", "12"), { crc: 1 }]) }
    answers([2**40, 0]) { quickly { load_bytes(npy("[('a', '<f8', (0,))]", "(#{2**40},)", ""))["a"].shape } }
  end

  describe "safetensors" do
    explains(/claims 100000001 bytes, and the limit is 100000000/) { [100_000_001, "{}"].pack("Q<a*") }
    explains(/claims #{2**62} bytes/) { [2**62, '{"a":1}'].pack("Q<a*") }
    explains(/truncated/) { [99_999_999, "{}"].pack("Q<a*") }
    explains(/nested more than 16/) { safetensors("{\"__metadata__\":#{"[" * 100_000}") }
    explains(/JSON header is damaged/) { safetensors("{\"\xff\":1}") }
    explains(/two arrays named "a"/) { safetensors("{\"a\":#{byte.to_json},\"a\":#{byte.to_json}}", "1") }
    explains(/overlap or leave gaps/) { safetensors({ a: byte, b: byte }, "1") }
    explains(/1 bytes follow/) { safetensors({ a: byte }, "12") }
    explains(/needs #{2**42} bytes, and it has 4/) { safetensors({ a: tensor("F32", [2**40], [0, 4]) }, "1234") }
    explains(/not a range/) { safetensors({ a: tensor("U8", [1], [1, 0]) }, "1") }
    explains(/floats of fewer than 8 bits/) { safetensors({ a: tensor("F4", [2], [0, 1]) }, "1") }
    explains(/needs 2 bytes, and it has 4/) { safetensors({ a: tensor("F8_E4M3", [2], [0, 4]) }, "1234") }
  end

  describe "npz" do
    explains(/no directory at its end/) { zip(["a.npy", pair])[0...-1] }
    explains(/two arrays named "a"/) { zip(["a.npy", pair], ["a.npy", pair]) }
    explains(/checksum does not match/) { zip(["a.npy", pair, { crc: 1 }]) }
    explains(/member "a.npy": it is encrypted/) { zip(["a.npy", pair, { flags: 1 }]) }
    explains(/member "notes.txt": it is not in npy format/) { zip(["notes.txt", "hi"]) }
    explains(/zip bomb/) { zip(["a.npy", pair], ["a.npy", pair, { at: 0 }]) }
    explains(/claims 4000000000 bytes, which its \d+ stored/) { zip(["a.npy", pair, { size: 4_000_000_000 }]) }
    explains(/inflates to more than/) { zip(["a.npy", pair + ("\0" * 1_000_000), { size: pair.size }]) }
  end

  describe "params" do
    def row_sparse(row, of: 2) = [0xF993FAC9, 1, 1, 1, 1, of, 1, 0, 4, 6, 1, 1, 7, row].pack("V3q<Vq<V5q<Vq<")

    gives([0, 7], :int32) { load_bytes(params(row_sparse(1))).first }
    explains(/sparse index 2 is outside an axis of length 2/) { params(row_sparse(2)) }
    explains(/would take #{2**32} bytes as dense/) { params(row_sparse(1, of: 2**30)) }
    explains(/sparse index -1/) { params(row_sparse(-1)) }
    explains(/claims #{2**40} arrays/) { [0x112, 0, 2**40].pack("Q<*") }
    explains(/array 0: it is truncated/) { params([0xF993FAC9, 0, 1, 2**40, 1, 0, 0].pack("V3q<V3")) }
    explains(/dtype code 13/) { params([1, 1, 1, 0, 13, 0].pack("V*")) }
    explains(/1 arrays and 2 names/) { params(row_sparse(1), names: %w[a b]) }
    explains(/two arrays named "a"/) { params(row_sparse(1), row_sparse(1), names: %w[a a]) }
  end

  it "does not wait for a writer to a named pipe" do
    File.mkfifo(path("pipe"))
    expect { quickly { Belay.load(path("pipe")) } }.to raise_error(Belay::FormatError, /not a regular file/)
  end

  it "gives a FormatError for a file cut anywhere, and leaves no descriptor open" do
    descriptors = -> { Dir["/proc/self/fd/*"].count { File.exist?(_1) && File.readlink(_1).start_with?(dir) } }
    FilesHelper::FORMATS.map { File.binread(fixture("belay.#{_1}")) }.each do |bytes|
      (0...bytes.size).step(5) { |size| expect { load_bytes(bytes[0, size]) }.to raise_error(Belay::FormatError) }
    end
    expect(descriptors.call).to eq(0)
  end
end
