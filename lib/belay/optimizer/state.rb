# frozen_string_literal: true

module Belay
  module Optimizer
    # The keys of a saved state. They carry the format's version, so that checking it never waits for a device.
    module State
      FAMILY = "optimizer."
      PREFIX = "#{FAMILY}v1.".freeze

      class << self
        def snapshot(arrays) = arrays.to_h { |key, array| ["#{PREFIX}#{key}", array.dup] }

        # The arrays of a snapshot, if they have just the keys, shapes and dtypes of +expected+, and all of
        # +optional+ or none. Keys outside the family are left alone, so one file can hold a model too.
        def read(hash, expected, optional)
          found = entries_in(hash)
          expected = expected.merge(optional) if found.keys.intersect?(optional.keys)
          check_keys(expected.keys - found.keys, "lacks")
          check_keys(found.keys - expected.keys, "has an unexpected")
          found.each { |key, array| check_array("#{PREFIX}#{key}", array, expected.fetch(key)) }
        end

        private

        def entries_in(hash)
          raise WrongType.error("an optimizer's state", "a Hash", hash) unless hash in Hash

          found = hash.transform_keys(&:to_s).select { |key, _| key.start_with?(FAMILY) }
          other = found.keys.find { |key| !key.start_with?(PREFIX) }
          raise FormatError, "#{other} is not in the format that this version of Belay reads, #{PREFIX}*" if other

          found.transform_keys { |key| key.delete_prefix(PREFIX) }
        end

        def check_keys(keys, problem)
          return if keys.empty?

          raise ArgumentError, "the state #{problem} #{PREFIX}#{keys.first}#{" and #{keys.size - 1} more" if keys[1]}" \
                               "; it must come from the same kind of optimizer, with the same parameters"
        end

        def check_array(key, array, model)
          raise WrongType.error(key, "a Belay::NDArray", array) unless array in NDArray
          raise ShapeError, "#{key} must have shape #{model.shape}, not #{array.shape}" if array.shape != model.shape
          raise DTypeError, "#{key} must be of #{model.dtype}, not #{array.dtype}" unless fits?(array, model)

          # Raises a failure that is already known.
          array.wait if array.ready?
        end

        # A run that was saved in float32 can go on in float64, which loses nothing.
        def fits?(array, model) = array.dtype == model.dtype || (array.dtype == :float32 && model.dtype == :float64)
      end
    end
  end
end
