#include "mixture/low_rank.hpp"

#include "bindings/scores.hpp"

namespace latentx::bindings::low_rank {
namespace {

using namespace py::literals;

// The tuple (weights, means, loadings, noise variances). There may be no factors.
struct ModelInput {
  ModelInput(const py::tuple& model, Index n_features)
      : means(points_input<double>(model[1], n_features, "the mean")),
        K(means.shape(0)),
        q(py::len(model[2][py::int_(0)])),
        d(means.shape(1)),
        weights(input<double>(model[0], {K}, "weights_")),
        loadings(input<double>(model[2], {K, q, d}, "components_")),
        noise(input<double>(model[3], {K, d}, "noise_variance_")),
        view{K, q, d, weights.data(), means.data(), loadings.data(), noise.data()} {}

  Array<double> means;
  Index K, q, d;
  Array<double> weights, loadings, noise;
  LowRankModel view;
};

py::array like(const CentredInput& X, const py::array& result) {
  const bool narrows = X.is_single() && result.dtype().kind() == 'f';
  return narrows ? py::array(Array<float>(result)) : result;
}

py::array scores(py::handle X, bool has_holes, const py::tuple& model, std::string_view output) {
  const CentredInput rows(X);
  const ModelInput m(model, rows.cols);
  return like(rows, run_scores<double>(output, rows.rows, m.K, [&](const auto& out) {
                low_rank_scores({rows.view, has_holes}, m.view, out);
              }));
}

py::tuple statistics(py::handle X, bool has_holes, py::handle sample_weight, py::handle labels,
                     const py::tuple& model) {
  const CentredInput rows(X);
  const ModelInput m(model, rows.cols);
  const KnownInput known(sample_weight, labels, rows.rows, m.K);
  Array<double> latent(Shape{m.K, m.q + 1, m.q + 1}), cross(Shape{m.K, m.q + 1, m.d});
  Array<double> squares(Shape{m.K, m.d}), seen(Shape{m.K, has_holes ? triangle(m.q + 1) : 0, m.d});
  const LowRankSums<double> out{latent.mutable_data(), cross.mutable_data(), squares.mutable_data(),
                                seen.mutable_data()};
  double total;
  run_released(
      [&] { total = low_rank_statistics({rows.view, has_holes}, known.view(), m.view, out); });
  const py::object by_feature = has_holes ? py::object(seen) : py::none();
  return py::make_tuple(total, py::make_tuple(latent, cross, squares, by_feature));
}

py::tuple update(const py::tuple& model, const py::tuple& sums, py::handle free) {
  const ModelInput m(model, kAny);
  const auto latent = input<double>(sums[0], {m.K, m.q + 1, m.q + 1}, "latent");
  const auto cross = input<double>(sums[1], {m.K, m.q + 1, m.d}, "cross");
  const auto squares = input<double>(sums[2], {m.K, m.d}, "squares");
  const OptionalInput<double> seen(sums[3], {m.K, triangle(m.q + 1), m.d}, "seen");
  const auto flags = input<bool>(free, {m.K, 2}, "free");
  const Shape by_feature{m.K, m.d};
  Array<double> means(by_feature), loadings(Shape{m.K, m.q, m.d});
  Array<double> residuals(by_feature), counts(by_feature);
  const LowRankUpdate out{means.mutable_data(), loadings.mutable_data(), residuals.mutable_data(),
                          counts.mutable_data()};
  run_released([&] {
    low_rank_update(m.view, {latent.data(), cross.data(), squares.data(), seen.data}, flags.data(),
                    out);
  });
  return py::make_tuple(means, loadings, residuals, counts);
}

py::array impute(py::handle X, const py::tuple& model) {
  const CentredInput rows(X);
  const ModelInput m(model, rows.cols);
  py::array filled = X.attr("copy")("C");
  std::variant<float*, double*> out = static_cast<double*>(filled.mutable_data());
  if (rows.is_single()) out = static_cast<float*>(filled.mutable_data());
  run_released([&] { low_rank_impute(rows.view, m.view, out); });
  return filled;
}

py::array factors(py::handle X, bool has_holes, const py::tuple& model) {
  const CentredInput rows(X);
  const ModelInput m(model, rows.cols);
  Array<double> Z(Shape{rows.rows, m.q});
  run_released(
      [&, out = Z.mutable_data()] { low_rank_factors({rows.view, has_holes}, m.view, out); });
  return like(rows, Z);
}

py::tuple sample(const py::tuple& model, std::uint64_t seed, Index n_samples) {
  const ModelInput m(model, kAny);
  if (n_samples < 1) throw py::value_error("n_samples must be positive");
  Array<double> X(Shape{n_samples, m.d});
  Array<std::int64_t> labels(n_samples);
  run_released([&, rows = X.mutable_data(), components = labels.mutable_data()] {
    low_rank_sample(m.view, seed, n_samples, rows, components);
  });
  return py::make_tuple(X, labels);
}

}  // namespace

void bind(py::module_& module) {
  module.def("low_rank_scores", scores, "X"_a, "has_holes"_a, "model"_a, "output"_a);
  module.def("low_rank_statistics", statistics, "X"_a, "has_holes"_a, "sample_weight"_a, "labels"_a,
             "model"_a);
  module.def("low_rank_update", update, "model"_a, "sums"_a, "free"_a);
  module.def("low_rank_impute", impute, "X"_a, "model"_a);
  module.def("low_rank_factors", factors, "X"_a, "has_holes"_a, "model"_a);
  module.def("low_rank_sample", sample, "model"_a, "seed"_a, "n_samples"_a);
}

}  // namespace latentx::bindings::low_rank
