# frozen_string_literal: true

require_relative "cargo"

BelayBuild::Toolchain.check!

library = BelayBuild::LIBRARY
build = [RbConfig.ruby, "-r", File.join(__dir__, "cargo.rb"), "-e", "BelayBuild::Cargo.build_for_install(ARGV[0])"]

# RubyGems chooses the destination by overriding sitearchdir, in RbConfig or on make's command line.
File.write("Makefile", <<~MAKE)
  sitearchdir = #{RbConfig::CONFIG["sitearchdir"]}

  .PHONY: all install clean

  all: #{library}

  #{library}:
  \t#{build.shelljoin.gsub("$", "$$")} $@

  install: #{library}
  \tmkdir -p "$(DESTDIR)$(sitearchdir)/belay"
  \tinstall -m 755 #{library} "$(DESTDIR)$(sitearchdir)/belay"

  clean:
  \trm -f #{library}
MAKE
