# frozen_string_literal: true

require_relative "belay/version"
require_relative "belay/extension"

require_relative "belay/autoload"
require_relative "belay/configuration"
require_relative "belay/device"
require_relative "belay/dispatcher"
require_relative "belay/future"
require_relative "belay/gradients"
require_relative "belay/group"
require_relative "belay/lifecycle"
require_relative "belay/math_functions"
require_relative "belay/ndarray"
require_relative "belay/operations"
require_relative "belay/patches"
require_relative "belay/random"
require_relative "belay/rolling"

# An asynchronous tensor engine. Most of its methods are defined by the extension.
module Belay
  autoload :Closeness, File.expand_path("belay/closeness", __dir__)
  autoload :Compiled, File.expand_path("belay/compiled", __dir__)
  autoload :Destructuring, File.expand_path("belay/destructuring", __dir__)
  autoload :Fibers, File.expand_path("belay/fibers", __dir__)
  autoload :Formatter, File.expand_path("belay/formatter", __dir__)
  autoload :Input, File.expand_path("belay/input", __dir__)
  autoload :Launch, File.expand_path("belay/launch", __dir__)
  autoload :NumoBridge, File.expand_path("belay/numo_bridge", __dir__)
  autoload :Optimizer, File.expand_path("belay/optimizer", __dir__)
  autoload :Profile, File.expand_path("belay/profile", __dir__)
  autoload :Slips, File.expand_path("belay/slips", __dir__)
  autoload :Stream, File.expand_path("belay/stream", __dir__)
  autoload :Tables, File.expand_path("belay/tables", __dir__)
  autoload :Verdict, File.expand_path("belay/verdict", __dir__)
  autoload :YAMLFormat, File.expand_path("belay/yaml_format", __dir__)
  private_constant :Coerced, :Dispatcher, :Fibers, :Formatter, :Launch, :Lifecycle, :Native, :NumoBridge, :Stream
  private_constant :Closeness, :Destructuring, :Input, :Patches, :Tables, :Verdict, :YAMLFormat
  private_constant :Autoload, :MathFunctions, :Rows, :Scalar, :Slips

  # Yields a copy of the settings. They take effect together when the block returns, or not at all if it raises.
  def self.configure
    raise ArgumentError, "a block is required" unless block_given?

    changed = @configuration.dup
    yield changed
    @configuration = changed.dup.tap { |settings| settings.__send__(:apply) }
    nil
  end

  # The result's `call` runs the block once for each kind of arguments, and from then on replays it as one task.
  def self.compile(&block)
    raise ArgumentError, "a block is required" unless block

    Compiled.__send__(:new, block)
  end

  # Traces the work that the block queues, waits for it, and writes the trace to path, if one is given, for Perfetto.
  def self.profile(path = nil, &)
    raise ArgumentError, "a block is required" unless block_given?

    Profile.__send__(:take, path, &)
  end

  # As Belay::NDArray#rolling, for an array or for what Belay.array takes.
  def self.rolling(values, ...) = ((values in NDArray) ? values : array(values)).rolling(...)

  # Makes a device the current fiber's default for new arrays, and returns the block's value.
  def self.with_device(device)
    raise ArgumentError, "a block is required" unless block_given?

    before = Thread.current[:belay_device]
    begin
      Thread.current[:belay_device] = Native.open_device(device)
      yield
    ensure
      Thread.current[:belay_device] = before
    end
  end

  # Yields the rows of an NDArray, an Enumerable or a table file in chunks on a device, each with the number of rows
  # before it. A chunk's upload is queued before the block runs for the one before, so the two overlap.
  # A file takes the options of `read_table`.
  def self.stream(source, rows:, device: nil, dtype: nil, **options, &block)
    stream = Autoload.resolve { Stream }.new(source, rows, device, dtype, options)
    block ? stream.each(&block) : stream.to_enum
  end

  # Writes a Hash of columns in the format of the path's extension, atomically, and returns the path.
  # CSV takes `separator:` and `decimal:`, and the Hash then needs its braces.
  def self.write_table(path, columns = nil, **options)
    raise ArgumentError, "write_table takes no block" if block_given?

    tables = Autoload.resolve { Tables }
    (columns in nil) && options.any? ? tables.write(path, options) : tables.write(path, columns, **options)
  end

  def self.method_missing(name, *arguments) = raise(Autoload.resolve { Slips }.error(self, name, arguments, "Belay"))
  def self.respond_to_missing?(_name, _all) = false
  private_class_method :method_missing, :respond_to_missing?

  @configuration = Configuration.__send__(:new, ENV).tap { |settings| settings.__send__(:apply) }
  Native.skip_frames_under(File.join(__dir__, "belay/"))
  Lifecycle.install
  MathFunctions.install
  Patches.install
end
