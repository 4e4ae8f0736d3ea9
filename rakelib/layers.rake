# frozen_string_literal: true

namespace :lint do
  source = "ext/belay-tensor/src"
  code_of = ->(name) { Dir["#{source}/#{name}{.rs,/**/*.rs}"].to_h { [_1, File.read(_1).gsub(%r{//.*}, "")] } }
  # The first part of each path after `crate::`.
  imports_in = lambda do |code|
    paths = code.scan(/\bcrate::(\w+|(\{(?:[^{}]|\g<2>)*\}))/).map(&:first)
    paths.flat_map { _1.delete_prefix("{").gsub(/::(\{[^{}]*\}|\w+)/, "").scan(/\w+/) }
  end
  # A module can also add methods to another's type. Those that can queue work take the call.
  methods_in = ->(code) { code.scan(/\bfn (\w+)[^(]*\(\s*&?(?:mut )?self[^,)]*,\s*\w+: &(?:'\w+ )?Call/).flatten }
  calls_in = ->(code) { code.scan(/\.(\w+)\(\s*call\b/).flatten }

  desc "Check that each module of belay-tensor uses only those declared before it, so that there is no cycle"
  task :layers do
    root = File.read("#{source}/lib.rs")
    modules = root.scan(/^(?:pub )?mod (\w+);/).flatten
    homes = modules.to_h { [_1, _1] }
    root.scan(/^pub use (\w+)::(.*?);/m) { |home, names| names.scan(/\w+/) { homes[_1] ||= home } }
    modules.each { |name| code_of[name].each_value { |code| methods_in[code].each { homes[".#{_1}"] ||= name } } }
    faults = modules.each_with_index.flat_map do |name, layer|
      code_of[name].flat_map do |path, code|
        used = (imports_in[code] + calls_in[code].map { ".#{_1}" }).uniq
        used.select { modules.index(homes[_1])&.>(layer) }.map { "#{path} uses #{_1}, from the later #{homes[_1]}" }
      end
    end
    abort faults.join("\n") if faults.any?
  end
end
