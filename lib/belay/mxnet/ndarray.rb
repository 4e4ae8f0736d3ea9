# frozen_string_literal: true

require_relative "dispatch"
require_relative "ndarray/arithmetic"
require_relative "ndarray/creation"
require_relative "ndarray/files"
require_relative "ndarray/functions"
require_relative "ndarray/gradients"
require_relative "ndarray/indexing"
require_relative "ndarray/ops"
require_relative "ndarray/random"
require_relative "ndarray/rows"
require_relative "ndarray/searches"

# Arrays.
module MXNet
  # A Belay::NDArray with MXNet's manners, and the context that it was made in. It has at least one axis.
  class NDArray
    MARSHAL_FORMAT = 1
    private_constant :MARSHAL_FORMAT

    singleton_class.undef_method :new

    # Later modules win: `max`, `sum` and `sort` are operators, and `reshape` is a view.
    include Rows
    include Searches
    include Destructuring.over([:each, *Enumerable.instance_methods])
    include Fluent
    include Arithmetic
    include Gradients
    include Indexing
    extend Ops
    extend Functions
    extend Creation
    extend Files

    def self.moveaxis(array, source, destination)
      Errors.translating { Dispatch.wrap(Dispatch.unwrap(array).moveaxis(source, destination).dup, array.context) }
    end

    attr_reader :context

    # The same elements, not a copy.
    def to_belay = @array

    def shape = @array.shape
    def dtype = @array.dtype
    def ndim = @array.ndim
    alias rank ndim
    def size = @array.size
    alias length size

    def wait_to_read
      Errors.translating { @array.wait }
      nil
    end

    def to_a = Errors.translating { @array.to_a }
    def to_f = as_scalar.to_f
    def to_i = as_scalar.to_i

    def as_scalar
      raise TypeError, "only an array of shape [1] is a scalar, not one of #{shape}" unless shape == [1]

      Errors.translating { @array.item }
    end

    def to_narray
      require "numo/narray" unless defined?(::Numo::NArray)
      Errors.translating { @array.to_numo }
    end

    def to_json(*options) = Errors.translating { @array.to_json(*options) }
    def as_json(options = nil) = Errors.translating { @array.as_json(options) }
    def encode_with(coder) = Errors.translating { @array.encode_with(coder) }

    def init_with(coder)
      array = YAMLFormat.read(YAMLFormat.fields(coder))
      become(MXNet::NDArray(array).to_belay, Context.__send__(:of, array.device))
    end

    # For `case` and `grep`, where the array that `==` gives would match anything.
    def ===(other) = equal?(other) || same?(self, other)

    def inspect = "\n#{@array}\n<#{self.class} #{shape.join("x")} @#{context}>"
    alias to_s inspect

    def as_type(dtype, copy: true)
      dtype = DType.__send__(:fetch, dtype)
      copy || dtype != self.dtype ? cast(dtype:) : self
    end

    def as_in_context(context) = context == @context ? self : copy_to(Context.__send__(:check, context))

    # To a context, or into an array of the same shape, which may have another dtype and context.
    def copy_to(other)
      return NDArray.array(self, ctx: other) if other in Context
      raise Error, "cannot copy shape #{shape} to #{other.shape}" if Dispatch.unwrap(other).shape != shape

      other[0..] = self
      other
    end

    def T = ndim < 2 ? self : transpose # rubocop:disable Naming/MethodName
    def moveaxis(source, destination) = NDArray.moveaxis(self, source, destination)
    def broadcast_to(lengths = nil, shape: lengths, **keywords) = super(shape:, **keywords)

    private

    def become(array, context)
      @array = array
      @context = context
      self
    end

    def initialize_copy(source)
      @idle_gradient = nil
      become(Errors.translating { source.to_belay.dup }, source.context)
    end

    def marshal_dump = [MARSHAL_FORMAT, @array]

    def marshal_load(state)
      unless state in [MARSHAL_FORMAT, Belay::NDArray => array]
        raise Error, "this is not an MXNet::NDArray that this version can read"
      end

      become(array, Context.__send__(:of, array.device))
    end
  end

  # Shares a Belay::NDArray's elements, unless they must change dtype or device. Copies anything else.
  def self.NDArray(source, ctx: nil, dtype: nil)
    return NDArray(source.to_belay, ctx: ctx || source.context, dtype:) if source in NDArray
    return NDArray.array(source, ctx:, dtype:) unless source in Belay::NDArray

    own = Context.__send__(:of, source.device)
    ctx = Context.__send__(:check, ctx || own)
    wanted = [DType.__send__(:fetch, dtype || source.dtype), ctx.to_belay]
    wanted == [source.dtype, own.to_belay] ? Dispatch.wrap(source, ctx) : NDArray.array(source, ctx:, dtype:)
  end
end
