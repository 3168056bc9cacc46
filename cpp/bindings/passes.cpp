// The products and eigenproblems that several families share.
#include "core/passes.hpp"

#include "bindings/module.hpp"
#include "core/krylov.hpp"
#include "core/pool_rows.hpp"

namespace latentx::bindings::passes {
namespace {

using namespace py::literals;

template <class T>
py::array project_as(const CentredInput& X, const py::array& matrix, py::handle offset) {
  // Callers often hold the transpose, which is then read in place.
  const bool flipped = !(matrix.flags() & py::array::c_style);
  const Index k = matrix.ndim() == 2 ? matrix.shape(1) : 0;
  const Array<T> values = flipped ? input<T>(matrix.attr("T"), {k, X.cols}, "matrix.T")
                                  : input<T>(matrix, {X.cols, k}, "matrix");
  const Dense<T> right = flipped ? row_major(values.data(), k, X.cols).transposed()
                                 : row_major(values.data(), X.cols, k);
  const OptionalInput<T> shift(offset, {k}, "offset");
  Array<T> result(Shape{X.rows, k});
  run_released([&, out = result.mutable_data()] { project(X.view, right, shift.data, out); });
  return result;
}

py::array bind_project(py::handle X, py::handle center, const py::array& matrix,
                       py::handle offset) {
  const CentredInput rows(X, center);
  return (rows.is_single() ? project_as<float> : project_as<double>)(rows, matrix, offset);
}

py::array bind_cross_product(py::handle left, py::handle X, py::handle center,
                             py::handle sample_weight) {
  const CentredInput rows(X, center);
  const Array<double> z = input<double>(left, {rows.rows, kAny}, "left");
  const WeightsInput weights(sample_weight, rows.rows);
  const Dense<double> factors = row_major(z.data(), z.shape(0), z.shape(1));
  Matrix sums;
  run_released([&] { sums = cross_product(factors, rows.view, weights.view); });
  return array_of(sums);
}

py::array bind_times_scatter(py::handle vectors, py::handle X, py::handle center,
                             py::handle sample_weight) {
  const CentredInput rows(X, center);
  const Array<double> V = input<double>(vectors, {kAny, rows.cols}, "vectors");
  const WeightsInput weights(sample_weight, rows.rows);
  Matrix images = copy_of(V.data(), V.shape(0), rows.cols);
  run_released([&] { images = times_scatter(images, rows.view, weights.view); });
  return array_of(images);
}

py::array bind_scatter(const py::list& tables, const py::list& centers, py::handle sample_weight) {
  if (tables.empty() || tables.size() != centers.size())
    throw py::value_error("each table needs a centre");
  std::vector<CentredInput> inputs;
  std::vector<Centred> views;
  Index d = 0;
  for (std::size_t t = 0; t < tables.size(); ++t) {
    const CentredInput& table = inputs.emplace_back(tables[t], centers[t]);
    if (table.rows != inputs[0].rows) throw py::value_error("the tables differ in length");
    views.push_back(table.view);
    d += table.cols;
  }
  const WeightsInput weights(sample_weight, inputs[0].rows);
  Array<double> sums(Shape{d, d});
  run_released([&, out = sums.mutable_data()] { scatter(views, weights.view, out); });
  return sums;
}

py::array bind_gram(py::handle X, py::handle center, py::handle sample_weight, py::handle scales) {
  const CentredInput rows(X, center);
  const WeightsInput weights(sample_weight, rows.rows);
  const Array<double> factors = input<double>(scales, {rows.cols}, "scales");
  Array<double> sums(Shape{rows.rows, rows.rows});
  run_released(
      [&, out = sums.mutable_data()] { gram(rows.view, weights.view, factors.data(), out); });
  return sums;
}

// Runs solve(scales as a row, start).
template <class Solve>
py::tuple eigenpairs_by(Index d, py::handle scales, Index k, py::handle start, Solve solve) {
  if (k < 1 || k > d) throw py::value_error("k is out of range");
  const Eigen::RowVectorXd factors = copy_of(input<double>(scales, {d}, "scales").data(), 1, d);
  const Array<double> given = rows_input(start, d, "start");
  const Matrix guesses = copy_of(given.data(), given.shape(0), d);
  Eigenpairs found;
  run_released([&] { found = solve(factors.asDiagonal(), guesses); });
  return py::make_tuple(Array<double>(k, found.values.data()), array_of(found.vectors));
}

py::tuple bind_leading_eigenpairs(py::handle matrix, py::handle scales, Index k, py::handle start,
                                  double tolerance) {
  const Index d = py::len(matrix);
  const Array<double> values = rows_input(matrix, d, "matrix");
  return eigenpairs_by(d, scales, k, start, [&](const auto& D, const Matrix& guesses) {
    const Eigen::Map<const Matrix> S(values.data(), d, d);
    return leading_eigenpairs(D * S * D, guesses, k, tolerance);
  });
}

py::tuple bind_leading_axes(py::handle X, py::handle center, py::handle sample_weight,
                            py::handle scales, Index k, py::handle start, double tolerance) {
  const CentredInput rows(X, center);
  const WeightsInput weights(sample_weight, rows.rows);
  return eigenpairs_by(rows.cols, scales, k, start, [&](const auto& D, const Matrix& guesses) {
    const auto apply = [&](const Matrix& V) -> Matrix {
      return times_scatter(V * D, rows.view, weights.view) * D;
    };
    return krylov_eigenpairs(apply, guesses, k, tolerance);
  });
}

py::tuple pool(py::handle X, py::handle groups, Index n_groups) {
  const TableInput table(X);
  const auto members = input<std::int32_t>(groups, {table.rows}, "groups");
  require_labels(members.data(), table.rows, 0, n_groups);
  Array<double> sums(Shape{n_groups, table.cols}), counts(Shape{n_groups, table.cols});
  table.visit_dense([&, first = sums.mutable_data(), second = counts.mutable_data()](auto rows) {
    run_released([&] { pool_rows(rows, members.data(), n_groups, first, second); });
  });
  return py::make_tuple(sums, counts);
}

}  // namespace

void bind(py::module_& module) {
  module.def("pool_rows", pool, "X"_a, "groups"_a, "n_groups"_a);
  module.def("project", bind_project, "X"_a, "center"_a, "matrix"_a, "offset"_a);
  module.def("cross_product", bind_cross_product, "left"_a, "X"_a, "center"_a, "sample_weight"_a);
  module.def("times_scatter", bind_times_scatter, "vectors"_a, "X"_a, "center"_a,
             "sample_weight"_a);
  module.def("scatter", bind_scatter, "tables"_a, "centers"_a, "sample_weight"_a);
  module.def("gram", bind_gram, "X"_a, "center"_a, "sample_weight"_a, "scales"_a);
  module.def("leading_eigenpairs", bind_leading_eigenpairs, "matrix"_a, "scales"_a, "k"_a,
             "start"_a, "tolerance"_a);
  module.def("leading_axes", bind_leading_axes, "X"_a, "center"_a, "sample_weight"_a, "scales"_a,
             "k"_a, "start"_a, "tolerance"_a);
}

}  // namespace latentx::bindings::passes
