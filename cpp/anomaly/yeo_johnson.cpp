#include "anomaly/yeo_johnson.hpp"

#include "core/exp_log.hpp"
#include "core/parallel.hpp"

namespace latentx {

void yeo_johnson(const Centred& X, const double* scales, const double* powers, double* Z,
                 double* log_jacobians) {
  using P = Pack<double>;
  const Index d = X.cols();
  Buffer<double> inverses(round_up(d, P::size)), logs(inverses.size()), own(inverses.size(), 1);
  for (Index j = 0; j < d; ++j)
    inverses[j] = 1 / scales[j], logs[j] = std::log(scales[j]), own[j] = powers[j];
  parallel_for(Blocks(X.rows(), X.batch(4096), 150.0 * double(inverses.size())), [&] {
    return [&, reader = CentredReader<double>(X, true)](Index begin, Index count) mutable {
      const Rows<double> rows = reader.read(begin, count);
      for (Index i = 0; i < count; ++i) {
        P total{};
        for_packs<double>(d, [&](auto, Index j, auto lanes) LATENTX_INLINE {
          const P x = P::load(rows[i] + j), u = if_nan(x, P{}, x) * P::load(&inverses[j]);
          const P power = if_less(u, P{}, P::all(2) - P::load(&own[j]), P::load(&own[j]));
          const P size = log1p(max(u, P{} - u));
          const P z = P{packets::generic_expm1(min(power * size, P::all(200)).v)} / power;
          if_nan(x, x, if_less(u, P{}, P{} - z, z)).store(Z + (begin + i) * d + j, lanes);
          total += if_nan(x, P{}, (power - P::all(1)) * size - P::load(&logs[j]));
        });
        log_jacobians[begin + i] = total.sum();
      }
    };
  });
}

}  // namespace latentx
