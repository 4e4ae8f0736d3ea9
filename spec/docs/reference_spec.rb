# frozen_string_literal: true

require_relative "page"

RSpec.describe "the reference", :unchecked do
  before(:context) { Signatures.load_library }

  def public_modules(scope)
    inner = scope.constants(false).map { |name| scope.const_get(name) }.grep(Module)
    [scope, *inner.flat_map { |mod| public_modules(mod) }]
  end

  # With those that it has from the library's private classes and modules, which no page can name.
  def public_methods_of(mod)
    names = [mod, mod.singleton_class].flat_map do |side|
      side.public_instance_methods.select do |name|
        owner = side.instance_method(name).owner
        owner == side || owner.inspect.match?(/\b(Belay|MXNet)\b/)
      end
    end
    names.map(&:to_s) - %w[inspect]
  end

  # A writer goes with its reader.
  def unnamed(mod, names)
    missing = public_methods_of(mod).reject { |name| names.include?(name) || names.include?(name[/\A(\w+)=\z/, 1]) }
    missing.map { |name| "#{mod}: #{name}" }
  end

  describe "docs/api.md, with docs/reference.md" do
    def names(**options) = %w[docs/api.md docs/reference.md].flat_map { |name| Docs::Page.new(name).names(**options) }

    it "names every public class and module" do
      expect(public_modules(Belay).map(&:name) - names).to eq([])
    end

    it "names every method of Belay and of its arrays" do
      expect([Belay, Belay::NDArray].flat_map { |mod| unnamed(mod, names) }).to eq([])
    end

    it "names every other method beside its class" do
      others = public_modules(Belay) - [Belay, Belay::NDArray]
      expect(others.flat_map { |mod| unnamed(mod, names(beside: mod.name)) }).to eq([])
    end
  end

  describe "docs/migrating.md" do
    # It lists families such as `broadcast_` with `add sub`, and leaves out the modules around a class.
    let(:names) do
      page = Docs::Page.new("docs/migrating.md")
      families = page.names.grep(/\A[a-z]+_\z/).flat_map { |prefix| page.names(beside: prefix).map { prefix + _1 } }
      page.names.flat_map { |name| name.split("::") } + families
    end

    it "names every public class and module of the MXNet layer" do
      expect(public_modules(MXNet).map { |mod| mod.name.split("::").last } - names).to eq([])
    end

    it "names every method of theirs" do
      expect(public_modules(MXNet).flat_map { |mod| unnamed(mod, names) }).to eq([])
    end
  end
end
