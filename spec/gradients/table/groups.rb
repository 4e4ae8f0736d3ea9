# frozen_string_literal: true

# Sets, counts, groups and gaps.
module GradientTable
  no_gradient(*%i[digitize flatnonzero isin lexsort nanargmax nanargmin unravel_index])

  row :unique, [2, 3]
  row(:bincount, [4]) { |weights| Belay.bincount([2, 0, 2, 3], weights:) }
  row(:histogram, [4], range: 0.5..2.0) do |weights|
    Belay.histogram([2, 0, 2, 3], bins: 2, weights:, density: true).first
  end
  row(:histogram, [4]) { |x| x.histogram(bins: 3).last }

  %i[sum mean var std min max first last].each do |op|
    row :group_reduce, [6, 2], with: [[1, 0, 1, 1, 0, 0], op], count: 2
    row(:group_reduce, [3, 4]) { |x| with_nans(x).flatten.group_reduce([0, 1, 3] * 4, op, count: 4).nan_to_num }
  end

  %i[ffill bfill].each { |name| row(name, [3, 4]) { |x| Belay.invoke(name, with_nans(x), axis: 1).nan_to_num } }
  row(:interp, [2, 5], [4], [4]) { |x, xp, fp| x.interp((xp / 9) + [-1.5, -0.5, 0.5, 1.5], fp) }
  row(:interp, [9], [2]) { |x, fp| x.interp([-1, 1], fp, left: 3, right: 4) }
  row(:interp, [9], [3], [3]) { |x, xp, fp| x.interp(xp, fp, period: 3) }
  row(:nanquantile, [3, 4]) { |x| with_nans(x).nanquantile([0.3, 1], axis: 1) }
  row :percentile, [2, 5], with: [30], axis: 1
  row(:average, [3, 4], [3], range: 0.5..2.0) { |x, weights| x.average(axis: 0, weights:) }

  row(:ewm_mean, [3, 4]) { |x| with_nans(x).ewm_mean(alpha: 0.3, axis: 1).nan_to_num }
  row :ewm_mean, [4, 2], alpha: 0.3, skipna: false
  row :ewm_var, [5, 2], alpha: 0.3, bias: true
  [{}, { skipna: false }].each do |options|
    row(:ewm_var, [3, 4]) { |x| with_nans(x).flatten[1..].ewm_var(alpha: 0.3, **options).nan_to_num }
  end

  %i[sum mean var std min max].product([3, 5]) do |statistic, n|
    row(:"rolling_#{statistic}", [3, 4]) do |x|
      with_nans(x).flatten.rolling(n, min_periods: 2).public_send(statistic).nan_to_num
    end
  end
  row(:median, [7, 2]) { |x| x.rolling(4).median.nan_to_num }
  row(:quantile, [3, 4]) { |x| with_nans(x).flatten.rolling(5, min_periods: 1).quantile(0.3).nan_to_num }
end
