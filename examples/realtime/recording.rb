# frozen_string_literal: true

require "tempfile"
require "zlib"
require_relative "input_error"

module Realtime
  # A file of readings, plain or gzip by its content, that can be read more than once.
  class Recording
    CHUNK_BYTES = 4096
    GZIP_MAGIC = "\x1F\x8B".b.freeze
    UTF16_MARKS = ["\xFF\xFE".b, "\xFE\xFF".b].freeze

    # Why the last pass ended early, or nil.
    attr_reader :damage

    def initialize(path)
      @path = path
      @file = File.open(path, "rb")
      @file = spool(@file) unless @file.stat.file?
      @magic = @file.read(2)
      raise InputError, "#{path} is UTF-16; save it as UTF-8" if UTF16_MARKS.include?(@magic)
    rescue SystemCallError => e
      raise InputError, "cannot read #{path}: #{e.class.new.message}"
    end

    def each_chunk(&)
      @file.rewind
      @magic == GZIP_MAGIC ? each_inflated_chunk(&) : each_raw_chunk(&)
    rescue Zlib::Error, SystemCallError => e
      @damage = "#{@path} is truncated or damaged (#{e.message})"
    end

    def to_s = @path

    private

    # A pipe can be read only once, and the replay needs a second pass.
    def spool(pipe)
      copy = Tempfile.create("realtime", binmode: true)
      File.unlink(copy.path)
      IO.copy_stream(pipe, copy)
      copy.tap(&:rewind)
    ensure
      pipe.close
    end

    def each_raw_chunk
      yield @file.read(CHUNK_BYTES) until @file.eof?
    end

    # A gzip file may hold several members, as `cat a.gz b.gz` makes.
    def each_inflated_chunk
      until @file.eof?
        reader = Zlib::GzipReader.new(@file)
        yield reader.readpartial(CHUNK_BYTES) until reader.eof?
        unused = reader.unused
        reader.finish
        @file.seek(-unused.bytesize, :CUR) if unused
      end
    end
  end
end
