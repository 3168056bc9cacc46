#include "mixture/gaussian.hpp"

#include "bindings/scores.hpp"
#include "core/eigenvalues.hpp"

namespace latentx::bindings::gaussian {
namespace {

using namespace py::literals;

Covariance covariance_named(std::string_view name) {
  if (name == "full") return Covariance::full;
  if (name == "tied") return Covariance::tied;
  if (name == "diag") return Covariance::diag;
  if (name == "spherical") return Covariance::spherical;
  throw py::value_error("unknown covariance_type '" + std::string(name) + "'");
}

GaussianShape shape_of(std::string_view covariance_type, const py::array& means) {
  return {covariance_named(covariance_type), means.shape(0), means.shape(1)};
}

// The tuple (covariance_type, weights, means, precisions_cholesky, log_factors, degrees), in the
// data's precision.
template <class T>
struct ModelInput {
  ModelInput(const py::tuple& model, Index n_features)
      : means(points_input<T>(model[2], n_features, "means_")),
        shape(shape_of(model[0].cast<std::string_view>(), means)),
        weights(input<T>(model[1], {shape.n_components}, "weights_")),
        factors(input<T>(model[3], covariances_shape(shape), "precisions_cholesky_")),
        log_factors(model[4], {shape.n_components}, "log_factors"),
        degrees(model[5], {shape.n_components}, "degrees_of_freedom_"),
        view{shape, weights.data(), means.data(), factors.data(), log_factors.data, degrees.data} {}

  Array<T> means;
  GaussianShape shape;
  Array<T> weights, factors;
  OptionalInput<double> log_factors, degrees;
  GaussianParameters<T> view;
};

py::array scores(py::handle X, bool has_holes, const py::tuple& model, std::string_view output) {
  return TableInput(X).visit_dense([&]<class T>(const Dense<T>& rows) {
    const ModelInput<T> parameters(model, rows.cols);
    return run_scores<T>(output, rows.rows, parameters.shape.n_components, [&](const auto& out) {
      gaussian_scores({rows, has_holes}, parameters.view, out);
    });
  });
}

template <bool kWithMoments>
py::object statistics(py::handle X, bool has_holes, py::handle sample_weight, py::handle labels,
                      const py::tuple& model) {
  return TableInput(X).visit_dense([&]<class T>(const Dense<T>& rows) -> py::object {
    const ModelInput<T> parameters(model, rows.cols);
    const KnownInput known(sample_weight, labels, rows.rows, parameters.shape.n_components);
    std::optional<MomentsOutput> moments;
    if (kWithMoments) moments.emplace(parameters.shape);
    double log_likelihood;
    run_released([&] {
      const GaussianMoments out = moments ? moments->view : GaussianMoments{};
      log_likelihood = gaussian_statistics({rows, has_holes}, known.view(), parameters.view, out);
    });
    if (!moments) return py::float_(log_likelihood);
    return py::make_tuple(log_likelihood, moments->as_tuple());
  });
}

py::array impute(py::handle X, const py::tuple& model) {
  return TableInput(X).visit_dense([&]<class T>(const Dense<T>& rows) -> py::array {
    const ModelInput<T> parameters(model, rows.cols);
    Array<T> filled = X.attr("copy")("C");
    run_released([&, out = filled.mutable_data()] { gaussian_impute(rows, parameters.view, out); });
    return filled;
  });
}

py::tuple moments(py::handle X, py::handle sample_weight, std::string_view covariance_type,
                  py::handle centers, const py::array& memberships) {
  return TableInput(X).visit_dense([&]<class T>(const Dense<T>& rows) {
    const WeightsInput weights(sample_weight, rows.rows);
    const Array<T> points = points_input<T>(centers, rows.cols, "centers");
    const GaussianShape shape = shape_of(covariance_type, points);
    const MomentsOutput out(shape);
    const auto run = [&](const std::int32_t* labels, const double* shares) {
      const T* const about = points.data();
      run_released(
          [&] { gaussian_moments(rows, weights.view, shape, about, labels, shares, out.view); });
    };
    if (memberships.ndim() == 1) {
      const auto labels = input<std::int32_t>(memberships, {rows.rows}, "memberships");
      require_labels(labels.data(), rows.rows, 0, shape.n_components);
      run(labels.data(), nullptr);
    } else {
      run(nullptr,
          input<double>(memberships, {rows.rows, shape.n_components}, "memberships").data());
    }
    return out.as_tuple();
  });
}

template <class T>
py::tuple factorize_as(const GaussianShape& shape, const double* means, const double* raw,
                       const double* floors) {
  Array<T> covariances(covariances_shape(shape)), factors(covariances_shape(shape));
  Array<bool> collapsed(shape.n_covariances());
  T *const first = covariances.mutable_data(), *const second = factors.mutable_data();
  bool* const flags = collapsed.mutable_data();
  run_released([&] { gaussian_factorize(shape, means, raw, floors, first, second, flags); });
  return py::make_tuple(covariances, factors, collapsed);
}

py::tuple factorize(std::string_view covariance_type, py::handle means, py::handle covariances,
                    py::handle floors, const py::dtype& dtype) {
  const Array<double> centres = points_input<double>(means, kAny, "means");
  const GaussianShape shape = shape_of(covariance_type, centres);
  const auto raw = input<double>(covariances, covariances_shape(shape), "covariances");
  const auto added = input<double>(floors, {shape.n_features}, "floors");
  const auto run = dtype.itemsize() == 4 ? factorize_as<float> : factorize_as<double>;
  return run(shape, centres.data(), raw.data(), added.data());
}

// One square matrix or a stack of them, and a result of the same shape.
struct Matrices {
  Matrices(const py::array& given, const char* name)
      : shape(given.ndim() == 3 ? Shape{given.shape(0), given.shape(1), given.shape(1)}
                                : Shape{given.shape(0), given.shape(0)}),
        in(input<double>(given, shape, name)),
        out(shape),
        d(shape.back()),
        count(shape.size() == 3 ? shape[0] : 1) {
    if (in.size() == 0) throw py::value_error(std::string(name) + " is empty");
  }

  Shape shape;
  Array<double> in, out;
  Index d, count;
};

py::object factors_of(const py::array& precisions) {
  Matrices m(precisions, "precisions");
  bool valid;
  run_released([&, out = m.out.mutable_data()] {
    valid = precision_factors(m.in.data(), m.count, m.d, out);
  });
  return valid ? py::object(m.out) : py::none();
}

py::array products_of(const py::array& factors) {
  Matrices m(factors, "factors");
  run_released(
      [&, out = m.out.mutable_data()] { factor_products(m.in.data(), m.count, m.d, out); });
  return m.out;
}

py::array floored(const py::array& matrices, double floor) {
  Matrices m(matrices, "matrices");
  run_released([&, out = m.out.mutable_data()] {
    floor_eigenvalues(m.in.data(), m.count, m.d, floor, out);
  });
  return m.out;
}

py::tuple sample(std::string_view covariance_type, py::handle weights, py::handle means,
                 py::handle covariances, std::uint64_t seed, Index n_samples) {
  const Array<double> centres = points_input<double>(means, kAny, "means_");
  const GaussianShape shape = shape_of(covariance_type, centres);
  const auto shares = input<double>(weights, {shape.n_components}, "weights_");
  const auto spreads = input<double>(covariances, covariances_shape(shape), "covariances_");
  if (n_samples < 1) throw py::value_error("n_samples must be positive");
  Array<double> X(Shape{n_samples, shape.n_features});
  Array<std::int64_t> labels(n_samples);
  run_released([&, rows = X.mutable_data(), components = labels.mutable_data()] {
    gaussian_sample(shape, shares.data(), centres.data(), spreads.data(), seed, n_samples, rows,
                    components);
  });
  return py::make_tuple(X, labels);
}

}  // namespace

void bind(py::module_& module) {
  module.def("gaussian_scores", scores, "X"_a, "has_holes"_a, "model"_a, "output"_a);
  module.def("gaussian_log_likelihood", statistics<false>, "X"_a, "has_holes"_a, "sample_weight"_a,
             "labels"_a, "model"_a);
  module.def("gaussian_statistics", statistics<true>, "X"_a, "has_holes"_a, "sample_weight"_a,
             "labels"_a, "model"_a);
  module.def("gaussian_impute", impute, "X"_a, "model"_a);
  module.def("gaussian_moments", moments, "X"_a, "sample_weight"_a, "covariance_type"_a,
             "centers"_a, "memberships"_a);
  module.def("gaussian_factorize", factorize, "covariance_type"_a, "means"_a, "covariances"_a,
             "floors"_a, "dtype"_a);
  module.def("precision_factors", factors_of, "precisions"_a);
  module.def("factor_products", products_of, "factors"_a);
  module.def("floor_eigenvalues", floored, "matrices"_a, "floor"_a);
  module.def("gaussian_sample", sample, "covariance_type"_a, "weights"_a, "means"_a,
             "covariances"_a, "seed"_a, "n_samples"_a);
}

}  // namespace latentx::bindings::gaussian
