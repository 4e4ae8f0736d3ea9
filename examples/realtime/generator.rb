# frozen_string_literal: true

module Realtime
  # Made-up sensors that follow one wave more or less closely, with noise and a rare spike.
  # Every pass gives the same bytes.
  class Generator
    CHANNELS = Array.new(12) { |number| format("sensor-%02d", number) }.freeze
    START = 1_700_000_000
    SPIKE_EVERY = 25_013
    LINES_PER_CHUNK = 120

    def initialize(readings)
      @readings = readings
    end

    def each_chunk
      random = Random.new(1)
      @readings.times.each_slice(LINES_PER_CHUNK) { |numbers| yield numbers.map { |n| line(n, random) }.join }
    end

    def damage = nil
    def to_s = "the generator"

    private

    def line(number, random)
      tick, channel = number.divmod(CHANNELS.size)
      value = 100 + (Math.sin(tick / 50.0) * (channel - 4)) + random.rand(-3.0..3.0)
      value += 150 if ((number + 1) % SPIKE_EVERY).zero?
      "#{START + tick},#{CHANNELS[channel]},#{value.round(3)}\n"
    end
  end
end
