# frozen_string_literal: true

source "https://rubygems.org"

gemspec

gem "async"
gem "bigdecimal"
gem "csv"
gem "eventmachine"
gem "fiddle"
gem "puma"
gem "rake"
gem "rbs"
gem "rspec", "~> 3.12"
gem "rubocop", "~> 1.39.0"
gem "unicode_plot"
