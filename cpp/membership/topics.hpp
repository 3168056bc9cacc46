// The kernels of latent Dirichlet allocation. Tables are n_words x n_topics and row-major, so that
// a word's topics are adjacent.
#pragma once

#include <bit>

#include "core/parallel.hpp"
#include "core/rows.hpp"

namespace latentx {

// The positive counts of each document, and how many copies of it there are.
struct Corpus {
  Index n_documents;
  const std::int64_t* starts;
  const std::int32_t* words;
  const double* counts;
  Weights weights;

  Index size() const { return starts[n_documents]; }
  double mean_length() const { return 1.0 + double(size()) / double(n_documents); }
};

// A document's iterations stop when the mean change of γ falls below the tolerance.
struct DocumentSearch {
  const double* alpha;
  Index max_iter;
  double tolerance;
};

// Writes exp(E log β − offset) under Dirichlet(λ), where a word's offset makes its greatest weight
// 1. Returns Σ (λ − η) E log β − Σ [log Γ(λ) − log Γ(η)].
double topic_weights(const Rows<double>& lambda, const double* totals, double eta, double* weights,
                     double* offsets);

// The variational E-step from the γ that `gammas` holds. Writes each document's bound, and adds to
// the expected counts unless they are null. No weight may be above 1.
void topic_posteriors(const Corpus& corpus, const Rows<double>& weights, const double* offsets,
                      const DocumentSearch& search, double* gammas, double* bounds, double* counts);

struct CollapsedTopics {
  // The counts with their prior, and their sums over the whole vocabulary.
  Rows<float> lambda;
  const float* totals;
  // If positive, λ counts these very documents, and is at least this without them.
  float least;
};

// CVB0, from `shares` (size x n_topics) if λ counts them. Writes them and γ, and adds to `counts`,
// unless they are null. Returns each topic's Σ_d E [ψ(α + n) − ψ(α)], or zeros, and then the
// log-likelihood of each word given all the others.
Buffer<double> collapsed_posteriors(const Corpus& corpus, const CollapsedTopics& topics,
                                    const DocumentSearch& search, bool with_claims, float* shares,
                                    double* gammas, float* counts);

// Lists, end to end: each document's words, or the places of each word's tokens.
struct TokenLists {
  Index count;
  const std::int64_t* starts;
  const std::int32_t* entries;
};

// Extra prior counts: the rising places in a table, and their amounts.
struct Seeds {
  Index count;
  const std::int64_t* cells;
  const double* amounts;
};

// Draws each topic from Dirichlet(η + seeds + counts). Adds the counts to any `tally`.
void draw_topics(const TokenLists& places, const std::int32_t* assignments, Index n_topics,
                 double eta, const Seeds& seeds, std::uint64_t seed, double* topics, double* tally);

// Draws each token's topic given the topics and the rest of its document. Returns
// each topic's Σ_d ψ(α + n) − ψ(α), and then the log-likelihood of each word given those.
Buffer<double> draw_assignments(const TokenLists& documents, const Rows<double>& topics,
                                const double* alpha, std::uint64_t seed, std::int32_t* assignments);

// Calls f(document, entry) on every count. Each word belongs to one thread, which meets its counts
// in order, so f may add to the word's row of a table.
template <class F>
void for_counts_by_word(const Corpus& corpus, Index n_topics, F f) {
  const double cost = 16.0 * double(corpus.size()) * double(n_topics + 8);
  const Index n_parts = std::bit_floor(unsigned(Blocks(64, 1, cost / 64).team_size()));
  parallel_for(Blocks(n_parts, 1, 1e9), [&] {
    return [&, own = std::vector<std::int64_t>()](Index part, Index) mutable {
      for (Index d = 0; d < corpus.n_documents; ++d) {
        checkpoint();
        own.resize(std::max<Index>(own.size(), corpus.starts[d + 1] - corpus.starts[d]));
        Index n_own = 0;
        for (Index at = corpus.starts[d], end = corpus.starts[d + 1]; at < end; ++at)
          own[n_own] = at, n_own += (corpus.words[at] >> 3 & (n_parts - 1)) == part;
        for (Index i = 0; i < n_own; ++i) f(d, own[i]);
      }
    };
  });
}

// row += factor × values
template <class T>
EIGEN_ALWAYS_INLINE void add_multiple(T* row, T factor, const T* values, Index width) {
  using P = Pack<T>;
  for_packs<T>(width, [&](auto, Index k, auto lanes) LATENTX_INLINE {
    fma(P::all(factor), P::load(values + k, lanes), P::load(row + k, lanes)).store(row + k, lanes);
  });
}

}  // namespace latentx
