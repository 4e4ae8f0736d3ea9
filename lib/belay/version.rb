# frozen_string_literal: true

module Belay
  VERSION = "0.1.0"
end
