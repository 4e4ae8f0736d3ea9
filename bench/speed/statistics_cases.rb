# frozen_string_literal: true

module Speed
  # Sets, groups and gaps. Inputs run from -2 to 3.
  module StatisticsCases
    SIZE = 10**6

    class << self
      def targeted = [unique(1000, target: 1.0), group_maximum, interp("in any order", target: 1.0), rolling_median]
      def general = [unique(SIZE), interp("in order", sorts: true), isin, histogram, ffill]

      private

      def work(name, inputs, **rest) = Case.of(name, inputs, dtype: "float64", **rest)

      # Turns `i` into integers from 0 to below `count`.
      def ids(count)
        scaled = "((i + 2) * #{count / 5.0001})"
        { belay: "i = #{scaled}.astype(:int64).wait", numpy: "i = #{scaled}.astype('int64')",
          pandas: "i = #{scaled}.astype('int64')" }
      end

      def unique(count, target: nil)
        work("`unique`, 1e6 integers below #{count}", { "i" => [SIZE] },
             target:, setup: ids(count), belay: "i.unique", numpy: "np.unique(i)", pandas: "np.sort(i.unique())")
      end

      def isin
        work("`isin`, 1e6 integers among 1,000", { "i" => [SIZE] },
             setup: ids(SIZE), belay: "i.isin(i[...1000])", numpy: "np.isin(i, i[:1000])")
      end

      def histogram
        work("`histogram`, 1e6 in 100 bins", { "a" => [SIZE] },
             belay: "a.histogram(bins: 100).first", numpy: "np.histogram(a, 100)[0]")
      end

      def ffill
        setup = { belay: "a = Belay.where(a.gt(2), Float::NAN, a).tap { _1[0] = 0 }.wait",
                  pandas: "a = a.mask(a > 2); a[0] = 0" }
        work("`ffill`, 1e6, float64", { "a" => [SIZE] }, setup:, belay: "a.ffill", pandas: "a.ffill().array")
      end

      def group_maximum
        work("Maximum of 1,000 groups, 1e6, float64", { "a" => [SIZE], "i" => [SIZE] },
             target: 1.0, setup: ids(1000), belay: "a.group_reduce(i, :max, count: 1000)",
             pandas: "a.groupby(i).max().array",
             numpy: "(np.maximum.at(m := np.full(1000, -np.inf), i, a), m)[1]")
      end

      def interp(order, sorts: false, target: nil)
        names = sorts ? %w[x xp] : %w[xp]
        setup = { belay: names.map { "#{_1} = #{_1}.sort.wait" }, numpy: names.map { "#{_1}.sort()" } }
        work("`interp`, 1e6 points #{order} among 1e4", { "x" => [SIZE], "xp" => [10_000], "fp" => [10_000] },
             target:, setup: setup.transform_values { _1.join("; ") },
             belay: "x.interp(xp, fp)", numpy: "np.interp(x, xp, fp)")
      end

      # SciPy centres its windows.
      def rolling_median
        work("Rolling median of 101, 1e6, float64", { "a" => [SIZE] },
             target: 1.0, belay: "a.rolling(101).median[100..]", pandas: "a.rolling(101).median().array[100:]",
             scipy: "scipy.ndimage.median_filter(a, 101)[50:-50]")
      end
    end
  end
end
