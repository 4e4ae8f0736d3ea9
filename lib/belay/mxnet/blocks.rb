# frozen_string_literal: true

module MXNet
  # Has the methods that make or read arrays refuse a block, which Ruby would drop without a word.
  module Blocks
    def self.refuse(name) = raise(ArgumentError, "#{name} takes no block")

    def self.refuse_in(owner, names = owner.public_instance_methods(false))
      names.each do |name|
        original = owner.instance_method(name)
        owner.remove_method(name)
        owner.define_method(name) do |*arguments, &block|
          block ? Blocks.refuse(name) : original.bind_call(self, *arguments)
        end
        owner.__send__(:ruby2_keywords, name)
      end
    end

    NDArray.module_eval("[Functions, Creation, Files]", __FILE__, __LINE__).each { |functions| refuse_in(functions) }
    refuse_in(NDArray::Random.singleton_class)
    refuse_in(NDArray, %i[to_a])
  end
  private_constant :Blocks
end
