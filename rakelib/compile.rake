# frozen_string_literal: true

require_relative "../ext/belay/cargo"

desc "Build the release extension into lib/belay"
task :compile do
  BelayBuild::Toolchain.check!
  BelayBuild::Cargo.build(File.join("lib/belay", BelayBuild::LIBRARY))
end
