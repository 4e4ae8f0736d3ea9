# frozen_string_literal: true

require_relative "page"

module Docs
  # A Ruby block of the manual, as a program that writes down what its claims came to.
  # A claim is a line that ends in `# => value` or in `# raises Class`, the latter with or without `: message`.
  class Sample
    CLAIM = /\A(?<code>.*\S)\s+# (?<kind>=>|raises) (?<text>.+)$/
    RECORDER = File.join(__dir__, "claims.rb")

    include Subprocess

    # spec/reference/ runs the examples of the generated page, all in one process.
    def self.all
      pages = Page.all.reject { |page| page.name == "docs/reference.md" }
      pages.flat_map { |page| page.ruby_blocks.map { |line, code| new("#{page.name}:#{line}", code) } }
    end

    attr_reader :name

    def initialize(name, code)
      @name = name
      @code = code
    end

    def gpu? = @code.match?(/[:"]cuda\b/)

    # Its lines keep their numbers, which error messages show.
    def program
      @code.lines.each.with_index(1).map do |line, number|
        next line unless (claim = CLAIM.match(line))
        next "Claims.value(#{number}, (#{claim[:code]}))\n" if claim[:kind] == "=>"

        "Claims.error(#{number}, message: #{claim[:text].include?(": ")}) { #{claim[:code]} }\n"
      end.join
    end

    # The line and the text of each claim. Values are inspected here, since Rubies differ in how they show them.
    def claims
      @code.lines.each.with_index(1).filter_map do |line, number|
        next unless (claim = CLAIM.match(line))

        [number, claim[:kind] == "=>" ? eval(claim[:text]).inspect : claim[:text]] # rubocop:disable Security/Eval
      end
    end

    # Runs it in an empty folder. Returns the Subprocess::Result, and what the claims came to.
    def run
      Dir.mktmpdir("belay") do |dir|
        File.write("#{dir}/app.rb", program)
        File.write(log = "#{dir}/claims.log", "")
        result = run_command(*RUBY, "-r#{RECORDER}", "app.rb", chdir: dir, env: { "CLAIMS" => log }, timeout: 240)
        outcomes = File.read(log, encoding: "UTF-8").scan(/^(\d+) (.*)$/).map { |number, text| [number.to_i, text] }
        [result, outcomes.uniq.sort]
      end
    end
  end
end

RSpec::Matchers.define :run_as_shown do
  match do |sample|
    @result, @outcomes = sample.run
    @result.status.success? && @result.stderr.empty? && @outcomes == sample.claims
  end

  failure_message do |sample|
    "claimed #{sample.claims - @outcomes}\nbut got #{@outcomes - sample.claims}\n#{@result.status}\n#{@result.stderr}"
  end
end
