# frozen_string_literal: true

require "belay"
require_relative "late_shortages"

module Soak
  # A vector whose every element all actors raise, with no lock. Calls are whole, so any snapshot has equal elements;
  # and none is lost, so in the end they equal the sum of the deposits, unless one has raised for lack of memory.
  class Ledger
    SIZE = 50_000

    def initialize
      @balances = Belay.zeros(SIZE, dtype: :int64)
      @deposits = Queue.new
    end

    def deposit(random)
      amount = random.rand(1..1000)
      view = random.rand(2) == 0 ? @balances : @balances.flip
      view.add!(amount)
      @deposits << amount
      spread = (@balances - @balances[0..0]).abs.max.item
      raise "a snapshot of the ledger shows part of a deposit: its elements differ by #{spread}" unless spread == 0
    end

    # For when no actor runs.
    def close
      expected = Array.new(@deposits.size) { @deposits.pop }.sum
      found = [@balances.min.item, @balances.max.item]
      allowed = LateShortages.deposits > 0 ? 0..expected : expected..expected
      return if found.uniq.one? && allowed.cover?(found.first)

      raise "the ledger holds #{found.uniq.join(" to ")} after deposits of #{expected}"
    ensure
      LateShortages.deposits = 0
      @balances.fill!(0)
    end
  end
end
