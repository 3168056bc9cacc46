// The items' curves on a grid of abilities, whose nodes fill the lanes.
#include "ability/items.hpp"
#include "core/exp_log.hpp"
#include "core/parallel.hpp"

namespace latentx {
namespace {

using P = Pack<double>;

// Sets each level's chance over that of the likeliest, and returns that one's logit and their
// total.
EIGEN_ALWAYS_INLINE std::pair<P, P> odds_at(const ItemTable& items, Index item, P theta, P* odds) {
  const Index C = items.n_levels;
  P top = P::all(-1e300), total{};
  for (Index k = 0; k < C; ++k) {
    odds[k] = fma(P::all(items.slopes[item * C + k]), theta, P::all(-items.offsets[item * C + k]));
    top = max(top, odds[k]);
  }
  for (Index k = 0; k < C; ++k) total += odds[k] = exp_nonpositive(odds[k] - top);
  return {top, total};
}

}  // namespace

void grid_normalisers(const ItemTable& items, const double* grid, Index n_nodes, double* logs) {
  parallel_for(Blocks(items.n_items, 16, double(40 * n_nodes * (items.n_levels + 1))), [&] {
    return [&, odds = Buffer<P>(items.n_levels)](Index begin, Index count) mutable {
      for (Index item = begin; item < begin + count; ++item) {
        for (Index q = 0; q < n_nodes; q += P::size) {
          const auto [top, total] = odds_at(items, item, P::load(grid + q), odds.data());
          (top + log(total)).store(logs + item * n_nodes + q);
        }
      }
    };
  });
}

void grid_moments(const ItemTable& items, const double* grid, Index n_nodes,
                  const double* exposures, double* moments) {
  const Index C = items.n_levels;
  parallel_for(Blocks(items.n_items, 16, double(n_nodes * C * (40 + 4 * C))), [&] {
    return [&, odds = Buffer<P>(C), sums = Buffer<P>(3 * C * C)](Index begin, Index count) mutable {
      for (Index item = begin; item < begin + count; ++item) {
        std::fill(sums.begin(), sums.end(), P{});
        for (Index q = 0; q < n_nodes; q += P::size) {
          const P theta = P::load(grid + q),
                  total = odds_at(items, item, theta, odds.data()).second;
          const P weight = P::load(exposures + item * n_nodes + q) / (total * total);
          for (Index k = 0; k < C; ++k) {
            for (Index l = 0; l <= k; ++l) {
              P term = weight * odds[k] * odds[l];
              for (Index m = 0; m < 3; ++m, term = term * theta) sums[3 * (k * C + l) + m] += term;
            }
          }
        }
        for (Index m = 0; m < 3; ++m) {
          double* const own = moments + (m * items.n_items + item) * C * C;
          for (Index k = 0; k < C; ++k)
            for (Index l = 0; l <= k; ++l)
              own[k * C + l] = own[l * C + k] = sums[3 * (k * C + l) + m].sum();
        }
      }
    };
  });
}

}  // namespace latentx
