# frozen_string_literal: true

module Belay
  # Makes methods that are written in Ruby refuse a block, which Ruby would drop without a word.
  module Blockless
    def self.refuse(name) = raise(ArgumentError, "#{name == :initialize ? :new : name} takes no block")

    def self.guard(owner, *names)
      names.each do |name|
        original = owner.instance_method(name)
        owner.alias_method(name, name) # Keeps `ruby -w` quiet about the redefinition.
        owner.define_method(name) do |*arguments, &block|
          block ? Blockless.refuse(name) : original.bind_call(self, *arguments)
        end
        owner.__send__(:ruby2_keywords, name)
      end
    end
  end
end
