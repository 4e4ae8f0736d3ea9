# frozen_string_literal: true

# Serves the model, and a search of EMBED_FILE if that is set. EMBED_MODEL is a folder to use instead of the download.
# EMBED_TIMEOUT is the most seconds that a request may take.
#
#   EMBED_FILE=notes.txt puma --preload --workers 2 --threads 4 \
#     --bind tcp://127.0.0.1:9292 examples/embed/config.ru

require_relative "../support/load_path"
require_relative "app"
require_relative "hub"

begin
  timeout = Embed::App.timeout
  model = Embed::Model.new(ENV.fetch("EMBED_MODEL") { Embed::Hub.fetch { |url| warn "downloading #{url}" } })
  index = ENV.fetch("EMBED_FILE", nil)&.then { |path| Embed::Index.new(model, Embed::Passages.read(path)) }
rescue InputError => e
  abort "embed: #{e.message}"
end

run Embed::App.new(model, index, timeout:)
