# frozen_string_literal: true

module MXNet
  class NDArray
    # libmxnet's operators, which are also NDArray's class methods.
    module Ops
      Operators::NAMES.each do |name|
        define_method(name) do |*inputs, **keywords, &block|
          block ? Blocks.refuse(name) : Dispatch.call(name, inputs, keywords)
        end
      end
      extend self # rubocop:disable Style/ModuleFunction -- NDArray needs them public
    end

    # The operators as methods of their first array. With a block, `sum`, `max`, `min` and `sort` are Enumerable's.
    module Fluent
      (Operators::NAMES - Operators::SOURCES).grep(/\A[a-z]/).each do |name|
        define_method(name) do |*inputs, **keywords, &block|
          next Dispatch.call(name, [self, *inputs], keywords) unless block

          Enumerable.method_defined?(name) ? super(*inputs, **keywords, &block) : Blocks.refuse(name)
        end
      end
    end
    private_constant :Fluent
  end
end
