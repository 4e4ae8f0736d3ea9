# frozen_string_literal: true

# Runs programs that use Load in processes of their own.
module Programs
  LOAD = File.expand_path("../support/load.rb", __dir__)

  # The prelude shares the script's first line, so that line numbers in messages are the script's own.
  def run_program(script, **options)
    run_ruby("require #{LOAD.inspect}; $stdout.sync = true; #{script}", **options)
  end

  # The lines printed by a program that must succeed and complain of nothing.
  def output_of(script, **options)
    stdout, stderr, status = *run_program(script, **options)
    expect([stderr, status]).to match(["", be_success]), "#{status.inspect}\n#{stdout}\n#{stderr[0, 4000]}"
    stdout.lines(chomp: true)
  end
end

RSpec.configure { |config| config.include Programs }
