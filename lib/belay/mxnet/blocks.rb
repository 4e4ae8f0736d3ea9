# frozen_string_literal: true

# Has each of the layer's methods refuse a block, unless it uses one.
module MXNet
  yielding = %i[each count find_index sum min max sort record pause train_mode predict_mode with transform_hash_keys]
  inline = %i[context dtype shape to_belay]

  parts = NDArray.module_eval("[Rows, Arithmetic, Gradients, Indexing, Fluent]", __FILE__, __LINE__)
  functions = NDArray.module_eval("[Ops, Functions, Creation, Files]", __FILE__, __LINE__)
  classes = [Context, *[Optimizer, LRScheduler].flat_map { |scope| scope.constants.map { scope.const_get(_1) } }]
  scopes = [MXNet, Autograd, Context, DType, NDArray, NDArray::Random, Optimizer, Random, Utils].map(&:singleton_class)

  # No syntax gives a block to an operator or a writer.
  [NDArray, *parts, *functions, *classes, *scopes].each do |owner|
    names = owner.public_instance_methods(false).grep(/\A\w+\??\z/)
    names -= yielding unless functions.include?(owner)
    names -= inline if owner == NDArray
    Blockless.guard(owner, *names)
  end
  Blockless.guard(Context, :initialize)
end
