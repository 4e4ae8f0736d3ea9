# frozen_string_literal: true

require "belay"

Dir[File.join(__dir__, "support/**/*.rb")].each { |file| require file }
Signatures.check_calls if ENV["BELAY_CHECK_SIGNATURES"]

# Keeps one example's settings, queued work and failures from reaching the next.
module EngineIsolation
  SETTINGS = %i[
    threads max_pending_ops memory_limit on_backlog engine huge_pages cuda_memory_limit cuda_cache default_float
  ].freeze
  DRAIN_SECONDS = 120

  def self.settings
    values = nil
    Belay.configure { |config| values = SETTINGS.to_h { |name| [name, config.public_send(name)] } }
    values
  end

  def self.restore(saved)
    changed = saved.to_a - settings.to_a
    Belay.configure { |config| changed.each { |name, value| config.public_send(:"#{name}=", value) } }
  end

  # For the block, and for the programs that it starts.
  def self.with_default_float(dtype)
    saved = settings.slice(:default_float)
    outer = ENV.fetch("BELAY_DEFAULT_FLOAT", nil)
    ENV["BELAY_DEFAULT_FLOAT"] = dtype.name
    Belay.configure { |config| config.default_float = dtype }
    yield
  ensure
    ENV["BELAY_DEFAULT_FLOAT"] = outer
    restore(saved)
  end

  def self.drain = Load.drain(timeout: DRAIN_SECONDS)
end

RSpec.configure do |config|
  config.disable_monkey_patching!
  config.filter_run_excluding :install, :large, :namespaces, :native_gem
  # `rake test:portable` runs the fallback on Linux.
  is_portable = ENV.key?("BELAY_SPEC_PORTABLE") || !RUBY_PLATFORM.include?("linux")
  config.filter_run_excluding is_portable ? :linux : :portable
  config.define_derived_metadata(file_path: %r{spec/cuda/}) { |metadata| metadata[:gpu] = true }
  config.filter_run_excluding :gpu if Belay.cuda_count < 1
  config.filter_run_excluding :two_gpus if Belay.cuda_count < 2
  config.filter_run_excluding :simulated unless SpecDevice::SIMULATED
  # BELAY_SPEC_SAMPLE=4 keeps every fourth example of each file, from the one that BELAY_SPEC_OFFSET says.
  if (period = ENV["BELAY_SPEC_SAMPLE"]&.then { Integer(_1) })
    counts = Hash.new(Integer(ENV.fetch("BELAY_SPEC_OFFSET", 0)) - 1)
    config.define_derived_metadata(:execution_result) do |metadata|
      metadata[:left_out] = true unless ((counts[metadata[:rerun_file_path]] += 1) % period).zero?
    end
    config.filter_run_excluding :left_out
  end
  config.order = :random
  Kernel.srand(config.seed)

  config.around do |example|
    settings = EngineIsolation.settings
    Belay.with_device(example.metadata.fetch(:device, SpecDevice::NAME)) { example.run }
  ensure
    EngineIsolation.drain
    EngineIsolation.restore(settings)
  end

  # `default_float: :float32` marks examples whose byte counts, loads or kernels are those of float32.
  config.around(:each, :default_float) do |example|
    EngineIsolation.with_default_float(example.metadata[:default_float]) { example.run }
  end
end
