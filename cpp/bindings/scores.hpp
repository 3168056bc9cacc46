// What the bindings of every kind of mixture share.
#pragma once

#include "bindings/module.hpp"
#include "mixture/gaussian.hpp"

namespace latentx::bindings {

// Runs kernel(Scores<T>), and returns the one score that `output` names.
template <class T, class Kernel>
py::array run_scores(std::string_view output, Index n_rows, Index n_components, Kernel kernel) {
  Scores<T> out;
  const auto fill = [&]<class U>(U*& target, const Shape& shape) -> py::array {
    Array<U> result(shape);
    target = result.mutable_data();
    run_released([&] { kernel(out); });
    return result;
  };
  if (output == "log_densities") return fill(out.log_densities, {n_rows});
  if (output == "labels") return fill(out.labels, {n_rows});
  if (output == "responsibilities") return fill(out.responsibilities, {n_rows, n_components});
  if (output == "entropies") return fill(out.entropies, {n_rows});
  throw py::value_error("unknown output '" + std::string(output) + "'");
}

class KnownInput {
 public:
  KnownInput(py::handle sample_weight, py::handle labels, Index n_rows, Index n_components)
      : weights_(sample_weight, n_rows), labels_(labels, {n_rows}, "labels") {
    if (labels_.data) require_labels(labels_.data, n_rows, -1, n_components);
  }

  Known view() const { return {weights_.view, labels_.data}; }

 private:
  WeightsInput weights_;
  OptionalInput<std::int32_t> labels_;
};

inline Shape covariances_shape(const GaussianShape& shape) {
  const Index K = shape.n_components, d = shape.n_features;
  if (shape.covariance == Covariance::full) return {K, d, d};
  if (shape.covariance == Covariance::tied) return {d, d};
  if (shape.covariance == Covariance::diag) return {K, d};
  return {K};
}

struct MomentsOutput {
  explicit MomentsOutput(const GaussianShape& shape)
      : counts(shape.n_components),
        means(Shape{shape.n_components, shape.n_features}),
        covariances(covariances_shape(shape)),
        view{counts.mutable_data(), means.mutable_data(), covariances.mutable_data()} {}

  py::tuple as_tuple() const { return py::make_tuple(counts, means, covariances); }

  Array<double> counts, means, covariances;
  GaussianMoments view;
};

}  // namespace latentx::bindings
