# frozen_string_literal: true

require "tmpdir"
require_relative "../../rakelib/reference/descriptions"

RSpec.describe "the operations' descriptions", :unchecked do
  # Any other row that lacks one has no RBS, which spec/signatures_spec.rb reports.
  it "cover each name that Belay.operations lists, once" do
    expect(Descriptions.all.select(&:invocable?).map { _1.name.to_sym }).to match_array(Belay.operations)
  end

  it "have the parameters that the extension takes by name" do
    Descriptions.all.each do |operation|
      form = operation.forms.last
      receiver = form.singleton ? Object.const_get(form.owner) : Belay.zeros(1)
      names = operation.parameters.drop(1).map { ":#{_1.name}" }
      ending = names.empty? ? "which takes none" : "valid keywords are #{names.join(", ")}"
      expect { receiver.public_send(operation.name, bogus: 1) }.to raise_error(ArgumentError, end_with(ending))
    end
  end

  Descriptions.generated.each do |path, text|
    it "are what #{path} was generated from" do
      is_current = File.read(File.join(Descriptions::ROOT, path), encoding: "UTF-8") == text
      expect(is_current).to be(true), "#{path} is stale; run `rake reference`"
    end
  end

  it "become ri pages, from the files that `gem install` gives RDoc" do
    gemspec = Gem::Specification.load(File.join(Descriptions::ROOT, "belay.gemspec"))
    expect(gemspec.files).to include(*gemspec.extra_rdoc_files)
    Dir.mktmpdir("belay") do |dir|
      # RDoc comes with Ruby, but Bundler may hide it.
      env = ENV.keys.grep(/\A(BUNDLE|RUBYOPT)/).to_h { [_1, nil] }
      tool = ->(*command) { stdout_of(RbConfig.ruby, "-S", *command, env:, chdir: Descriptions::ROOT) }
      tool.call("rdoc", "--ri", "--quiet", "--op", "#{dir}/ri", *gemspec.extra_rdoc_files)
      pages = tool.call(*%W[ri -T --format=markdown --no-standard-docs --doc-dir #{dir}/ri],
                        "Belay::NDArray#sum", "Belay.zeros", "Belay::Linalg.solve")
      expect(pages).to include("array.sum(axis: nil", "The sum of the elements", "Belay.zeros(2, 3)", "solve(a, b")
    end
  end

  describe "in a new file" do
    def parse(*lines, row: 'rows.operation("smooth", "array, width?, axis:, out:", |it| todo!());')
      Descriptions.parse("moving_average.rs" => "fn declare() {\n#{lines.map { "    //| #{_1}\n" }.join}    #{row}\n}")
    end

    let(:example) { "  Belay.ones(1).smooth.to_a # => [1.0]" }

    it "need only the types that are not common" do
      operations = parse("Smooths.", "@param width: Integer = 3", example)
      expect(Descriptions::Rbs.text(operations)).to include(
        "def smooth: (?Integer width, ?width: Integer, ?axis: axes?, ?out: NDArray?) -> NDArray",
        "def self.smooth: (operand array, ?Integer width, ?width: Integer, ?axis: axes?, ?out: NDArray?) -> NDArray"
      )
      expect(Descriptions::Markdown.text(operations))
        .to include("## Moving average", "array.smooth(width = 3, axis: nil, out: nil) -> NDArray")
    end

    it "are refused, by file and line, when a part is missing or wrong" do
      expect { parse("Smooths.", example) }.to raise_error(/moving_average.rs:2: width needs a type/)
      expect { parse("Smooths.", "@param width: Integer") }.to raise_error(/needs an example/)
      expect { parse("@param width: Integer", example) }.to raise_error(/needs a sentence/)
      expect { parse("Smooths.", "@param width: Integer; n: Integer", example) }.to raise_error(/no parameter n/)
      expect { parse("Smooths.", example, row: "") }.to raise_error(/must be followed by a row/)
    end
  end
end
