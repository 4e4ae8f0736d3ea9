# frozen_string_literal: true

require_relative "../episode"

module Soak
  # One party to a round, on a thread of its own. It acts at least once, however slow the machine is.
  class Actor
    FAMILIES = %i[small small small small shared shared shared large large ring ring jobs].freeze

    # How many programs it runs at once, each with a patch of the board.
    def self.slots = 1

    def initialize(round, random, slots)
      @round = round
      @random = random
      @slots = slots
    end

    private

    attr_reader :round, :random

    def repeat
      yield
      yield until round.over?
    end

    # For acts that are costly: so many, at random times in the round.
    def spread(count)
      count.times do |done|
        break if done > 0 && round.over?

        sleep random.rand(round.seconds / count)
        yield
      end
    end

    def new_episode(families = FAMILIES, slot: @slots.first, callbacks: true)
      plan = Plan.new(seed: round.seeds.sample(random:), family: families.sample(random:), slot:, callbacks:)
      episode = nil
      sleep 0.005 until round.fed? { episode = Episode.new(round, plan) }
      episode
    end

    def play(ingredient, ...) = new_episode(...).tap(&:play).finish(ingredient)

    # For calls outside a program, which may go undone.
    def unless_refused(&)
      round.fed?(&)
    rescue Belay::BacklogError
      false
    end

    def deposit = unless_refused { round.ledger.deposit(random) } && round.note("deposits in the shared ledger")
  end
end
