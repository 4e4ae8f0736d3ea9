# frozen_string_literal: true

require "belay"
require "rspec/expectations"

# Adds `be_close_to` to RSpec. docs/rspec.md describes it.
module Belay
  ::RSpec::Matchers.define :be_close_to do |*expected, **tolerances|
    closeness = Closeness.new(*expected, **tolerances)

    match { |actual| (@objection = closeness.objection(actual)).nil? }
    description { "be close to #{closeness}" }
    failure_message { |actual| "expected #{actual.inspect} to #{description}, but #{@objection}" }
  end
end
