# frozen_string_literal: true

module Speed
  # Finds or installs an interpreter that has the Python peers.
  module Python
    VENV = File.join(SCRATCH, "venv")

    def self.interpreter = @interpreter ||= ENV.fetch("BENCH_PYTHON") { install }

    def self.install
      python = File.join(VENV, "bin/python")
      stamp = File.join(VENV, "installed")
      return python if File.exist?(stamp)

      warn "Installing NumPy, PyTorch and numexpr into #{VENV} (several GB)"
      system("python3", "-m", "venv", VENV, exception: true)
      system(python, *%w[-m pip install --quiet --disable-pip-version-check numpy torch numexpr], exception: true)
      FileUtils.touch(stamp)
      python
    end
  end
end
