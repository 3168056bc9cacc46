#include <cmath>
#include <numeric>

#include "core/gamma_functions.hpp"
#include "membership/topics.hpp"

namespace latentx {
namespace {

using P = Pack<double>;

// Weights stay above exp of this, so that a product of two is a normal number.
constexpr double kLeastLog = -300;
// In tokens: a topic that can claim less than the first rests until it can claim the second.
constexpr double kDropBelow = 1e-13, kReviveAbove = 1e-11;

// One document's fixed point, γ_k = α_k + θ_k Σ_w c_w β_kw / Σ_j θ_j β_jw with θ = exp ψ(γ). Its
// words fill the lanes, so a topic that has died out is simply a row that is not read.
class Document {
 public:
  Document(const Rows<double>& weights, const DocumentSearch& search)
      : weights_(weights),
        search_(search),
        K_(weights.width),
        live_(K_),
        alpha_(K_ + P::size),
        gamma_(alpha_),
        theta_(alpha_),
        rests_(alpha_),
        claims_((K_ + P::size) * P::size),
        dormant_(digamma(*std::max_element(search.alpha, search.alpha + K_))) {
    for (Index k = 0; k < K_; ++k) log_gammas_.push_back(log_gamma(search.alpha[k]));
    alpha_sum_ = std::accumulate(search.alpha, search.alpha + K_, 0.0);
  }

  void load(const std::int32_t* words, const double* counts, Index length) {
    length_ = length, n_packs_ = ceil_div(length, P::size);
    stride_ = (n_packs_ | 1) * P::size;
    table_.resize(std::max<Index>(table_.size(), K_ * stride_));
    counts_.assign(stride_, 0.0), norms_.resize(stride_);
    std::copy_n(counts, length, counts_.begin());
    transpose_matrix<double>(
        length, K_,
        [rows = weights_, words](Index i, Index k, Index lanes)
            LATENTX_INLINE { return P::load(rows[words[i]] + k, lanes); },
        [table = table_.data(), stride = stride_](Index k, Index i, P pack)
            LATENTX_INLINE { pack.store(table + k * stride + i); });
  }

  void solve(double* gamma) {
    revive(gamma);
    for (Index iteration = 0; iteration < search_.max_iter; ++iteration) {
      const double reach = pass_checked(true, gamma);
      const double change = update(reach, gamma);
      exponentiate();
      if (change < search_.tolerance * double(K_)) break;
      if (n_packs_ * n_live_ > 10'000) checkpoint();
    }
    pass_checked(false, gamma);
    for (Index a = 0; a < n_live_; ++a) gamma[live_[a]] = gamma_[a];
  }

  // Without the words' offsets.
  double bound() const {
    P sum{}, length{}, excess{};
    for (Index i = 0; i < length_; i += P::size) {
      const P count = P::load(&counts_[i]);
      sum = fma(count, log(P::load(&norms_[i])), sum), length += count;
    }
    double prior = 0;
    for (Index a = 0; a < n_live_; a += P::size) {
      const Index lanes = std::min(kLanes<double>, n_live_ - a);
      const P gamma = P::load(&gamma_[a]), alpha = P::load(&alpha_[a]);
      const GammaFunctions at(gamma);
      const auto kept = [&](P x) { return first_lanes(x, lanes, P{}); };
      sum += kept(fma(alpha - gamma, at.digamma(), at.log_gamma()));
      excess += kept(gamma - alpha);
    }
    for (Index a = 0; a < n_live_; ++a) prior += log_gammas_[live_[a]];
    const double gamma_sum = alpha_sum_ + excess.sum();
    return sum.sum() - prior + length.sum() * shift_ +
           (excess - length).sum() * digamma(gamma_sum) + log_gamma(alpha_sum_) -
           log_gamma(gamma_sum);
  }

  // The two factors of the expected counts: θ, and c_w / Σ_j θ_j β_jw.
  void write_factors(double copies, double* theta, double* ratios) const {
    std::fill_n(theta, K_, 0.0);
    for (Index a = 0; a < n_live_; ++a) theta[live_[a]] = copies * theta_[a];
    for (Index i = 0; i < length_; ++i) ratios[i] = counts_[i] / norms_[i];
  }

 private:
  void revive(const double* gamma) {
    n_live_ = K_;
    std::iota(live_.begin(), live_.end(), 0);
    std::copy_n(search_.alpha, K_, alpha_.begin());
    std::copy_n(gamma, K_, gamma_.begin());
    exponentiate();
  }

  // θ = exp(ψ(γ) − shift).
  void exponentiate() {
    P::all(gamma_[0]).store(&gamma_[n_live_]);
    P top = P::all(-std::numeric_limits<double>::infinity());
    for (Index a = 0; a < n_live_; a += P::size) {
      const GammaFunctions at(P::load(&gamma_[a]));
      at.z.store(&theta_[a]), at.rest.store(&rests_[a]);
      top = max(top, at.rest);
    }
    shift_ = top.greatest();
    for (Index a = 0; a < n_live_; a += P::size) {
      const P rest = max(P::load(&rests_[a]) - P::all(shift_), P::all(kLeastLog));
      (P::load(&theta_[a]) * exp_nonpositive(rest)).store(&theta_[a]);
    }
  }

  double pass_checked(bool with_claims, double* gamma) {
    const double reach = pass(with_claims);
    if (n_live_ == K_ || std::exp(std::max(dormant_ - shift_, kLeastLog)) * reach < kReviveAbove)
      return reach;
    for (Index a = 0; a < n_live_; ++a) gamma[live_[a]] = gamma_[a];
    revive(gamma);
    return pass(with_claims);
  }

  // Leaves each word's Σ_j θ_j β_jw in norms_. Returns Σ c_w over that, which bounds any claim.
  double pass(bool with_claims) {
    constexpr int kWidest = 8;
    P reach{};
    const Index n_live = n_live_, stride = stride_;
    const std::int32_t* const live = live_.data();
    const double* const theta = theta_.data();
    double* const claims = claims_.data();
    if (n_packs_ == 0) std::fill(claims_.begin(), claims_.end(), 0.0);
    for (Index first = 0, left = ceil_div(n_packs_, kWidest); left > 0; --left) {
      const Index width = ceil_div(n_packs_ - first, left), i = first * P::size;
      const double* const table = table_.data() + i;
      with_size<kWidest>(width, [&]<int V>(Int<V>) LATENTX_INLINE {
        P r[V] = {};
        for (Index a = 0; a < n_live; ++a) {
          const double* const row = table + live[a] * stride;
          LATENTX_UNROLL for (int v = 0; v < V; ++v)
            r[v] = fma(P::all(theta[a]), P::load(row + v * P::size), r[v]);
        }
        LATENTX_UNROLL for (int v = 0; v < V; ++v) {
          r[v].store(&norms_[i + v * P::size]);
          reach += r[v] = P::load(&counts_[i + v * P::size]) / r[v];
        }
        for (Index a = 0; with_claims && a < n_live; ++a) {
          const double* const row = table + live[a] * stride;
          P claim = first ? P::load(claims + a * P::size) : P{};
          LATENTX_UNROLL for (int v = 0; v < V; ++v)
            claim = fma(r[v], P::load(row + v * P::size), claim);
          claim.store(claims + a * P::size);
        }
      });
      first += width;
    }
    return reach.sum();
  }

  // Returns Σ |change|. Topics that are dropped are written to `gamma`.
  double update(double reach, double* gamma) {
    P change{};
    std::uint32_t any_dead = 0;
    const double bar = kDropBelow / reach;
    for (Index a = 0; a < n_live_; a += P::size) {
      const Index lanes = std::min(kLanes<double>, n_live_ - a);
      const P theta = P::load(&theta_[a]);
      const P next = fma(theta, sums_of<double>(&claims_[a * P::size]), P::load(&alpha_[a]));
      const P step = first_lanes(next - P::load(&gamma_[a]), lanes, P{});
      change += max(step, P{} - step);
      next.store(&gamma_[a]);
      any_dead |= less_bits(theta, P::all(bar)) & ((1u << lanes) - 1);
    }
    if (any_dead && length_ > 0 && std::exp(dormant_ - shift_) < bar) {
      Index kept = 0;
      for (Index a = 0; a < n_live_; ++a) {
        gamma[live_[a]] = alpha_[a];
        live_[kept] = live_[a], alpha_[kept] = alpha_[a], gamma_[kept] = gamma_[a];
        kept += theta_[a] >= bar || theta_[a] >= 1;
      }
      n_live_ = kept;
    }
    return change.sum();
  }

  const Rows<double> weights_;
  const DocumentSearch search_;
  const Index K_;
  // The topics in play, and their values in that order.
  std::vector<std::int32_t> live_;
  Buffer<double> alpha_, gamma_, theta_, rests_, claims_;
  Buffer<double> table_, counts_, norms_, log_gammas_;
  // The greatest ψ(γ) of a topic that is left out.
  const double dormant_;
  double alpha_sum_, shift_ = 0;
  Index length_ = 0, n_packs_ = 0, stride_ = 0, n_live_ = 0;
};

}  // namespace

double topic_weights(const Rows<double>& lambda, const double* totals, double eta, double* weights,
                     double* offsets) {
  const Index K = lambda.width;
  Buffer<double> levels(round_up(K, P::size));
  for (Index k = 0; k < K; ++k) levels[k] = digamma(totals[k]);
  const P prior = P::all(eta), log_gamma_prior = P::all(log_gamma(eta));
  const P digamma_prior = P::all(digamma(eta));
  const Blocks blocks(lambda.count, 32, 200.0 * double(K + 4));
  return parallel_sum(blocks, 1, [&] {
    return [&, logs = Buffer<double>(32 * levels.size())](Index block, double* sum) mutable {
      blocks.for_batches(block, [&](Index begin, Index count) {
        P terms{};
        for (Index w = begin; w < begin + count; ++w) {
          double* const own = &logs[(w - begin) * levels.size()];
          P top = P::all(-1e300);
          for_packs<double>(K, [&](auto, Index k, auto lanes) LATENTX_INLINE {
            const P x = first_lanes(P::load(lambda[w] + k, lanes), lanes, prior);
            P expected = digamma_prior - P::load(&levels[k]);
            if (less_bits(prior, x) | less_bits(x, prior)) {
              const GammaFunctions at(x);
              expected = at.digamma() - P::load(&levels[k]);
              terms += fma(x - prior, expected, log_gamma_prior - at.log_gamma());
            }
            expected.store(own + k);
            top = max(top, first_lanes(expected, lanes, top));
          });
          offsets[w] = top.greatest();
        }
        for (Index w = begin; w < begin + count; ++w) {
          const double* const own = &logs[(w - begin) * levels.size()];
          for_packs<double>(K, [&](auto, Index k, auto lanes) LATENTX_INLINE {
            exp_nonpositive(max(P::load(own + k) - P::all(offsets[w]), P::all(kLeastLog)))
                .store(weights + w * K + k, lanes);
          });
        }
        *sum += terms.sum();
      });
    };
  })[0];
}

void topic_posteriors(const Corpus& corpus, const Rows<double>& weights, const double* offsets,
                      const DocumentSearch& search, double* gammas, double* bounds,
                      double* counts) {
  const Index K = weights.width;
  const auto thetas = std::make_unique_for_overwrite<double[]>(counts ? corpus.n_documents * K : 0);
  const auto ratios = std::make_unique_for_overwrite<double[]>(counts ? corpus.size() : 0);
  const double cost = 100 * (corpus.mean_length() + 30) * double(K + 8);
  parallel_for(Blocks(corpus.n_documents, 1, cost), [&] {
    return [&, document = Document(weights, search)](Index d, Index) mutable {
      const Index first = corpus.starts[d], end = corpus.starts[d + 1];
      document.load(corpus.words + first, corpus.counts + first, end - first);
      document.solve(gammas + d * K);
      double bound = document.bound();
      for (Index at = first; at < end; ++at) bound += corpus.counts[at] * offsets[corpus.words[at]];
      bounds[d] = bound;
      if (counts) document.write_factors(corpus.weights[d], &thetas[d * K], ratios.get() + first);
    };
  });
  if (!counts) return;
  for_counts_by_word(corpus, K, [&](Index d, Index at) LATENTX_INLINE {
    double* const row = counts + corpus.words[at] * K;
    const double *const weight = weights[corpus.words[at]], *const theta = &thetas[d * K];
    const P ratio = P::all(ratios[at]);
    for_packs<double>(K, [&](auto, Index k, auto lanes) LATENTX_INLINE {
      const P share = P::load(weight + k, lanes) * P::load(theta + k, lanes);
      fma(ratio, share, P::load(row + k, lanes)).store(row + k, lanes);
    });
  });
}

}  // namespace latentx
