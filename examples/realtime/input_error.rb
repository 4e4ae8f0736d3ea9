# frozen_string_literal: true

module Realtime
  # Something wrong with an option, a file or one line. Its message is meant for the user.
  class InputError < StandardError; end
end
