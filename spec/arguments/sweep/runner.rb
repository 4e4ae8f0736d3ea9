# frozen_string_literal: true

module Sweep
  # Sweeps one method after another, and prints each call that ends badly.
  class Runner
    # These have no call that works. The first would start MPI; it takes no argument.
    EXEMPT = %w[Belay::Group.mpi MXNet::LRScheduler::Base#call MXNet::Optimizer::Base#update].freeze
    # Each call of these forks, or waits for the disk or for other threads, so they get fewer.
    SLOW = /launch|save|Profile#|Entry#|profile/
    # These ask for a block to be called without end, and get that.
    ENDLESS = /:stream, .*(\.\.|zeros\(2\*\*|:grows\])|zeros\(2\*\*.*:(each|deconstruct|(include|all|any|none|one)\?)\W/

    def initialize(seed, count, &progress)
      @seed = seed
      @count = count
      @progress = progress
      @valid = ValidCalls.by_name(seed)
      @counts = Hash.new(0)
    end

    attr_reader :counts

    def sweep(method)
      label = PublicMethods.label(method)
      return if EXEMPT.include?(label)

      calls = @valid.fetch(method.last, []).lazy.select { of?(method, _1) && attempt(_1).nil? }.first(12)
      return puts("#{label} has no call that works; add one to valid_calls.txt") if calls.empty?

      variations_of(label, calls).each { @counts[attempt(_1) ? :refused : :answered] += 1 }
      @counts[:methods] += 1
      check_engine(label)
    end

    private

    def of?(method, call) = PublicMethods.key(Scope[call.receiver], call.name) == method

    def variations_of(label, calls)
      variations = Variations.new(calls, keywords_of(calls.first), Random.new(Zlib.crc32("#{label} #{@seed}")))
      drawn = Array.new(count_for(label, calls)) { variations.draw }
      drawn += Array.new(drawn.size / 2) { variations.scramble }
      drawn.uniq.reject { ENDLESS.match?(_1.to_s) }
    end

    def count_for(label, calls)
      is_simple = calls.all? { _1.arguments.empty? && _1.keywords.empty? && !_1.receiver.include?("array(") }
      (is_simple || SLOW.match?(label) ? @count / 3.0 : @count).ceil
    end

    # Ruby knows those of a method that is written in Ruby. The others list theirs when they are given a wrong one.
    def keywords_of(call)
      receiver = Scope[call.receiver]
      method = call.name == :new ? receiver.instance_method(:initialize) : receiver.method(call.name)
      listed = attempt(call.with_keyword(:other, "1"))&.message.to_s[/(?:valid keywords are|it takes) (.*)/, 1]
      declared = method.parameters.filter_map { |kind, name| name if kind in :key | :keyreq }
      declared | listed.to_s.scan(/\w+/).map(&:to_sym) | call.keywords.keys
    end

    # Gives the exception, if there is one.
    def attempt(call)
      @progress.call(call.to_s)
      call.run
      nil
    rescue StandardError, SystemStackError => e
      report(call, e) if Verdict.internal?(e) || Verdict.unclear?(call, e)
      e
    ensure
      settle(call)
    end

    def report(call, error) = puts("#{call}\n  #{error.class}: #{error.message.b[0, 200].inspect}")

    # Whatever was queued runs now, so that a fault in it is blamed on this call.
    def settle(call)
      MXNet::Autograd.set_recording(false)
      MXNet::Autograd.set_training(false)
      Belay.wait_all
    rescue StandardError => e
      report(call, e) if Verdict.internal?(e)
      retry
    end

    def check_engine(label)
      @progress.call("the check after #{label}")
      puts "the engine is wrong after #{label}" unless (Belay.ones(40_000) * 2).sum.item == 80_000
    end
  end
end
