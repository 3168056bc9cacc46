#include "ability/items.hpp"

#include <cmath>

#include "core/exp_log.hpp"
#include "core/parallel.hpp"

namespace latentx {
namespace {

using P = Pack<double>;

template <class F>
EIGEN_ALWAYS_INLINE void for_items(const Patterns& rows, Index pattern, F&& f) {
  const std::int32_t* const items = rows.items + rows.starts[pattern];
  for (Index j = 0, n = rows.starts[pattern + 1] - rows.starts[pattern]; j < n; ++j)
    f(j, Index(items[j]));
}

// Sums `size` values over the rows, by calls f(row, sums) on each thread's make_f().
template <class MakeF>
void sum_rows(const Patterns& rows, double row_cost, Index size, double* out, MakeF make_f) {
  const Blocks blocks(rows.n_rows, 64, row_cost, size / 8);
  const Buffer<double> total = parallel_sum(blocks, size, [&] {
    return [&, f = make_f()](Index block, double* sums) mutable {
      blocks.for_batches(block, [&](Index begin, Index count) {
        for (Index r = begin; r < begin + count; ++r) f(r, sums);
      });
      f(-1, sums);  // The block has ended.
    };
  });
  std::copy(total.begin(), total.end(), out);
}

}  // namespace

template <class T>
bool read_answers(const Dense<T>& X, std::uint8_t* out) {
  using V = Pack<T>;
  static constexpr Index kRun = 512;
  std::atomic<bool> is_whole{true};
  parallel_for(Blocks(X.rows, 256, 16.0 * double(X.cols)), [&] {
    return [&, reader = RowReader<T>(X)](Index begin, Index count) mutable {
      const Rows<T> rows = reader.read(begin, count);
      const bool is_flat = rows.stride == rows.width;
      const Index length = is_flat ? count * X.cols : X.cols;
      // Adding this and taking it off again rounds to a whole number.
      const V big = V::all(1 / std::numeric_limits<T>::epsilon()), highest = V::all(kUnasked - 1);
      V misses{};
      for (Index i = 0; i < (is_flat ? 1 : count); ++i) {
        for (Index first = 0; first < length; first += kRun) {
          const Index n = std::min(kRun, length - first);
          T wholes[kRun];
          for_packs<T>(n, [&](auto, Index j, auto lanes) LATENTX_INLINE {
            const V cell = V::load(rows[i] + first + j, lanes), x = if_nan(cell, V{}, cell);
            const V whole = (min(max(x, V{}), highest) + big) - big;
            misses = if_equal(whole, x, misses, big);
            if_nan(cell, V::all(kUnasked), whole).store(wholes + j);
          });
          std::uint8_t* const bytes = out + (begin + i) * X.cols + first;
          for (Index j = 0; j < n; ++j) bytes[j] = std::uint8_t(int(wholes[j]));
        }
      }
      if (misses.sum() > 0) is_whole = false;
    };
  });
  return is_whole;
}

template bool read_answers(const Dense<float>&, std::uint8_t*);
template bool read_answers(const Dense<double>&, std::uint8_t*);

void answer_totals(const Patterns& rows, const std::int64_t* firsts, const std::uint8_t* answers,
                   const double* table, Index n_levels, double* totals) {
  parallel_for(Blocks(rows.n_rows, 256, 24 * rows.mean_length + 50), [&] {
    return [&](Index begin, Index count) {
      for (Index r = begin; r < begin + count; ++r) {
        const std::int32_t* const items = rows.items + rows.starts[rows.of_row[r]];
        const std::uint8_t* const own = answers + firsts[r];
        const Index n = firsts[r + 1] - firsts[r];
        double sums[4] = {};
        for_groups<4>(0, n, 1, [&]<int N>(Int<N>, Index j) LATENTX_INLINE {
          LATENTX_UNROLL for (int a = 0; a < N; ++a)
            sums[a] += table[items[j + a] * n_levels + own[j + a]];
        });
        totals[r] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
      }
    };
  });
}

void answer_counts(const Patterns& rows, const std::int64_t* firsts, const std::uint8_t* answers,
                   Weights amounts, Index n_items, Index n_levels, double* counts) {
  sum_rows(rows, 24 * rows.mean_length + 50, n_items * n_levels, counts, [&] {
    return [&](Index r, double* __restrict sums) {
      if (r < 0) return;
      const std::uint8_t* const own = answers + firsts[r];
      for_items(rows, rows.of_row[r], [=, amount = amounts[r]](Index j, Index item) {
        sums[item * n_levels + own[j]] += amount;
      });
    };
  });
}

void ability_posteriors(const Patterns& rows, const double* totals, Weights weights,
                        const Rows<double>& log_normalisers, const double* grid,
                        const double* log_prior, double* by_row, double* exposures) {
  const Index Q = log_normalisers.width, n = Q / P::size;
  const auto at = [](const double* values, Index q) { return P::load(values + q * P::size); };
  sum_rows(rows, double(Q) * (30 + rows.mean_length), log_normalisers.count * Q, exposures, [&] {
    // Rows of one pattern share its log normalisers, and add to its items together.
    return [&, pattern = Index(-1), base = Buffer<P>(n), mass = Buffer<P>(n),
            shares = Buffer<P>(n)](Index r, double* sums) mutable {
      if (const Index next = r < 0 ? -1 : rows.of_row[r]; next != pattern) {
        if (pattern >= 0) {
          for_items(rows, pattern, [&](Index, Index item) {
            for (Index q = 0; q < n; ++q) mass[q].add_to(sums + item * Q + q * P::size);
          });
        }
        if ((pattern = next) < 0) return;
        for (Index q = 0; q < n; ++q) base[q] = at(log_prior, q), mass[q] = P{};
        for_items(rows, pattern, [&](Index, Index item) {
          for (Index q = 0; q < n; ++q) base[q] = base[q] - at(log_normalisers[item], q);
        });
      }
      if (r < 0) return;
      P top = P::all(-1e300), total{}, first{}, second{};
      for (Index q = 0; q < n; ++q)
        top = max(top, shares[q] = fma(P::all(totals[r]), at(grid, q), base[q]));
      const double peak = packets::predux_max(top.v);
      for (Index q = 0; q < n; ++q) {
        const P share = shares[q] = exp_nonpositive(shares[q] - P::all(peak)),
                moment = share * at(grid, q);
        total += share, first += moment, second = fma(moment, at(grid, q), second);
      }
      const double sum = total.sum(), mean = first.sum() / sum;
      by_row[r] = peak + std::log(sum), by_row[rows.n_rows + r] = mean;
      by_row[2 * rows.n_rows + r] = std::max(second.sum() / sum - mean * mean, 0.0);
      for (Index q = 0; q < n; ++q) mass[q] = fma(shares[q], P::all(weights[r] / sum), mass[q]);
    };
  });
}

void item_moments(const Patterns& rows, const double* theta, Weights weights,
                  const ItemTable& items, double* by_row, double* products) {
  const Index C = items.n_levels;
  sum_rows(
      rows, (rows.mean_length + 8) * double(C * (60 + 16 * C)),
      products ? items.n_items * C * C : 0, products, [&] {
        // A row's items fill the lanes.
        return [&, slopes = Buffer<P>(C), chances = Buffer<P>(C)](Index r, double* sums) mutable {
          if (r < 0) return;
          double *const a = reinterpret_cast<double*>(slopes.data()), *const p =
                                                                          reinterpret_cast<double*>(
                                                                              chances.data());
          P logs{}, means{}, variances{};
          const Index end = rows.starts[rows.of_row[r] + 1];
          for (Index first = rows.starts[rows.of_row[r]]; first < end; first += P::size) {
            const Index lanes = std::min<Index>(P::size, end - first);
            for (Index lane = 0; lane < P::size; ++lane) {
              // A lane with no item has one sure level, which adds nothing.
              const Index at = lane < lanes ? rows.items[first + lane] * C : -1;
              for (Index k = 0; k < C; ++k) {
                const double slope = a[k * P::size + lane] = at < 0 ? 0 : items.slopes[at + k];
                p[k * P::size + lane] =
                    at < 0 ? -1e9 * double(k) : slope * theta[r] - items.offsets[at + k];
              }
            }
            P top = chances[0], total{}, mean{};
            for (Index k = 1; k < C; ++k) top = max(top, chances[k]);
            for (Index k = 0; k < C; ++k) total += chances[k] = exp_nonpositive(chances[k] - top);
            logs += top + log(total);
            total = P::all(1) / total;
            for (Index k = 0; k < C; ++k)
              mean = fma(chances[k] = chances[k] * total, slopes[k], mean);
            for (Index k = 0; k < C; ++k)
              variances = fma(chances[k] * (slopes[k] - mean), slopes[k] - mean, variances);
            means += mean;
            for (Index lane = 0; lane < lanes && products; ++lane) {
              double* const own = sums + rows.items[first + lane] * C * C;
              for (Index k = 0; k < C; ++k)
                for (Index l = 0; l < C; ++l)
                  own[k * C + l] += weights[r] * p[k * P::size + lane] * p[l * P::size + lane];
            }
          }
          by_row[r] = logs.sum(), by_row[rows.n_rows + r] = means.sum();
          by_row[2 * rows.n_rows + r] = variances.sum();
        };
      });
}

// The distribution of the total is built up an item at a time, and the counts are its derivatives,
// taken in one pass back. Nothing is ever subtracted, so no digits are lost.
double conditional_counts(const Patterns& rows, const std::int32_t* totals, Weights weights,
                          const Rows<double>& chances, double* counts) {
  const Index C = chances.width, size = chances.count * C;
  std::vector<double> sums(size + 1);
  sum_rows(
      rows, 4 * rows.mean_length * rows.mean_length * double(C * C), size + 1, sums.data(), [&] {
        return [&, pattern = Index(-1), length = Index(0), width = Index(0),
                spreads = Buffer<double>(),
                pulls = Buffer<double>()](Index r, double* own) mutable {
          if (const Index next = r < 0 ? -1 : rows.of_row[r]; next != pattern) {
            for (Index j = length - 1; j >= 0 && pattern >= 0; --j) {
              const Index item = rows.items[rows.starts[pattern] + j], reach = j * (C - 1) + 1;
              const double* const before = &spreads[j * width];
              for (Index k = 0; k < C; ++k) {
                P dot{};
                for_packs<double>(reach, [&](auto, Index t, auto lanes) LATENTX_INLINE {
                  dot = fma(P::load(before + t, lanes), P::load(&pulls[t + k], lanes), dot);
                });
                own[item * C + k] += chances[item][k] * dot.sum();
              }
              for (Index t = 0; t < reach; t += P::size) {
                P pull{};
                for (Index k = 0; k < C; ++k)
                  pull = fma(P::all(chances[item][k]), P::load(&pulls[t + k]), pull);
                pull.store(&pulls[t]);
              }
            }
            if ((pattern = next) < 0) return;
            length = rows.starts[pattern + 1] - rows.starts[pattern], width = length * (C - 1) + 1;
            spreads.assign((length + 1) * width, 0), pulls.assign(width + P::size + C, 0);
            spreads[0] = 1;
            for_items(rows, pattern, [&](Index j, Index item) {
              for (Index k = 0; k < C; ++k) {
                const double chance = chances[item][k], *__restrict const before =
                                                            &spreads[j * width];
                double* __restrict const after = &spreads[(j + 1) * width + k];
                for (Index t = 0; t <= j * (C - 1); ++t) after[t] += chance * before[t];
              }
            });
          }
          if (r < 0) return;
          const double chance =
              totals[r] >= 0 && totals[r] < width ? spreads[length * width + totals[r]] : 0;
          if (!(chance > 1e-290)) throw NotFinite();
          pulls[totals[r]] += weights[r] / chance;
          own[size] += weights[r] * std::log(chance);
        };
      });
  std::copy_n(sums.begin(), size, counts);
  return sums[size];
}

}  // namespace latentx
