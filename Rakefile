# frozen_string_literal: true

# The tasks are in rakelib/, one file to a job.
task default: :test
