# frozen_string_literal: true

require "json"
require "rbconfig"

desc "Build the release extension into lib/belay"
task :compile do
  sh({ "RUBY" => RbConfig.ruby }, "cargo", "build", "--release", "--package", "belay")
  target = ENV.fetch("CARGO_TARGET_DIR", "target")
  installed = "lib/belay/belay.#{RbConfig::CONFIG["DLEXT"]}"
  # Writing over a library that a running process has mapped would crash that process.
  cp File.join(target, "release/libbelay.so"), "#{installed}.new"
  mv "#{installed}.new", installed
end
