#!/usr/bin/env ruby
# frozen_string_literal: true

# Filters a live signal under EventMachine, and plots its spectrum in the terminal before and after.
# The signal is a 12 Hz tone under mains hum at 50 Hz, and comes in blocks. The filter's state is carried from each
# block to the next, so the result is that of filtering the whole signal at once. The reactor never waits.

require_relative "support/load_path"
require_relative "support/command_line"
require_relative "support/program"
require "belay/eventmachine"
require "unicode_plot"

# Keeps the last second of a signal, as it came and without its hum.
class LiveFilter
  RATE = 400
  BLOCK = 20

  def initialize
    @sos = Belay::Signal.butter(3, [44, 56], btype: :bandstop, fs: RATE, output: :sos)
    @state = Belay.zeros(@sos.shape.first, 2, dtype: :float64)
    @recent = Belay.zeros(2, RATE, dtype: :float64)
  end

  def add(block)
    filtered, @state = Belay::Signal.sosfilt(@sos, block, zi: @state)
    @recent = Belay.concatenate([@recent[true, BLOCK..], Belay.stack([block, filtered])], axis: 1)
  end

  # Three rows: the frequencies, and the power at each in decibels before and after the filter.
  def spectra
    frequencies, power = Belay::Signal.welch(@recent, fs: RATE, nperseg: RATE / 2, scaling: :spectrum)
    Belay.concatenate([frequencies[:new], power.log10 * 10])
  end

  # What a sensor would give.
  def self.sample(index, random)
    phase = (Belay.arange(BLOCK, dtype: :float64) + (index * BLOCK)) * (2 * Math::PI / RATE)
    (phase * 12).sin + ((phase * 50).sin * 3) + random.normal(BLOCK, std: 0.1)
  end

  def self.plot(spectra)
    frequencies, before, after = spectra.unstack
    axes = { xlabel: "Hz", ylabel: "dB", ylim: [-60, 10], width: 60 }
    plot = UnicodePlot.lineplot(frequencies, before, name: "before", **axes)
    UnicodePlot.lineplot!(plot, frequencies, after, name: "after").render($stdout)
    [12, 50].each do |hertz|
      at = (frequencies - hertz).abs.argmin.item
      puts format("%d Hz: %.0f dB before, %.0f dB after", hertz, before[at], after[at])
    end
  end

  # Plots once a second.
  def run(seconds)
    random = Belay::Random.new(1)
    blocks = 0
    timer = EM.add_periodic_timer(BLOCK.fdiv(RATE)) do
      add(LiveFilter.sample(blocks, random))
      elapsed, rest = ((blocks += 1) * BLOCK).divmod(RATE)
      next unless rest == 0

      shown = spectra.to_deferrable.callback { LiveFilter.plot(_1) }.errback { raise _1 }
      next unless elapsed == seconds

      timer.cancel
      shown.callback { EM.stop }
    end
  end
end

status = Program.new("filter").run do
  seconds = 5
  others = CommandLine.parse(ARGV, "Usage: filter.rb [--seconds N]") do |parser|
    parser.on_whole("seconds", "How long to run (#{seconds})") { seconds = _1 }
  end
  raise InputError, "unexpected argument: #{others.first}" if others.any?

  EM.run { LiveFilter.new.run(seconds) }
  Program::DONE
end
exit status
