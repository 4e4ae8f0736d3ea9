# frozen_string_literal: true

module Belay
  # Errors for methods that are not there, which name the call that was probably meant.
  module Slips
    # What to write, and the names that NumPy, Numo, pandas or PyTorch have for it.
    NAMES = {
      "to_a" => %i[tolist to_list], "size" => %i[numel total], "length" => %i[len], "ndim" => %i[dim rank],
      "dup" => %i[copy], "reshape(-1)" => %i[ravel], "astype" => %i[cast cast_to], "reshape" => %i[view reshape!],
      "expand_dims" => %i[unsqueeze], "transpose" => %i[t permute], "flip" => %i[reverse flipud fliplr],
      "clip" => %i[clamp], "pow" => %i[power], "abs" => %i[absolute fabs], "round" => %i[around rint],
      "max" => %i[amax], "min" => %i[amin], "argmax" => %i[max_index idxmax], "argmin" => %i[min_index idxmin],
      "argsort" => %i[sort_index], "std" => %i[stddev], "count_nonzero" => %i[count_true], "fill!" => %i[fill store],
      "isnan" => %i[isna isnull], "allclose?" => %i[allclose], "==" => %i[array_equal],
      "eq" => %i[equal], "ne" => %i[not_equal], "gt" => %i[greater], "ge" => %i[greater_equal], "lt" => %i[less],
      "le" => %i[less_equal], "div" => %i[floor_divide], "divide" => %i[true_divide], "mod" => %i[remainder],
      "matmul" => %i[mm bmm], "asin" => %i[arcsin], "acos" => %i[arccos], "atan" => %i[arctan], "atan2" => %i[arctan2],
      "asinh" => %i[arcsinh], "acosh" => %i[arccosh], "atanh" => %i[arctanh], "to_binary" => %i[tobytes to_string],
      "item" => %i[extract], "find_index" => %i[index], "attach_grad" => %i[requires_grad requires_grad_],
      "to(:cuda)" => %i[cuda], "to(:cpu)" => %i[cpu], "ewm_mean" => %i[ewm], "unique" => %i[value_counts],
      "Belay.array" => %i[asarray tensor], "Belay.arange" => %i[seq], "Belay.eye" => %i[identity],
      "Belay.zeros" => %i[empty], "Belay.concatenate" => %i[concat cat], "Belay.from_binary" => %i[frombuffer],
      "Belay.group_reduce" => %i[groupby], "Belay.read_table" => %i[loadtxt genfromtxt read_csv read_parquet],
      "Belay.write_table" => %i[savetxt to_csv to_parquet], "Belay.save" => %i[savez], "Belay.pause" => %i[no_grad],
      "Belay::Random.uniform" => %i[rand], "Belay::Random.normal" => %i[randn rand_norm],
      "Belay::Random.integers" => %i[randint], "Belay::Random" => %i[random], "Belay::Linalg" => %i[linalg]
    }.flat_map { |call, names| names.product([call]) }.to_h.freeze
    # Those that take a line, on the arrays `a` and `b`.
    LINES = {
      fillna: "a.isnan.where(value, a)", dropna: "a[~a.isnan.reshape(a.length, -1).any(axis: 1)]",
      argwhere: "Belay.stack(a.nonzero, axis: 1)", rot90: "a.flip(axis: 1).swapaxes(0, 1)",
      intersect1d: "a[a.isin(b)].unique", setdiff1d: "a[~a.isin(b)].unique", union1d: "a.append(b).unique",
      array_split: "a.split((1...n).map { |i| a.length / n * i + [a.length % n, i].min })"
    }.freeze

    class << self
      # Ruby's own message has the receiver's `inspect`, which waits for an array and prints it.
      def error(receiver, name, arguments, description, advice = advice(receiver, name))
        problem = receiver.respond_to?(name, true) ? "private method `#{name}' called" : "undefined method `#{name}'"
        error = NoMethodError.new(["#{problem} for #{description}", *advice].join("; "), name, arguments, receiver:)
        error.set_backtrace(caller(2))
        # did_you_mean would add a guess from the spelling, such as `drop` for `dropna`.
        error.instance_variable_set(:@corrections, []) if advice
        error
      end

      private

      def advice(receiver, name)
        return 'require "belay/eventmachine" first' if name in :to_deferrable | :on_reactor
        return if receiver in Future

        owner = [Belay, Linalg, FFT, Signal, Random].find { _1.singleton_methods.include?(name) }
        call = owner ? "#{owner}.#{name}" : NAMES[name] || LINES[name] || of_item(receiver, name)
        "use #{call}" if call
      end

      def of_item(receiver, name)
        "item.#{name}" if (receiver in NDArray) && receiver.ndim.zero? && [0, 0.0].any? { _1.respond_to?(name) }
      end
    end
  end
end
