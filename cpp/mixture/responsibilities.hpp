// From log π_k p(x | k) to responsibilities: the step that every kind of mixture shares.
#pragma once

#include <cmath>

#include "core/exp_log.hpp"
#include "core/tile.hpp"

namespace latentx {

// What a scoring pass writes: one of these is not null.
template <class T>
struct Scores {
  T* log_densities = nullptr;      // n_rows
  T* responsibilities = nullptr;   // n_rows x n_components
  std::int64_t* labels = nullptr;  // n_rows
  T* entropies = nullptr;          // n_rows: −Σ r log r
};

template <class T>
EIGEN_ALWAYS_INLINE void require_finite(Pack<T> values) {
  if (!std::isfinite((values * Pack<T>{}).sum())) throw NotFinite();
}

// Turns the log joint densities in `panel` into responsibilities, by the log-sum-exp. Calls
// take(first_row, log p(x)) for each pack of rows, and stores keep(k, first_row, responsibility).
template <class T, class Take, class Keep>
void normalise(Panel<T>& panel, Index count, Take take, Keep keep) {
  using P = Pack<T>;
  const Index n_components = panel.n_components();
  P check{};
  for_strips<T>(count, [&]<int V>(Int<V>, Index first) LATENTX_INLINE {
    const auto for_cells = [&](auto&& f) LATENTX_INLINE {
      for (Index k = 0; k < n_components; ++k) {
        T* const cells = panel[k] + first;
        LATENTX_UNROLL for (int v = 0; v < V; ++v)
          f(k, v, cells + v * P::size);
      }
    };
    P top[V], total[V] = {};
    LATENTX_UNROLL for (int v = 0; v < V; ++v)
      top[v] = P::load(panel[0] + first + v * P::size);
    for_cells([&](Index, int v, T* cell) LATENTX_INLINE { top[v] = max(top[v], P::load(cell)); });
    for_cells([&](Index, int v, T* cell) LATENTX_INLINE {
      const P ratio = exp_nonpositive(P::load(cell) - top[v]);
      ratio.store(cell);
      total[v] += ratio;
    });
    LATENTX_UNROLL for (int v = 0; v < V; ++v) {
      const P log_density = top[v] + log(total[v]);
      check = fma(log_density, P{}, check);
      take(first + v * P::size, log_density);
      total[v] = P::all(1) / total[v];
    }
    for_cells([&](Index k, int v, T* cell) LATENTX_INLINE {
      keep(k, first + v * P::size, P::load(cell) * total[v]).store(cell);
    });
  });
  require_finite(check);
}

// The first most probable component of each row.
template <class T>
void most_probable(const Panel<T>& panel, Index count, std::int64_t* labels) {
  using P = Pack<T>;
  P check{};
  for_strips<T>(count, [&]<int V>(Int<V>, Index first) LATENTX_INLINE {
    P top[V], label[V] = {};
    LATENTX_UNROLL for (int v = 0; v < V; ++v)
      top[v] = P::load(panel[0] + first + v * P::size);
    for (Index k = 1; k < panel.n_components(); ++k) {
      LATENTX_UNROLL for (int v = 0; v < V; ++v) {
        const P value = P::load(panel[k] + first + v * P::size);
        label[v] = if_less(top[v], value, P::all(T(k)), label[v]);
        top[v] = max(top[v], value);
      }
    }
    T found[V * P::size];
    LATENTX_UNROLL for (int v = 0; v < V; ++v) {
      check = fma(top[v], P{}, check);
      label[v].store(found + v * P::size);
    }
    const Index n = std::min<Index>(V * P::size, count - first);
    for (Index i = 0; i < n; ++i) labels[first + i] = std::int32_t(found[i]);
  });
  require_finite(check);
}

// Writes the scores of rows [begin, begin + count) from their log joint densities.
template <class T>
void write_scores(Panel<T>& panel, Index begin, Index count, const Scores<T>& out) {
  using P = Pack<T>;
  if (out.labels) return most_probable(panel, count, out.labels + begin);
  normalise(
      panel, count,
      [&](Index i, Pack<T> log_density) LATENTX_INLINE {
        if (out.log_densities)
          log_density.store(out.log_densities + begin + i, std::min(kLanes<T>, count - i));
      },
      [](Index, Index, Pack<T> responsibility) LATENTX_INLINE { return responsibility; });
  if (out.responsibilities)
    panel.copy_to_rows(count, out.responsibilities + begin * panel.n_components());
  for (Index i = 0; i < count && out.entropies; i += P::size) {
    P entropy{};
    for (Index k = 0; k < panel.n_components(); ++k) {
      const P r = P::load(panel[k] + i);
      entropy = entropy - r * log(max(r, P::all(std::numeric_limits<T>::min())));
    }
    entropy.store(out.entropies + begin + i, std::min(kLanes<T>, count - i));
  }
}

// A batch's sample weights in the data's precision, with zeros that fill up the last pack.
template <class T>
class BatchWeights {
 public:
  BatchWeights(Weights weights, Index batch)
      : weights_(weights), values_(round_up(batch, kLanes<T>), T(1)) {}

  const T* read(Index begin, Index count) {
    if (weights_.values) {
      std::copy_n(weights_.values + begin, count, values_.data());
    } else if (values_[count - 1] == 0) {
      std::fill_n(values_.begin(), count, T(1));
    }
    std::fill(values_.begin() + count, values_.end(), T(0));
    return values_.data();
  }

 private:
  Weights weights_;
  Buffer<T> values_;
};

// The E-step on a batch: leaves weight × responsibility in `panel`, with exact zeros for the
// responsibilities below negligible[k], and returns Σ weight × log p(x).
template <class T>
double expectation(Panel<T>& panel, Index count, const T* weights, const T* negligible) {
  using P = Pack<T>;
  double terms[P::size] = {};
  normalise(
      panel, count,
      [&](Index i, P log_density)
          LATENTX_INLINE { (log_density * P::load(weights + i)).add_to(terms); },
      [=](Index k, Index i, P responsibility) LATENTX_INLINE {
        return if_less(responsibility, P::all(negligible[k]), P{}, responsibility) *
               P::load(weights + i);
      });
  double sum = 0;
  for (const double term : terms) sum += term;
  return sum;
}

}  // namespace latentx
