#include "bindings/module.hpp"
#include "linear/factors.hpp"
#include "linear/sources.hpp"

namespace latentx::bindings::linear {
namespace {

using namespace py::literals;

Matrix matrix_input(py::handle object, const Shape& shape, const char* name) {
  const Array<double> array = input<double>(object, shape, name);
  return copy_of(array.data(), array.shape(0), array.shape(1));
}

py::array step(py::handle vectors, py::handle damping, py::handle gradient) {
  const Array<double> slopes = input<double>(gradient, {kAny}, "gradient");
  const Index d = slopes.size();
  const Array<double> U = rows_input(vectors, d, "vectors");
  const Array<double> added = input<double>(damping, {d}, "damping");
  Array<double> x(d);
  run_released([&, k = U.shape(0), out = x.mutable_data()] {
    scoring_step(copy_of(U.data(), k, d), added.data(), slopes.data(), out);
  });
  return x;
}

py::tuple screen(py::handle correlations, py::handle loadings, py::handle noise, Index n_steps) {
  const Array<double> starts = input<double>(loadings, {kAny, kAny, kAny}, "loadings");
  const Index d = starts.shape(0), k = starts.shape(1), n = starts.shape(2);
  const Matrix R = matrix_input(correlations, {d, d}, "correlations");
  Array<double> variances(Shape{d, n}, input<double>(noise, {d, n}, "noise").data()), logs(n);
  run_released([&, first = variances.mutable_data(), second = logs.mutable_data()] {
    screen_factors(R, k, n, starts.data(), n_steps, first, second);
  });
  return py::make_tuple(variances, logs);
}

py::tuple rotate(py::handle loadings, py::handle start, bool oblique, double gamma) {
  const Matrix A = matrix_input(loadings, {kAny, kAny}, "loadings");
  const Matrix first = matrix_input(start, {A.rows(), A.rows()}, "start");
  Rotation found;
  run_released([&] { found = rotate_factors(A, first, oblique, gamma); });
  return py::make_tuple(array_of(found.T), found.criterion, found.converged);
}

py::array correlate(py::handle codes, py::handle sample_weight, py::handle thresholds,
                    py::handle starts) {
  const auto cells = input<std::uint8_t>(codes, {kAny, kAny}, "codes");
  const Index d = cells.shape(0), n = cells.shape(1);
  const WeightsInput weights(sample_weight, n);
  const auto firsts = starts_input(starts, d + 1, 2, 256, "starts");
  const std::int64_t* const at = firsts.data();
  const auto cuts = input<double>(thresholds, {at[d]}, "thresholds");
  for (Index j = 0; j < d; ++j) {
    if (*std::max_element(cells.data() + j * n, cells.data() + (j + 1) * n) >= at[j + 1] - at[j])
      throw py::value_error("a code is too large");
  }
  Array<double> correlations(Shape{d, d});
  run_released([&, out = correlations.mutable_data()] {
    polychoric(cells.data(), d, n, weights.view, cuts.data(), at, out);
  });
  return correlations;
}

Contrast contrast_named(std::string_view name) {
  if (name == "logcosh" || name == "likelihood") return Contrast::logcosh;
  if (name == "exp") return Contrast::exp;
  if (name == "cube") return Contrast::cube;
  throw py::value_error("unknown contrast '" + std::string(name) + "'");
}

py::tuple statistics(py::handle X, py::handle center, py::handle sample_weight, py::handle unmixing,
                     std::string_view contrast) {
  const CentredInput rows(X, center);
  const WeightsInput weights(sample_weight, rows.rows);
  const Matrix W = matrix_input(unmixing, {kAny, rows.cols}, "unmixing");
  const Contrast kind = contrast_named(contrast);
  // A line search compares likelihoods, which takes all of float64.
  const bool with_likelihood = contrast == "likelihood";
  const auto run =
      rows.is_single() && !with_likelihood ? source_statistics<float> : source_statistics<double>;
  Array<double> cross(Shape{W.rows(), W.cols()}), moments(Shape{3, W.rows()});
  run_released([&, first = cross.mutable_data(), second = moments.mutable_data()] {
    run(rows.view, weights.view, W, kind, with_likelihood, first, second);
  });
  return py::make_tuple(cross, moments);
}

py::array log_densities(py::handle X, py::handle center, py::handle unmixing, py::handle signs) {
  const CentredInput rows(X, center);
  const Matrix W = matrix_input(unmixing, {kAny, rows.cols}, "components_");
  const auto kinds = input<double>(signs, {W.rows()}, "signs");
  Array<double> logs(rows.rows);
  run_released(
      [&, out = logs.mutable_data()] { source_log_densities(rows.view, W, kinds.data(), out); });
  return logs;
}

py::tuple noisy(py::handle fields, py::handle sample_weight, py::handle couplings, py::handle signs,
                py::handle start, Index n_sweeps) {
  const CentredInput rows(fields);
  const Index n = rows.rows, k = rows.cols;
  const WeightsInput weights(sample_weight, n);
  const Matrix J = matrix_input(couplings, {k, k}, "couplings");
  const auto kinds = input<double>(signs, {k}, "signs");
  if (n_sweeps < 1 || n_sweeps > 1000) throw py::value_error("n_sweeps is out of range");
  Array<double> means(Shape{n, k}, input<double>(start, {n, k}, "start").data());
  Array<double> bounds(n), covariance(Shape{k, k});
  double* const out[] = {means.mutable_data(), bounds.mutable_data(), covariance.mutable_data()};
  run_released([&] {
    noisy_sources(rows.view, weights.view, J, kinds.data(), n_sweeps, out[0], out[1], out[2]);
  });
  return py::make_tuple(means, bounds, covariance);
}

}  // namespace

void bind(py::module_& module) {
  module.def("scoring_step", step, "vectors"_a, "damping"_a, "gradient"_a);
  module.def("screen_factors", screen, "correlations"_a, "loadings"_a, "noise"_a, "n_steps"_a);
  module.def("rotate_factors", rotate, "loadings"_a, "start"_a, "oblique"_a, "gamma"_a);
  module.def("polychoric", correlate, "codes"_a, "sample_weight"_a, "thresholds"_a, "starts"_a);
  module.def("source_statistics", statistics, "X"_a, "center"_a, "sample_weight"_a, "unmixing"_a,
             "contrast"_a);
  module.def("source_log_densities", log_densities, "X"_a, "center"_a, "unmixing"_a, "signs"_a);
  module.def("noisy_sources", noisy, "fields"_a, "sample_weight"_a, "couplings"_a, "signs"_a,
             "start"_a, "n_sweeps"_a);
}

}  // namespace latentx::bindings::linear
