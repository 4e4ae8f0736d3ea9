# frozen_string_literal: true

require "belay/mxnet"

# Checks a matcher both ways round.
module MatchersHelper
  def failure(message = //) = raise_error(RSpec::Expectations::ExpectationNotMetError, message)

  def accepts(actual, matcher)
    expect(actual).to matcher
    expect { expect(actual).not_to matcher }.to failure
  end

  def rejects(actual, matcher)
    expect { expect(actual).to matcher }.to failure
    expect(actual).not_to matcher
  end
end
