#include "mixture/parzen.hpp"

#include "bindings/module.hpp"

namespace latentx::bindings::parzen {
namespace {

using namespace py::literals;
constexpr Index kLeaf = Tree<double>::kLeaf;

Profile profile_named(std::string_view name) {
  constexpr std::string_view kNames[] = {"gaussian",    "tophat", "epanechnikov",
                                         "exponential", "linear", "cosine"};
  const auto found = std::find(std::begin(kNames), std::end(kNames), name);
  if (found == std::end(kNames))
    throw py::value_error("unknown kernel '" + std::string(name) + "'");
  return Profile(found - kNames);
}

Dense<double> view_of(const Array<double>& X) {
  return {X.data(), X.shape(0), X.shape(1), X.shape(1), 1};
}

py::tuple tree_of(py::handle X, py::handle weights) {
  const auto rows = input<double>(X, {kAny, kAny}, "X");
  const Index n = rows.shape(0), d = rows.shape(1), n_leaves = ceil_div(n, kLeaf);
  const auto given = input<double>(weights, {n}, "weights");
  Array<double> points(Shape{n_leaves, d, kLeaf}), shares(Shape{n_leaves, kLeaf});
  Array<double> boxes(Shape{2 * n_leaves - 1, 2, d});
  Array<std::int64_t> order(n);
  const Tree<double> out{n_leaves, d, points.mutable_data(), shares.mutable_data(),
                         boxes.mutable_data()};
  run_released(
      [&, first = order.mutable_data()] { parzen_tree(view_of(rows), given.data(), out, first); });
  return py::make_tuple(py::make_tuple(points, shares, boxes), order);
}

py::array log_sums(py::handle X, const py::tuple& tree, std::string_view kernel, double bandwidth,
                   double rtol, py::handle log_atols, py::handle left_out) {
  const auto rows = input<double>(X, {kAny, kAny}, "X");
  const Index n = rows.shape(0), d = rows.shape(1);
  const auto points = input<double>(tree[0], {kAny, d, kLeaf}, "the tree's points");
  const Index n_leaves = points.shape(0);
  const auto weights = input<double>(tree[1], {n_leaves, kLeaf}, "the tree's weights");
  const auto boxes = input<double>(tree[2], {2 * n_leaves - 1, 2, d}, "the tree's boxes");
  const auto floors = input<double>(log_atols, {n}, "log_atols");
  const OptionalInput<std::int64_t> own(left_out, {n}, "left_out");
  const ParzenQuery query{profile_named(kernel), bandwidth, rtol, floors.data(), own.data};
  Array<double> sums(n);
  run_released([&, out = sums.mutable_data()] {
    parzen_log_sums(view_of(rows), {n_leaves, d, points.data(), weights.data(), boxes.data()},
                    query, out);
  });
  return sums;
}

}  // namespace

void bind(py::module_& module) {
  module.def("parzen_tree", tree_of, "X"_a, "weights"_a);
  module.def("parzen_log_sums", log_sums, "X"_a, "tree"_a, "kernel"_a, "bandwidth"_a, "rtol"_a,
             "log_atols"_a, "left_out"_a);
}

}  // namespace latentx::bindings::parzen
