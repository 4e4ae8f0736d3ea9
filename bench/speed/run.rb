# frozen_string_literal: true

module Speed
  # Plays the cases in interleaved rounds, and records them.
  class Run
    ROUNDS = 7
    FULL_RECORD = File.join(SCRATCH, "full.json")
    LAST_RECORD = File.join(SCRATCH, "last.json")
    # A peer this many times slower than another after two rounds cannot be the best, and plays no more.
    HOPELESS = 3

    def initialize(only: nil, peers: nil, rounds: nil)
      @only = Regexp.new(only.to_s, Regexp::IGNORECASE)
      @rounds = Integer(rounds || ROUNDS)
      @full = !only && !peers && @rounds >= ROUNDS
      raise ArgumentError, "ROUNDS must be at least 1" if @rounds < 1

      @workers = libraries(peers).to_h { |library| [library, Worker.new(library)] }
    end

    # Yields each Row as it is measured, and returns the record.
    def call
      FileUtils.mkdir_p(SCRATCH)
      chosen = selection
      record = { rounds: @rounds, versions: load_libraries, machine: Machine.describe(measure: @full) }
      record[:rows] = chosen.map { |group, work| measure(group, work).tap { |row| yield Row.new(row) } }
      [LAST_RECORD, *(FULL_RECORD if @full)].each { |path| File.write(path, JSON.generate(record, allow_nan: true)) }
      record
    ensure
      @workers.each_value(&:close)
    end

    private

    def libraries(peers)
      named = peers ? [:belay, *peers.split(",").map(&:to_sym)] : LIBRARIES.keys
      raise ArgumentError, "PEERS takes #{LIBRARIES.keys.drop(1).join(",")}" if (named - LIBRARIES.keys).any?

      LIBRARIES.keys & named
    end

    def selection
      groups = { "programs" => ProgramCases.all, "compiled" => [*ProgramCases.compiled, TrainingCases.compiled],
                 "analysis" => Cases::ANALYSIS, "targeted" => Cases::TARGETED, "general" => Cases::GENERAL,
                 "scaling" => Cases::SCALING, "processes" => Processes::CASES }
      all = groups.flat_map { |group, cases| [group].product(cases) }
      chosen = all.select { |group, work| @only.match?(group) || @only.match?(work.name.delete("`")) }
      chosen.empty? ? raise(ArgumentError, "no case matches #{@only.source}") : chosen
    end

    def load_libraries
      @workers.to_a.filter_map do |library, worker|
        [library, worker.call(:version)]
      rescue Failure => e
        raise Failure, "#{LIBRARIES[library]} did not load: #{e.message}" unless %i[numo mxnet].include?(library)

        warn "Leaving out #{LIBRARIES[library]}: #{e.message}"
        @workers.delete(library).close
        nil
      end.to_h
    end

    def measure(group, work)
      case work
      when Processes::Work
        { group:, name: work.name, target: work.target, entries: Processes.play(work, @rounds) }
      when Scaling
        sides = %i[large small].to_h { |side| [side, Contender.new(side, @workers[:belay], work[side])] }
        { group:, name: work.name, target: work.limit, entries: play(sides, summarize: false) }
      else
        field = @workers.slice(*@workers.keys & work.code.keys)
                        .to_h { |library, worker| [library, Contender.new(library, worker, work)] }
        { group:, **work.to_h.slice(:name, :target, :bytes, :flops), exact: exact_summary(work),
          entries: Npy.with_file(work.npy) { play(field, summarize: true) } }
      end
    end

    def exact_summary(work)
      return unless work.exact && @workers.key?(:numpy)

      judge = Contender.new(:exact, @workers[:numpy], Case.new(**work.to_h, code: { numpy: work.exact }))
      judge.prepare(summarize: true)
      judge.to_h[:summary]
    end

    def play(field, summarize:)
      playing = field.values
      playing.each { |contender| contender.prepare(summarize:) }
      @rounds.times do |round|
        playing -= hopeless(playing.drop(1)) if round == 2
        playing.rotate(round).each(&:play_round)
      end
      field.each_value(&:release).transform_values(&:to_h)
    end

    def hopeless(peers)
      fastest = peers.flat_map(&:rounds).min
      peers.select { |peer| peer.rounds.all? { |seconds| seconds > HOPELESS * fastest } }
    end
  end
end
