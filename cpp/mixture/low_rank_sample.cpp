// Independent draws from factor analysers. Each row takes q + d normal numbers, the factors first.
#include "core/parallel.hpp"
#include "core/random.hpp"
#include "mixture/low_rank.hpp"

namespace latentx {

void low_rank_sample(const LowRankModel& model, std::uint64_t seed, Index n_samples, double* X,
                     std::int64_t* labels) {
  using P = Pack<double>;
  const Index q = model.n_factors, d = model.n_features;
  const ComponentDraws components(model.weights, model.n_components, seed);
  Buffer<double> deviations(model.n_components * d);
  for (std::size_t i = 0; i < deviations.size(); ++i) deviations[i] = std::sqrt(model.noise[i]);

  const Blocks blocks(n_samples, kNormalGroup, double(100 * (q + d) + 2 * q * d));
  parallel_for(blocks, [&] {
    return
        [&, normals = Buffer<double>(blocks.batch() * (q + d))](Index begin, Index count) mutable {
          fill_normal(seed, begin * (q + d), count * (q + d), normals.data());
          for (Index i = 0; i < count; ++i) {
            const Index k = labels[begin + i] = components.at(begin + i);
            const double* const z = &normals[i * (q + d)];
            for_packs<double>(d, [&](auto, Index j, auto lanes) {
              P x = P::load(z + q + j, lanes) * P::load(&deviations[k * d + j], lanes);
              for (Index a = 0; a < q; ++a)
                x = fma(P::all(z[a]), P::load(model.loadings + (k * q + a) * d + j, lanes), x);
              (x + P::load(model.means + k * d + j, lanes)).store(X + (begin + i) * d + j, lanes);
            });
          }
        };
  });
}

}  // namespace latentx
