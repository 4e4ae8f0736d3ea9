# frozen_string_literal: true

module Speed
  # Finds or installs an interpreter that has the Python peers.
  module Python
    VENV = File.join(SCRATCH, "venv")
    PACKAGES = %w[numpy scipy torch jax numexpr pandas pyarrow transformers].freeze

    def self.interpreter = @interpreter ||= ENV.fetch("BENCH_PYTHON") { install }

    def self.install
      python = File.join(VENV, "bin/python")
      stamp = File.join(VENV, "installed")
      return python if File.exist?(stamp) && File.read(stamp).split == PACKAGES

      warn "Installing #{PACKAGES.join(", ")} into #{VENV} (several GB)"
      system("python3", "-m", "venv", VENV, exception: true)
      system(python, *%w[-m pip install --quiet --disable-pip-version-check], *PACKAGES, exception: true)
      File.write(stamp, PACKAGES.join(" "))
      python
    end
  end
end
