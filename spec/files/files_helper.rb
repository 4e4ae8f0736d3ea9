# frozen_string_literal: true

require "fileutils"
require "json"
require "zlib"
require_relative "../api/api_helper"
require_relative "../runtime/programs"

# A folder for each example, and files made byte by byte.
module FilesHelper
  FIXTURES = File.expand_path("../fixtures/files", __dir__)
  PYTHON = File.join(Subprocess::ROOT, "tmp/python/bin/python")
  FORMATS = %w[safetensors npy npz params].freeze

  def self.included(group)
    group.include(ApiHelper)
    group.let(:dir) { Dir.mktmpdir("belay") }
    group.after do
      EngineIsolation.drain
      FileUtils.remove_entry(dir)
    end
  end

  def path(name) = File.join(dir, name)
  def fixture(name) = File.join(FIXTURES, name)
  def file_of(bytes, name = "file") = path(name).tap { File.binwrite(_1, bytes) }
  def load_bytes(bytes, **options) = Belay.load(file_of(bytes), **options)
  def saved(array, name = "a.npy") = Belay.save(path(name), array)

  # The one array of a file of any format.
  def only(loaded) = loaded.is_a?(Belay::NDArray) ? loaded : loaded.to_a.flatten.last

  # What was loaded, with a dtype and values for each array. NaN is a String, which equals itself.
  def plain(loaded)
    case loaded
    when Belay::NDArray then [loaded.dtype, plain(loaded.ndim.zero? ? loaded.item : loaded.to_a)]
    when Hash then loaded.transform_values { plain(_1) }
    when Array then loaded.map { plain(_1) }
    when Float then loaded.nan? ? "NaN" : loaded
    else loaded
    end
  end

  # An array that fails, for dividing by zero.
  def failing(*shape) = Belay.ones(*shape, dtype: :int64).div(Belay.zeros(*shape, dtype: :int64))

  # Runs a program in the example's folder, and gives the lines that it printed.
  def output_here(script, **options) = output_of("Dir.chdir(#{dir.inspect}); #{script}", **options)

  # Runs Python in the example's folder, and gives what it printed.
  def python(script)
    raise "#{PYTHON} is missing; run bin/setup" unless File.exist?(PYTHON)

    prelude = "import json, numpy as np, safetensors, safetensors.numpy as st\n"
    result = run_command(PYTHON, "-c", prelude + script, chdir: dir, env: { "PYTHONUTF8" => "1" })
    expect(result.status).to be_success, result.stderr
    result.stdout
  end

  def npy(descr, shape, data, order: "False")
    npy_with("{'descr': #{descr}, 'fortran_order': #{order}, 'shape': #{shape}, }", data)
  end

  def npy_with(header, data = "") = ["\x93NUMPY", 1, 0, header.bytesize, header, data].pack("a*CCva*a*")

  def safetensors(header, data = "")
    header = JSON.generate(header) unless header.is_a?(String)
    [header.bytesize, header, data].pack("Q<a*a*")
  end

  def tensor(dtype, shape, range) = { dtype:, shape:, data_offsets: range }

  def params(*records, names: [])
    [0x112, 0, records.size, records.map(&:b).join, names.size].pack("Q<3a*Q<") +
      names.map { [_1.bytesize, _1].pack("Q<a*") }.join
  end

  # Each member is its name, its bytes, and any of the directory's fields to falsify.
  def zip(*members)
    body = "".b
    directory = members.map do |name, bytes, changes|
      stored = Zlib::Deflate.new(9, -Zlib::MAX_WBITS).deflate(bytes, Zlib::FINISH)
      true_fields = { flags: 0, method: 8, crc: Zlib.crc32(bytes), size: bytes.bytesize, at: body.bytesize }
      true_fields.merge(changes || {}) => { flags:, method:, crc:, size:, at: }
      common = [20, flags, method, 0, crc, stored.bytesize, size, name.bytesize, 0].pack("v3V4v2")
      body << ["PK\3\4", common, name, stored].pack("a*" * 4)
      ["PK\1\2", 20, common, "", at, name].pack("a*va*a10Va*")
    end.join
    [body, directory, "PK\5\6", 0, *[members.size] * 2, directory.bytesize, body.bytesize, 0].pack("a*a*a*Vv2V2v")
  end
end
