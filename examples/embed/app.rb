# frozen_string_literal: true

require "json"
require_relative "index"

module Embed
  # A Rack application. It keeps nothing between requests, so it needs no lock.
  #
  #   POST /embed   {"texts": ["...", "..."]}    gives {"embeddings": [[...], [...]]}
  #   POST /search  {"query": "...", "top": 5}   gives {"matches": [{"score": 0.7, "line": 3, "text": "..."}]}
  class App
    MOST_BYTES = 256 * 1024
    MOST_TEXTS = 64
    TIMEOUT = 30

    # The seconds that EMBED_TIMEOUT gives each request.
    def self.timeout
      setting = ENV.fetch("EMBED_TIMEOUT", "")
      seconds = setting.empty? ? TIMEOUT : Float(setting, exception: false)
      return seconds if seconds&.positive? && seconds&.finite?

      raise InputError, "EMBED_TIMEOUT must be a positive number of seconds, not #{setting.inspect}"
    end

    # Without an index there is no /search.
    def initialize(model, index = nil, timeout: TIMEOUT)
      @model = model
      @index = index
      @timeout = timeout
      @routes = { "/embed" => :embed, "/search" => (:search if index) }.compact
    end

    def call(env)
      route = @routes[env["PATH_INFO"]] or return reply(404, { error: "the paths are #{@routes.keys.join(" and ")}" })
      return reply(405, { error: "use POST" }, "allow" => "POST") unless env["REQUEST_METHOD"] == "POST"

      body = env["rack.input"]&.read(MOST_BYTES + 1) || ""
      return reply(413, { error: "the body is over #{MOST_BYTES} bytes" }) if body.bytesize > MOST_BYTES

      answer(route, parse(body))
    rescue InputError => e
      reply(400, { error: e.message })
    rescue Belay::OutOfMemoryError, Belay::BacklogError => e
      reply(503, { error: e.message })
    end

    private

    # Once the time is up the block's next read raises, and that cancels what this request has queued and no other's.
    def answer(route, request)
      reply(200, Belay.cancellable(timeout: @timeout) { send(route, request) }.value)
    rescue Belay::CancelledError
      reply(503, { error: format("the request was stopped at its time limit of %g s", @timeout) })
    end

    def embed(request)
      texts = request["texts"]
      raise InputError, "texts must be a list of strings" unless texts.is_a?(Array)
      raise InputError, "texts has #{texts.size} entries; the most is #{MOST_TEXTS}" if texts.size > MOST_TEXTS

      { embeddings: @model.embed(texts).to_a }
    end

    def search(request)
      query = request["query"]
      top = request.fetch("top", 5)
      raise InputError, "query must be a string" unless query.is_a?(String)
      raise InputError, "top must be a whole number from 1" unless top.is_a?(Integer) && top.positive?

      { matches: @index.search(query, top:).map(&:to_h) }
    end

    def parse(body)
      text = String.new(body, encoding: Encoding::UTF_8)
      raise InputError, "the body is not UTF-8" unless text.valid_encoding?

      request = JSON.parse(text)
      request.is_a?(Hash) ? request : raise(JSON::ParserError)
    rescue JSON::ParserError
      raise InputError, "the body is not a JSON object"
    end

    def reply(status, content, headers = {})
      [status, { "content-type" => "application/json", **headers }, ["#{JSON.generate(content)}\n"]]
    end
  end
end
