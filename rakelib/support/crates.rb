# frozen_string_literal: true

# The crates under ext/ that have tests. Leaving the others to the specs saves building the linear algebra again.
module Crates
  class << self
    # Arguments for `cargo test`. Documentation tests need a second build of each library, so only if there are any.
    def test_selection
      tested = Dir["ext/*"].select { contain?(_1, /#\[test\]/) }
      [*tested.map { "--package=#{File.basename(_1)}" }, *("--tests" if tested.none? { contain?(_1, %r{//[/!] ```$}) })]
    end

    private

    def contain?(crate, pattern) = Dir["#{crate}/**/*.rs"].any? { File.binread(_1).match?(pattern) }
  end
end
