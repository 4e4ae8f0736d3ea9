# frozen_string_literal: true

module Belay
  module Patches
    # CSV would write each row of a matrix as one cell, as `to_s` shortens it.
    module Writer
      def <<(row)
        return super unless (row in NDArray) && row.ndim != 1

        raise ShapeError, "a line of CSV needs a vector, not shape #{row.shape}; write matrix.each { csv << _1 }"
      end
    end
  end
end
