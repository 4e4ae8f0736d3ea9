# frozen_string_literal: true

module Realtime
  # Results go to standard output; complaints and the status go to standard error.
  # On a terminal the status stays on the last line and is redrawn in place.
  class Console
    ERASE_LINE = "\r\e[K"

    def initialize
      @terminal = $stderr.tty?
      @status = ""
    end

    def status_interval = @terminal ? 0.2 : 1.0

    def result(text) = above_status { $stdout.puts(text) }
    def notice(text) = above_status { $stderr.write(text, "\n") }

    def status(text)
      @terminal ? above_status { @status = text } : notice(text)
    end

    def close
      $stderr.write("\n") unless @status.empty?
    end

    private

    def above_status
      $stderr.write(ERASE_LINE) if @terminal
      yield
      $stderr.write(@status) if @terminal
    end
  end
end
