#include "mixture/kmeans.hpp"

#include "bindings/module.hpp"

namespace latentx::bindings::kmeans {
namespace {

using namespace py::literals;

struct CentersInput {
  CentersInput(py::handle centers, Index n_features)
      : owner(points_input<double>(centers, n_features, "cluster_centers_")),
        view{owner.data(), owner.shape(0), owner.shape(1), owner.shape(1)} {}

  Array<double> owner;
  Centers view;
};

// The arguments of a pass over labelled rows. Label −1 is allowed where `least_label` says so.
struct Clustering {
  Clustering(py::handle X, py::handle sample_weight, py::handle points, py::handle assignment,
             std::int32_t least_label)
      : table(X),
        weights(sample_weight, table.rows),
        centers(points, table.cols),
        labels(in_place<std::int32_t>(assignment, table.rows, "labels")) {
    require_labels(labels, table.rows, least_label, centers.view.count);
  }

  // Runs kernel(sums), and returns (n_rows, inertia, masses, residuals).
  template <class Kernel>
  py::tuple tally(Kernel kernel) const {
    Array<double> masses(centers.view.count), residuals(Shape{centers.view.count, table.cols});
    const ClusterSums sums{masses.mutable_data(), residuals.mutable_data()};
    Tally result;
    run_released([&] { result = kernel(sums); });
    return py::make_tuple(result.n_rows, result.inertia, masses, residuals);
  }

  TableInput table;
  WeightsInput weights;
  CentersInput centers;
  std::int32_t* labels;
};

py::tuple assign(py::handle X, py::handle sample_weight, py::handle centers, py::handle labels,
                 py::handle margins, py::handle drifts) {
  const Clustering in(X, sample_weight, centers, labels, -1);
  const Array<double> moves = input<double>(drifts, {in.centers.view.count}, "drifts");
  const Bounds bounds{
      margins.is_none() ? nullptr : in_place<float>(margins, in.table.rows, "margins"),
      moves.data()};
  return in.tally([&](const ClusterSums& sums) {
    return kmeans_assign(in.table.view, in.weights.view, in.centers.view, in.labels, bounds, sums);
  });
}

py::tuple totals(py::handle X, py::handle sample_weight, py::handle centers, py::handle labels) {
  const Clustering in(X, sample_weight, centers, labels, 0);
  return in.tally([&](const ClusterSums& sums) {
    return kmeans_totals(in.table.view, in.weights.view, in.centers.view, in.labels, sums);
  });
}

py::array farthest(py::handle X, py::handle sample_weight, py::handle centers, py::handle labels,
                   Index count) {
  const Clustering in(X, sample_weight, centers, labels, 0);
  if (count < 0) throw py::value_error("count is negative");
  std::vector<std::int64_t> rows;
  run_released([&] {
    rows = kmeans_farthest(in.table.view, in.weights.view, in.centers.view, in.labels, count);
  });
  return Array<std::int64_t>(py::ssize_t(rows.size()), rows.data());
}

py::tuple update(py::handle centers, py::handle masses, py::handle residuals) {
  const CentersInput old(centers, kAny);
  const Shape shape{old.view.count, old.view.width};
  Array<double> moved(shape), drifts(old.view.count);
  const Movement movement =
      kmeans_update(old.view, input<double>(masses, {old.view.count}, "masses").data(),
                    input<double>(residuals, shape, "residuals").data(), moved.mutable_data(),
                    drifts.mutable_data());
  return py::make_tuple(moved, drifts, movement.squared_shift, movement.gain);
}

py::array predict(py::handle X, py::handle centers) {
  const TableInput table(X);
  const CentersInput points(centers, table.cols);
  Array<std::int32_t> labels(table.rows);
  run_released([&, out = labels.mutable_data()] { kmeans_predict(table.view, points.view, out); });
  return labels;
}

double inertia(py::handle X, py::handle sample_weight, py::handle centers) {
  const TableInput table(X);
  const WeightsInput weights(sample_weight, table.rows);
  const CentersInput points(centers, table.cols);
  double total;
  run_released([&] { total = kmeans_inertia(table.view, weights.view, points.view); });
  return total;
}

py::array distances(py::handle X, py::handle centers) {
  const TableInput table(X);
  const CentersInput points(centers, table.cols);
  return std::visit(
      [&]<class Matrix>(const Matrix&) -> py::array {
        Array<typename Matrix::Scalar> result(Shape{table.rows, points.view.count});
        run_released(
            [&, out = result.mutable_data()] { kmeans_distances(table.view, points.view, out); });
        return result;
      },
      table.view);
}

py::array seed(py::handle X, py::handle sample_weight, Index n_clusters, Index n_trials,
               py::handle uniforms) {
  const TableInput table(X);
  const WeightsInput weights(sample_weight, table.rows);
  if (std::min(n_clusters, n_trials) < 1 || std::max(n_clusters, n_trials) > kMostComponents)
    throw py::value_error("n_clusters and n_trials must be from 1 to 2**24");
  const auto draws = input<double>(uniforms, {1 + (n_clusters - 1) * n_trials}, "uniforms");
  Array<std::int64_t> chosen(n_clusters);
  run_released([&, out = chosen.mutable_data()] {
    kmeans_seed(table.view, weights.view, draws.data(), n_clusters, n_trials, out);
  });
  return chosen;
}

}  // namespace

void bind(py::module_& module) {
  module.def("kmeans_assign", assign, "X"_a, "sample_weight"_a, "centers"_a, "labels"_a,
             "margins"_a, "drifts"_a);
  module.def("kmeans_totals", totals, "X"_a, "sample_weight"_a, "centers"_a, "labels"_a);
  module.def("kmeans_farthest", farthest, "X"_a, "sample_weight"_a, "centers"_a, "labels"_a,
             "count"_a);
  module.def("kmeans_update", update, "centers"_a, "masses"_a, "residuals"_a);
  module.def("kmeans_predict", predict, "X"_a, "centers"_a);
  module.def("kmeans_inertia", inertia, "X"_a, "sample_weight"_a, "centers"_a);
  module.def("kmeans_distances", distances, "X"_a, "centers"_a);
  module.def("kmeans_seed", seed, "X"_a, "sample_weight"_a, "n_clusters"_a, "n_trials"_a,
             "uniforms"_a);
}

}  // namespace latentx::bindings::kmeans
