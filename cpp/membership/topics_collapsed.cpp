#include <numeric>

#include "core/gamma_functions.hpp"
#include "membership/topics.hpp"

namespace latentx {
namespace {

using P = Pack<float>;

// One document's CVB0 (Asuncion and others, 2009): φ_wk ∝ (γ_k − own share) β_kw, for all its words
// at once, with γ = α + Σ c_w φ_w. Topics fill the lanes, and φ is kept as terms_ / norms_.
class Document {
 public:
  Document(const CollapsedTopics& topics, const DocumentSearch& search)
      : topics_(topics),
        search_(search),
        K_(topics.lambda.width),
        width_(round_up(K_, P::size)),
        alpha_(width_),
        gamma_(width_),
        totals_(width_, 1.0f),
        alpha_sum_(std::accumulate(search.alpha, search.alpha + K_, 0.0)) {
    std::copy_n(search.alpha, K_, alpha_.begin());
    std::copy_n(topics.totals, K_, totals_.begin());
  }

  void load(const std::int32_t* words, const double* counts, Index length, double copies,
            const float* shares) {
    length_ = length;
    const Index padded = round_up(length, P::size);
    for (Buffer<float>* table : {&betas_, &terms_})
      table->resize(std::max<Index>(table->size(), length * width_));
    counts_.assign(padded, 0.0f), norms_.assign(padded, 1.0f);
    owns_.resize(padded), factors_.resize(padded);
    std::copy_n(counts, length, counts_.begin());
    const P least = P::all(topics_.least);
    const float counted = topics_.least > 0 ? float(std::min(copies, 1.0)) : 0;
    for (Index i = 0; i < length; ++i) {
      if (i + 4 < length) prefetch_row(topics_.lambda[words[i + 4]], K_);
      const float* const lambda = topics_.lambda[words[i]];
      float *const betas = &betas_[i * width_], *const terms = &terms_[i * width_];
      const P own = P::all(counted * std::min(counts_[i], 1.0f));
      for_packs<float>(K_, [&](auto, Index k, auto lanes) LATENTX_INLINE {
        const P share = shares && topics_.least > 0 ? P::load(shares + i * K_ + k, lanes) : P{};
        const P part = max(P::load(lambda + k, lanes) - own * share, least);
        (part / max(P::load(&totals_[k]) - own * share, part)).store(betas + k);
        share.store(terms + k);
      });
    }
  }

  void solve() {
    gather();
    for (Index iteration = 0; iteration < search_.max_iter; ++iteration) {
      spread();
      if (gather() < search_.tolerance * double(K_)) break;
      if (length_ * width_ > 100'000) checkpoint();
    }
  }

  // Adds to each topic's claims, and to the log-likelihood that follows them.
  void report(double copies, bool with_claims, float* shares, double* gamma, double* sums) {
    if (gamma) std::copy_n(gamma_.begin(), K_, gamma);
    for (Index i = 0; shares && i < length_; ++i) {
      const P inverse = P::all(1 / norms_[i]);
      const float* const terms = &terms_[i * width_];
      for_packs<float>(K_, [&](auto, Index k, auto lanes) LATENTX_INLINE {
        (P::load(terms + k) * inverse).store(shares + i * K_ + k, lanes);
      });
    }
    const double length = std::accumulate(counts_.begin(), counts_.end(), 0.0);
    P logs{};
    for (Index i = 0; i < length_; i += P::size) {
      const P count = P::load(&counts_[i]);
      const P others = max(P::all(float(length)) - min(count, P::all(1)), P{});
      logs = fma(count, log(P::load(&norms_[i]) / (others + P::all(float(alpha_sum_)))), logs);
    }
    sums[K_] += copies * logs.sum();
    if (with_claims) add_claims(copies, sums);
  }

 private:
  // E [ψ(α + n) − ψ(α)], from the chance that a topic's count n is positive and its mean if so.
  void add_claims(double copies, double* sums) const {
    using Wide = Pack<double>;
    for (Index k = 0; k < K_; k += P::size) {
      P none = P::all(1), rest = P::load(&gamma_[k]) - P::load(&alpha_[k]);
      float means[P::size], chances[P::size];
      rest.store(means);
      for (Index i = 0; i < length_; ++i) {
        const P share = P::all(owns_[i]) * P::load(&terms_[i * width_ + k]);
        none = max(none - none * share, P::all(1e-10f)), rest = rest - share;
      }
      (P::all(1) - none * exp_nonpositive(min(P{} - rest, P{}))).store(chances);
      for (Index j = k; j < std::min(K_, k + P::size); j += Wide::size) {
        const Index lanes = std::min(kLanes<double>, K_ - j);
        const Wide chance = Wide::convert(chances + j - k, lanes);
        const Wide count = Wide::convert(means + j - k, lanes) / max(chance, Wide::all(1e-6));
        const Wide alpha = first_lanes(Wide::load(search_.alpha + j, lanes), lanes, Wide::all(1));
        const Wide rise = GammaFunctions(alpha + max(count, Wide::all(1))).digamma() -
                          GammaFunctions(alpha).digamma();
        fma(Wide::all(copies) * chance, rise, Wide::load(sums + j, lanes)).store(sums + j, lanes);
      }
    }
  }

  // γ from φ. Returns Σ |change|.
  double gather() {
    for (Index i = 0; i < length_; i += P::size) {
      const P count = P::load(&counts_[i]), inverse = P::all(1) / P::load(&norms_[i]);
      (count * inverse).store(&factors_[i]);
      (min(count, P::all(1)) * inverse).store(&owns_[i]);
    }
    P change{};
    const float *const factors = factors_.data(), *const terms = terms_.data();
    for_groups<4>(0, width_, P::size, [&]<int V>(Int<V>, Index k) LATENTX_INLINE {
      P even[V] = {}, odd[V] = {};
      const auto add = [&](P* sums, Index i) LATENTX_INLINE {
        LATENTX_UNROLL for (int v = 0; v < V; ++v)
          sums[v] = fma(P::all(factors[i]), P::load(terms + i * width_ + k + v * P::size), sums[v]);
      };
      for (Index i = 1; i < length_; i += 2) add(even, i - 1), add(odd, i);
      if (length_ % 2) add(even, length_ - 1);
      LATENTX_UNROLL for (int v = 0; v < V; ++v) {
        float* const gamma = &gamma_[k + v * P::size];
        const P next = even[v] + odd[v] + P::load(&alpha_[k + v * P::size]);
        change += max(next - P::load(gamma), P::load(gamma) - next);
        next.store(gamma);
      }
    });
    return change.sum();
  }

  // φ from γ, a pack of words at a time, so that their sums can be taken together.
  void spread() {
    alignas(kCacheLine) float sums[P::size * P::size];
    const Index width = width_;
    for (Index first = 0; first < length_; first += P::size) {
      const Index n = std::min(kLanes<float>, length_ - first);
      const float* const owns = &owns_[first];
      for_groups<4>(0, width, P::size, [&]<int V>(Int<V>, Index k) LATENTX_INLINE {
        P gamma[V], alpha[V];
        LATENTX_UNROLL for (int v = 0; v < V; ++v)
          gamma[v] = P::load(&gamma_[k + v * P::size]),
          alpha[v] = P::load(&alpha_[k + v * P::size]);
        float* terms = &terms_[first * width + k];
        const float* betas = &betas_[first * width + k];
        for (Index i = 0; i < n; ++i, terms += width, betas += width) {
          P sum = k ? P::load(sums + i * P::size) : P{};
          const P own = P::all(owns[i]);
          LATENTX_UNROLL for (int v = 0; v < V; ++v) {
            const P others = max(gamma[v] - own * P::load(terms + v * P::size), alpha[v]);
            const P term = others * P::load(betas + v * P::size);
            term.store(terms + v * P::size), sum += term;
          }
          sum.store(sums + i * P::size);
        }
      });
      for (Index i = n; i < P::size; ++i) P::all(1).store(sums + i * P::size);
      sums_of<float>(sums).store(&norms_[first]);
    }
  }

  const CollapsedTopics topics_;
  const DocumentSearch search_;
  const Index K_, width_;
  Buffer<float> alpha_, gamma_, totals_;
  Buffer<float> betas_, terms_, counts_, norms_, owns_, factors_;
  const double alpha_sum_;
  Index length_ = 0;
};

}  // namespace

Buffer<double> collapsed_posteriors(const Corpus& corpus, const CollapsedTopics& topics,
                                    const DocumentSearch& search, bool with_claims, float* shares,
                                    double* gammas, float* counts) {
  const Index K = topics.lambda.width;
  const double work = 16 + 4 * double(std::min<Index>(search.max_iter, 20));
  const Blocks blocks(corpus.n_documents, 1, work * (corpus.mean_length() + 8) * double(K + 16));
  Buffer<double> sums = parallel_sum(blocks, K + 1, [&] {
    return [&, document = Document(topics, search)](Index block, double* own) mutable {
      blocks.for_batches(block, [&](Index d, Index) {
        const Index first = corpus.starts[d];
        float* const kept = shares ? shares + first * K : nullptr;
        document.load(corpus.words + first, corpus.counts + first, corpus.starts[d + 1] - first,
                      corpus.weights[d], kept);
        document.solve();
        document.report(corpus.weights[d], with_claims, kept, gammas ? gammas + d * K : nullptr,
                        own);
      });
    };
  });
  if (!counts) return sums;
  for_counts_by_word(corpus, K, [&](Index d, Index at) LATENTX_INLINE {
    const float count = float(corpus.weights[d] * corpus.counts[at]);
    add_multiple(counts + corpus.words[at] * K, count, shares + at * K, K);
  });
  return sums;
}

}  // namespace latentx
