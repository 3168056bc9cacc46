#include "mixture/experts.hpp"

#include "core/parallel.hpp"

namespace latentx {
namespace {

using P = Pack<double>;

// The values of linear maps on a batch.
struct Outputs {
  Outputs(const LinearMaps& source, Index batch)
      : model(source), design(source.design, batch), values(source.n_maps(), batch) {}

  void evaluate(Index begin, Index count) {
    design.load(begin, count);
    design.apply(model.maps, values);
  }

  // Turns each group into its softmax, and calls take(group, member, first_row, log softmax).
  template <class Take>
  EIGEN_ALWAYS_INLINE void normalise(Take take) {
    Buffer<P>& shifted = scratch;
    shifted.resize(model.size);
    for (Index group = 0; group < model.n_groups; ++group) {
      for (Index i = 0; i < design.padded(); i += P::size) {
        double* const first = values[group * model.size] + i;
        const Index stride = values.stride(), size = model.size;
        P top = P::load(first), total{};
        for (Index c = 1; c < size; ++c) top = max(top, P::load(first + c * stride));
        for (Index c = 0; c < size; ++c) {
          const P ratio = exp_nonpositive(shifted[c] = P::load(first + c * stride) - top);
          ratio.store(first + c * stride), total += ratio;
        }
        const P level = log(total), inverse = P::all(1) / total;
        for (Index c = 0; c < size; ++c) {
          (P::load(first + c * stride) * inverse).store(first + c * stride);
          take(group, c, i, shifted[c] - level);
        }
      }
    }
  }

  const LinearMaps model;
  DesignPanel design;
  Panel<double> values;
  Buffer<P> scratch;
};

struct SoftmaxWorker : Factor<double>::Worker {
  SoftmaxWorker(const LinearMaps& model, Index batch)
      : outputs(model, batch), curvatures(model.n_groups * model.n_curvatures(), batch) {}

  // weight(group, i) is a pack of rows' weight, and hits(group, c, i) its part that chose c.
  template <class Weight, class Hits>
  EIGEN_ALWAYS_INLINE void add(double* sums, Weight weight, Hits hits) {
    const LinearMaps& model = outputs.model;
    const P negligible = P::all(kNegligibleShare);
    for (Index group = 0; group < model.n_groups; ++group) {
      for (Index i = 0; i < outputs.design.padded(); i += P::size) {
        const P w = weight(group, i);
        for (Index c = 0; c < model.size; ++c) {
          double* const cell = outputs.values[group * model.size + c] + i;
          const P p = if_less(P::load(cell), negligible, P{}, P::load(cell));
          (hits(group, c, i) - w * p).store(cell);
          if (c < model.n_curvatures())
            (w * p * (P::all(1) - p)).store(curvatures[group * model.n_curvatures() + c] + i);
        }
      }
    }
    outputs.design.add_rows(outputs.values, sums);
    outputs.design.add_squares(curvatures, curvatures.n_components(),
                               sums + model.n_maps() * model.design.width());
  }

  Outputs outputs;
  Panel<double> curvatures;
};

struct GateWorker : SoftmaxWorker {
  GateWorker(const LinearMaps& model, Index batch, bool first)
      : SoftmaxWorker(model, batch), is_first(first) {}

  void evaluate(Index begin, Index count, Panel<double>& panel) override {
    outputs.evaluate(begin, count);
    outputs.normalise([&](Index, Index k, Index i, P log_weight) LATENTX_INLINE {
      (is_first ? log_weight : log_weight + P::load(panel[k] + i)).store(panel[k] + i);
    });
  }

  void accumulate(const Panel<double>& r, double* sums) override {
    const auto hits = [&](Index, Index k, Index i) LATENTX_INLINE { return P::load(r[k] + i); };
    const auto weight = [&](Index, Index i) LATENTX_INLINE {
      P total{};
      for (Index k = 0; k < r.n_components(); ++k) total += hits(0, k, i);
      return total;
    };
    add(sums, weight, hits);
  }

  const bool is_first;
};

struct LogisticWorker : SoftmaxWorker {
  LogisticWorker(const LinearMaps& model, Index batch, const std::int32_t* all)
      : SoftmaxWorker(model, batch), classes(all), own(round_up(batch, P::size)) {}

  void evaluate(Index begin, Index count, Panel<double>& panel) override {
    outputs.evaluate(begin, count);
    std::copy_n(classes + begin, count, own.begin());
    outputs.normalise([&](Index k, Index c, Index i, P log_chance) LATENTX_INLINE {
      (P::load(panel[k] + i) + if_chosen(c, i, log_chance)).store(panel[k] + i);
    });
  }

  void accumulate(const Panel<double>& r, double* sums) override {
    const auto weight = [&](Index k, Index i) LATENTX_INLINE { return P::load(r[k] + i); };
    add(sums, weight,
        [&](Index k, Index c, Index i) LATENTX_INLINE { return if_chosen(c, i, weight(k, i)); });
  }

  EIGEN_ALWAYS_INLINE P if_chosen(Index c, Index i, P value) const {
    return if_equal(P::load(&own[i]), P::all(double(c)), value, P{});
  }

  const std::int32_t* const classes;
  Buffer<double> own;
};

struct GaussianWorker : Factor<double>::Worker {
  GaussianWorker(const LinearMaps& model, Index batch, const double* levels)
      : outputs(model, batch), constants(levels) {}

  void evaluate(Index begin, Index count, Panel<double>& panel) override {
    outputs.evaluate(begin, count);
    const Index size = outputs.model.size;
    for (Index k = 0; k < outputs.model.n_groups; ++k) {
      for (Index i = 0; i < count; i += P::size) {
        P value = P::load(panel[k] + i) + P::all(constants[k]);
        for (Index j = 0; j < size; ++j) {
          const P residual = P::load(outputs.values[k * size + j] + i);
          value = fma(P::all(-0.5) * residual, residual, value);
        }
        value.store(panel[k] + i);
      }
    }
  }

  void accumulate(const Panel<double>& r, double* sums) override {
    outputs.design.add_squares(r, r.n_components(), sums);
  }

  Outputs outputs;
  const double* const constants;
};

template <class Own, class Extra>
struct LinearFactor : Factor<double> {
  LinearFactor(const LinearMaps& source, Extra given, Index n_rows, Index n_squares)
      : model(source), extra(given) {
    const Index width = model.design.width();
    batch = model.design.batch();
    n_sums = n_rows * width + n_squares * triangle(width);
    row_cost = double(n_sums + model.n_maps() * (width + 30) + 10 * width);
  }

  std::unique_ptr<Worker> worker(Index size) const override {
    return std::make_unique<Own>(model, size, extra);
  }

  const LinearMaps model;
  const Extra extra;
};

}  // namespace

std::unique_ptr<Factor<double>> gate_factor(const LinearMaps& gate, bool is_first) {
  return std::make_unique<LinearFactor<GateWorker, bool>>(gate, is_first, gate.size,
                                                          gate.n_curvatures());
}

std::unique_ptr<Factor<double>> gaussian_experts(const LinearMaps& experts,
                                                 const double* constants) {
  return std::make_unique<LinearFactor<GaussianWorker, const double*>>(experts, constants, 0,
                                                                       experts.n_groups);
}

std::unique_ptr<Factor<double>> logistic_experts(const LinearMaps& experts,
                                                 const std::int32_t* classes) {
  return std::make_unique<LinearFactor<LogisticWorker, const std::int32_t*>>(
      experts, classes, experts.n_maps(), experts.n_groups * experts.n_curvatures());
}

void blend_experts(const LinearMaps& gate, const LinearMaps& experts, bool softmax,
                   const double* noise, double* means, double* variances) {
  const Index K = gate.size, size = experts.size;
  const Blocks blocks(experts.design.X->rows(), experts.design.batch(),
                      double((K + experts.n_maps() + 8) * (experts.design.width() + 30)));
  parallel_for(blocks, [&] {
    return [&, shares = Outputs(gate, blocks.batch()), parts = Outputs(experts, blocks.batch()),
            mean = Panel<double>(size, blocks.batch()),
            variance = Panel<double>(size, blocks.batch())](Index begin, Index count) mutable {
      const auto ignore = [](Index, Index, Index, P) {};
      shares.evaluate(begin, count), shares.normalise(ignore);
      parts.evaluate(begin, count);
      if (softmax) parts.normalise(ignore);
      P check{};
      for (Index j = 0; j < size; ++j) {
        for (Index i = 0; i < count; i += P::size) {
          P sum{}, spread{};
          for (Index k = 0; k < K; ++k)
            sum = fma(P::load(shares.values[k] + i), P::load(parts.values[k * size + j] + i), sum);
          for (Index k = 0; variances && k < K; ++k) {
            const P miss = P::load(parts.values[k * size + j] + i) - sum;
            const P square = fma(miss, miss, P::all(noise[k * size + j]));
            spread = fma(P::load(shares.values[k] + i), square, spread);
          }
          sum.store(mean[j] + i), spread.store(variance[j] + i);
          check = fma(sum + spread, P{}, check);
        }
      }
      require_finite(check);
      mean.copy_to_rows(count, means + begin * size);
      if (variances) variance.copy_to_rows(count, variances + begin * size);
    };
  });
}

}  // namespace latentx
