# frozen_string_literal: true

module Belay
  # Lets Math's functions take 0-d arrays. They convert only a Numeric, whatever other methods an object has.
  module MathFunctions
    class << self
      def install
        Math.singleton_class.prepend(wrappers)
        Math.prepend(wrappers.tap { |included| included.module_eval { private(*instance_methods) } })
      end

      def number(name, value) = (value in NDArray) ? value.__send__(:math_argument, name) : value

      private

      # Written out with `def` and no splat, since every call of Math in the program comes through here.
      def wrappers
        Math.singleton_methods(false).each_with_object(Module.new) do |name, wrappers|
          list = Math.instance_method(name).arity == 1 ? "x" : "x, y"
          default = " = Math::E" if name == :log
          wrappers.module_eval(<<~RUBY, __FILE__, __LINE__ + 1)
            def #{name}(#{list}#{default})                                 # def sqrt(x)
              super                                                        #   super
            rescue TypeError                                               # rescue TypeError
              raise if [#{list}].none?(NDArray)                            #   raise if [x].none?(NDArray)

              super(*[#{list}].map { MathFunctions.number(:#{name}, _1) }) #   super(*[x].map { ... })
            end                                                            # end
          RUBY
        end
      end
    end
  end
end
