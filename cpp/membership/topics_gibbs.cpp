// The partially collapsed sampler of Magnusson and others (2018). Given the topics, documents are
// independent, so threads change nothing in the chain.
#include <numeric>

#include "core/gamma_draws.hpp"
#include "core/gamma_functions.hpp"
#include "membership/topics.hpp"

namespace latentx {
namespace {

using P = Pack<double>;

EIGEN_ALWAYS_INLINE double dot(const double* a, const double* b, Index width) {
  P sum{};
  for_packs<double>(width, [&](auto, Index k, auto lanes) LATENTX_INLINE {
    sum = fma(P::load(a + k, lanes), P::load(b + k, lanes), sum);
  });
  return sum.sum();
}

// p(z = k) ∝ β_kw (α_k + n_k). The part in α is summed once for each word, and the part in n over
// the few topics that the document holds. Most tokens stay, and then nothing is written.
class Document {
 public:
  Document(const Rows<double>& topics, const double* alpha, const double* prior_masses)
      : topics_(topics),
        alpha_(alpha),
        prior_masses_(prior_masses),
        alpha_sum_(std::accumulate(alpha, alpha + topics.width, 0.0)),
        counts_(topics.width),
        held_(topics.width + 1),
        places_(topics.width) {
    for (Index k = 0; k < topics.width; ++k)
      for (Index n = 0; n < kListedCounts; ++n)
        rises_.push_back((n ? rises_.back() : 0) + 1 / (alpha[k] + double(n)));
  }

  void redraw(const std::int32_t* words, Index length, Draws draws, std::int32_t* assignments,
              double* sums) {
    const Index K = topics_.width;
    masses_.assign(round_up(length, P::size), 1.0);
    for (Index i = 0; i < length; ++i) enter(assignments[i]);
    for (Index i = 0; i < length; ++i) {
      if (i + 3 < length && words[i + 3] != words[i + 2]) prefetch(topics_[words[i + 3]]);
      if (i % 4096 == 4095) checkpoint();
      const double* const beta = topics_[words[i]];
      const std::int32_t old = assignments[i];
      const double mass = prior_masses_[words[i]] + held_mass(beta) - beta[old];
      const double level = draws.uniform() * mass - beta[old] * (counts_[old] - 1 + alpha_[old]);
      masses_[i] = mass;
      if (level < 0) continue;
      const std::int32_t chosen = other_topic(beta, old, level);
      leave(old), enter(assignments[i] = chosen);
    }
    P logs{};
    for (Index i = 0; i < length; i += P::size)
      logs += log(max(P::load(&masses_[i]), P::all(1e-300)));
    if (length) sums[K] += logs.sum() - double(length) * std::log(double(length - 1) + alpha_sum_);
    for (; n_held_ > 0; --n_held_) {
      const std::int32_t k = held_[n_held_ - 1];
      const Index n = Index(counts_[k]);
      sums[k] += n <= kListedCounts ? rises_[k * kListedCounts + n - 1]
                                    : digamma(alpha_[k] + counts_[k]) - digamma(alpha_[k]);
      counts_[k] = 0;
    }
  }

 private:
  EIGEN_ALWAYS_INLINE void enter(std::int32_t k) {
    if (counts_[k]++ == 0) held_[places_[k] = n_held_++] = k;
  }

  EIGEN_ALWAYS_INLINE void leave(std::int32_t k) {
    if (--counts_[k] > 0) return;
    const std::int32_t last = held_[--n_held_];
    held_[places_[last] = places_[k]] = last;
  }

  EIGEN_ALWAYS_INLINE void prefetch(const double* beta) const {
    const auto fetch = [&](Index k) { prefetch_line(reinterpret_cast<const char*>(beta + k)); };
    if (topics_.width <= 8 * n_held_) {
      for (Index k = 0; k < topics_.width; k += 8) fetch(k);
    } else {
      for (Index a = 0; a < n_held_; ++a) fetch(held_[a]);
    }
  }

  EIGEN_ALWAYS_INLINE double held_mass(const double* beta) const {
    if (topics_.width <= P::size * n_held_) return dot(beta, counts_.data(), topics_.width);
    double even = 0, odd = 0;
    const auto term = [&](Index a) LATENTX_INLINE { return beta[held_[a]] * counts_[held_[a]]; };
    for (Index a = 1; a < n_held_; a += 2) even += term(a - 1), odd += term(a);
    return even + odd + (n_held_ % 2 ? term(n_held_ - 1) : 0);
  }

  // The topic at that level of the mass of all but `old`; `old` if rounding leaves none.
  std::int32_t other_topic(const double* beta, std::int32_t old, double level) const {
    for (Index a = 0; a < n_held_; ++a) {
      const std::int32_t k = held_[a];
      if ((level -= beta[k] * counts_[k] * (k != old)) < 0) return k;
    }
    constexpr Index kRun = 16;
    Index k = 0;
    for (; k + kRun <= topics_.width; k += kRun) {
      const double own = old >= k && old < k + kRun ? beta[old] * alpha_[old] : 0;
      const double run = dot(beta + k, alpha_ + k, kRun) - own;
      if (level < run) break;
      level -= run;
    }
    for (; k < topics_.width; ++k)
      if ((level -= beta[k] * alpha_[k] * (k != old)) < 0) return std::int32_t(k);
    return old;
  }

  const Rows<double> topics_;
  const double *const alpha_, *const prior_masses_;
  const double alpha_sum_;
  // ψ(α + n) − ψ(α) is listed for counts up to this.
  static constexpr Index kListedCounts = 32;
  Buffer<double> counts_, masses_, rises_;
  std::vector<std::int32_t> held_, places_;
  std::int32_t n_held_ = 0;
};

}  // namespace

void draw_topics(const TokenLists& places, const std::int32_t* assignments, Index n_topics,
                 double eta, const Seeds& seeds, std::uint64_t seed, double* topics,
                 double* tally) {
  const Index K = n_topics, V = places.count;
  const double tokens = double(places.starts[V]) / double(V);
  const Blocks blocks(V, std::max<Index>(2048 / K, 1), 100.0 * (double(K) + tokens));
  Buffer<double> totals = parallel_sum(blocks, K, [&] {
    return [&, gammas = GammaDraws(), counts = std::vector<std::int32_t>(K),
            held = std::vector<std::int32_t>(K + 1)](Index block, double* sums) mutable {
      blocks.for_batches(block, [&](Index begin, Index count) {
        // Gamma(η + n) is Gamma(η) + Gamma(n).
        gammas.fill(eta, bits_at(seed, 2 * begin), count * K, topics + begin * K);
        for (Index w = begin; w < begin + count; ++w) {
          Index n_held = 0;
          for (Index at = places.starts[w], end = places.starts[w + 1]; at < end; ++at) {
            const std::int32_t k = assignments[places.entries[at]];
            held[n_held] = k, n_held += counts[k]++ == 0;
          }
          for (Index a = 0; a < n_held; ++a) {
            const double n = std::exchange(counts[held[a]], 0);
            gammas.add(n, topics + w * K + held[a]);
            if (tally) tally[w * K + held[a]] += n;
          }
        }
        const std::int64_t* const end = seeds.cells + seeds.count;
        for (auto* cell = std::lower_bound(seeds.cells, end, begin * K);
             cell < end && *cell < (begin + count) * K; ++cell)
          gammas.add(seeds.amounts[cell - seeds.cells], topics + *cell);
        gammas.finish(bits_at(seed, 2 * begin + 1));
        for (Index w = begin; w < begin + count; ++w) add_multiple(sums, 1.0, topics + w * K, K);
      });
    };
  });
  for (double& total : totals) total = 1 / total;
  parallel_for(Blocks(V, 64, 16.0 * double(K)), [&] {
    return [&](Index begin, Index count) {
      for (double* row = topics + begin * K; row < topics + (begin + count) * K; row += K) {
        for_packs<double>(K, [&](auto, Index k, auto lanes) LATENTX_INLINE {
          // The floor keeps slow subnormal numbers out of the sums.
          const P scale = P::load(&totals[k], lanes), floor = P::all(1e-280);
          const P draw = P::load(row + k, lanes);
          if_less(scale, P::all(1), max(draw, floor) * scale, max(draw * scale, floor))
              .store(row + k, lanes);
        });
      }
    };
  });
}

Buffer<double> draw_assignments(const TokenLists& documents, const Rows<double>& topics,
                                const double* alpha, std::uint64_t seed,
                                std::int32_t* assignments) {
  const Index K = topics.width;
  Buffer<double> prior_masses(topics.count);
  parallel_for(Blocks(topics.count, 64, 16.0 * double(K)), [&] {
    return [&](Index begin, Index count) {
      for (Index w = begin; w < begin + count; ++w) prior_masses[w] = dot(topics[w], alpha, K);
    };
  });
  const double length = double(documents.starts[documents.count]) / double(documents.count);
  const Blocks blocks(documents.count, 1, 600 * (length + 2));
  return parallel_sum(blocks, K + 1, [&] {
    return [&, document = Document(topics, alpha, prior_masses.data())](Index block,
                                                                        double* sums) mutable {
      blocks.for_batches(block, [&](Index d, Index) {
        const Index first = documents.starts[d];
        document.redraw(documents.entries + first, documents.starts[d + 1] - first,
                        Draws(bits_at(seed, d)), assignments + first, sums);
      });
    };
  });
}

}  // namespace latentx
