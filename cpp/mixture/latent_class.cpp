#include "mixture/latent_class.hpp"

#include "core/random.hpp"
#include "mixture/discrete_factor.hpp"
#include "mixture/experts.hpp"

namespace latentx {
namespace {

GaussianRows<double> joined(const ContinuousColumns& continuous, const DiscreteFactor& discrete) {
  return {continuous.rows.values, continuous.rows.has_holes, &discrete};
}

}  // namespace

void class_scores(const Answers& answers, const ClassTable& table,
                  const std::optional<ContinuousColumns>& continuous, const Scores<double>& out) {
  const DiscreteFactor discrete(answers, table, !continuous);
  if (continuous) return gaussian_scores(joined(*continuous, discrete), continuous->model, out);
  Pass<double>{answers.n_rows, table.n_components, {&discrete}}.score(out);
}

double class_statistics(const Answers& answers, Known known, const ClassTable& table,
                        const std::optional<ContinuousColumns>& continuous,
                        const GaussianMoments& out, double* level_counts) {
  const Index K = table.n_components;
  const DiscreteFactor discrete(answers, table, !continuous);
  if (continuous) {
    Buffer<double> sums;
    const double log_likelihood =
        gaussian_statistics(joined(*continuous, discrete), known, continuous->model, out, &sums);
    if (out.counts) discrete.finish(sums.data(), out.counts, level_counts);
    return log_likelihood;
  }
  const Pass<double> pass{answers.n_rows, K, {&discrete}};
  if (!out.counts) return pass.totals(known, {}).log_likelihood;
  const auto run = [&](bool keep_all) {
    const auto totals = pass.totals(known, negligible_shares<double>(table.weights, K, keep_all));
    discrete.finish(totals.sums.data(), out.counts, level_counts);
    return totals.log_likelihood;
  };
  const double log_likelihood = run(false);
  if (is_starved(out.counts, table.weights, K)) run(true);
  return log_likelihood;
}

void gated_class_scores(const Answers& answers, const ClassTable& table, const Factor<double>& gate,
                        const Scores<double>& out) {
  const DiscreteFactor discrete(answers, table, true);
  Pass<double>{answers.n_rows, table.n_components, {&discrete, &gate}}.score(out);
}

double gated_class_statistics(const Answers& answers, Weights weights, const ClassTable& table,
                              const Factor<double>& gate, double* counts, double* level_counts,
                              double* gate_sums) {
  const DiscreteFactor discrete(answers, table, true);
  const Pass<double> pass{answers.n_rows, table.n_components, {&discrete, &gate}};
  const auto totals = pass.totals({weights}, Buffer<double>(table.n_components, kNegligibleShare));
  discrete.finish(totals.sums.data(), counts, level_counts);
  std::copy_n(totals.sums.data() + discrete.n_sums, gate.n_sums, gate_sums);
  return totals.log_likelihood;
}

double class_update(const ClassTable& table, const double* level_counts, double alpha,
                    double* probabilities) {
  using P = Pack<double>;
  const Index L = table.n_levels();
  const Blocks blocks(table.n_components, 1, 100.0 * double(L + 1));
  return parallel_sum(blocks, 1, [&] {
    return [&](Index block, double* sum) {
      blocks.for_batches(block, [&](Index k, Index) {
        const double *const counts = level_counts + k * L, *const old = table.probabilities + k * L;
        double* const out = probabilities + k * L;
        for (Index j = 0; j < table.n_columns; ++j) {
          const Index first = table.offsets[j], end = table.offsets[j + 1];
          double total = 0;
          for (Index l = first; l < end; ++l) total += counts[l] + alpha;
          for (Index l = first; l < end; ++l)
            out[l] = total > 0 ? (counts[l] + alpha) / total : old[l];
        }
        P logs{};
        Index l = 0;
        for (; l + P::size <= L; l += P::size) logs += log(P::load(out + l));
        for (; l < L; ++l) *sum += std::log(out[l]);
        *sum += logs.sum();
      });
    };
  })[0];
}

void class_sample(const ClassTable& table, std::uint64_t seed, Index n_samples,
                  std::uint16_t* codes, std::int64_t* labels) {
  const Index K = table.n_components, L = table.n_levels(), d = table.n_columns;
  const ComponentDraws components(table.weights, K, seed);
  std::vector<double> cumulative(K * L);
  for (Index k = 0; k < K; ++k) {
    for (Index j = 0; j < d; ++j) {
      const Index first = k * L + table.offsets[j], end = k * L + table.offsets[j + 1];
      std::partial_sum(table.probabilities + first, table.probabilities + end, &cumulative[first]);
    }
  }
  parallel_for(Blocks(n_samples, 64, 100.0 * double(d + 1)), [&] {
    return [&, uniforms = Buffer<double>(d)](Index begin, Index count) mutable {
      for (Index i = begin; i < begin + count; ++i) {
        labels[i] = components.at(i);
        // The middle of the stream, far from the normal numbers and from the labels.
        const std::uint64_t counter = (std::uint64_t(1) << 63) + i * d;
        for (Index j = 0; j < d; ++j) uniforms[j] = uniform_at(seed, counter + j);
        for (Index j = 0; j < d; ++j) {
          const double* const levels = &cumulative[labels[i] * L + table.offsets[j]];
          codes[i * d + j] = std::uint16_t(
              draw_index(levels, table.offsets[j + 1] - table.offsets[j], uniforms[j]));
        }
      }
    };
  });
}

}  // namespace latentx
