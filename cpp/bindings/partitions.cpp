#include "mixture/partitions.hpp"

#include "bindings/module.hpp"

namespace latentx::bindings::partitions {
namespace {

using namespace py::literals;

// The prior is (κ, ν) for float64 rows, and (ones, zeros) for binary rows in float32.
double sweep(py::handle X, const py::tuple& prior, double concentration, Index most,
             Index n_proposals, bool with_gibbs, std::uint64_t seed, py::handle labels) {
  const auto run = [&](const auto& data) {
    const Index n = data.rows.count;
    std::int32_t* const own = in_place<std::int32_t>(labels, n, "labels");
    require_labels(own, n, 0, n);
    double evidence;
    run_released([&] {
      evidence = partition_sweep(data, {concentration, most}, n_proposals, with_gibbs, seed, own);
    });
    return evidence;
  };
  if (Array<float>::check_(X)) {
    const auto rows = input<float>(X, {kAny, kAny}, "X");
    const auto ones = input<double>(prior[0], {rows.shape(1)}, "ones"),
               zeros = input<double>(prior[1], {rows.shape(1)}, "zeros");
    return run(BinaryRowsWithPrior{rows_of(rows), ones.data(), zeros.data()});
  }
  const auto rows = input<double>(X, {kAny, kAny}, "X");
  return run(
      GaussianRowsWithPrior{rows_of(rows), prior[0].cast<double>(), prior[1].cast<double>()});
}

double summary(py::handle draws, py::handle labels) {
  const auto table = input<std::int32_t>(draws, {kAny, kAny}, "draws");
  const Index n = table.shape(1);
  std::int32_t* const own = in_place<std::int32_t>(labels, n, "labels");
  require_labels(table.data(), table.size(), 0, n);
  require_labels(own, n, 0, n);
  double loss;
  run_released([&] { loss = summary_partition(rows_of(table), own); });
  return loss;
}

}  // namespace

void bind(py::module_& module) {
  module.def("partition_sweep", sweep, "X"_a, "prior"_a, "concentration"_a, "most"_a,
             "n_proposals"_a, "with_gibbs"_a, "seed"_a, "labels"_a);
  module.def("summary_partition", summary, "draws"_a, "labels"_a);
}

}  // namespace latentx::bindings::partitions
