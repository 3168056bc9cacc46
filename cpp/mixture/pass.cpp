#include "mixture/pass.hpp"

#include "core/parallel.hpp"

namespace latentx {
namespace {

template <class T>
Blocks blocks_of(const Pass<T>& pass, Index n_sums) {
  Index batch = 0;
  double row_cost = 30.0 * double(pass.n_components);  // The exponentials.
  for (const Factor<T>* factor : pass.factors) {
    batch = std::max(batch, factor->batch);
    row_cost += factor->row_cost;
  }
  return Blocks(pass.n_rows, batch, (n_sums ? 2 : 1) * row_cost, 2 * n_sums);
}

template <class T>
struct Crew {
  Crew(const Pass<T>& pass, Index batch) : panel(pass.n_components, batch) {
    for (const Factor<T>* factor : pass.factors) workers.push_back(factor->worker(batch));
  }

  void evaluate(Index begin, Index count) {
    for (const auto& worker : workers) worker->evaluate(begin, count, panel);
  }

  Panel<T> panel;
  std::vector<std::unique_ptr<typename Factor<T>::Worker>> workers;
};

// A labelled row is impossible under every other component.
template <class T>
void keep_to_labels(Panel<T>& panel, const std::int32_t* labels, Index count) {
  using P = Pack<T>;
  const P never = P::all(-std::numeric_limits<T>::infinity());
  for (Index i = 0; i < count; i += P::size) {
    T lanes[P::size];
    for (Index a = 0; a < P::size; ++a) lanes[a] = i + a < count ? T(labels[i + a]) : T(-1);
    const P label = P::load(lanes);
    if (!less_bits(P::all(-1), label)) continue;
    for (Index k = 0; k < panel.n_components(); ++k) {
      const P miss = if_less(label, P{}, P{}, label - P::all(T(k)));
      if_less(P{}, miss * miss, never, P::load(panel[k] + i)).store(panel[k] + i);
    }
  }
}

}  // namespace

template <class T>
void Pass<T>::score(const Scores<T>& out) const {
  const Blocks blocks = blocks_of(*this, 0);
  parallel_for(blocks, [&] {
    return [&, crew = Crew<T>(*this, blocks.batch())](Index begin, Index count) mutable {
      crew.evaluate(begin, count);
      write_scores(crew.panel, begin, count, out);
    };
  });
}

template <class T>
typename Pass<T>::Totals Pass<T>::totals(Known known, const Buffer<T>& negligible) const {
  const bool with_sums = !negligible.empty();
  const Buffer<T> least = with_sums ? negligible : Buffer<T>(n_components);
  Index n_sums = 0;
  for (const Factor<T>* factor : factors) n_sums += with_sums ? factor->n_sums : 0;
  const Blocks blocks = blocks_of(*this, n_sums);
  Buffer<double> total = parallel_sum(blocks, n_sums + 1, [&] {
    return [&, crew = Crew<T>(*this, blocks.batch()),
            scales = BatchWeights<T>(known.weights, blocks.batch())](Index block,
                                                                     double* sums) mutable {
      const auto for_factors = [&](auto&& f) {
        double* own = sums;
        for (std::size_t i = 0; with_sums && i < factors.size(); own += factors[i++]->n_sums)
          f(*crew.workers[i], own);
      };
      blocks.for_batches(block, [&](Index begin, Index count) {
        crew.evaluate(begin, count);
        if (known.labels) keep_to_labels(crew.panel, known.labels + begin, count);
        sums[n_sums] += expectation(crew.panel, count, scales.read(begin, count), least.data());
        for_factors([&](auto& worker, double* own) { worker.accumulate(crew.panel, own); });
      });
      for_factors([](auto& worker, double* own) { worker.flush(own); });
    };
  });
  return {total.back(), std::move(total)};
}

template struct Pass<float>;
template struct Pass<double>;

}  // namespace latentx
