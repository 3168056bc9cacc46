#include "bindings/linear_maps.hpp"
#include "bindings/scores.hpp"

namespace latentx::bindings::experts {
namespace {

using namespace py::literals;

// The targets are (Y, constants) for Gaussian experts, and (classes, None) for logistic ones.
struct Problem {
  Problem(const py::tuple& gate_parts, const py::tuple& expert_parts, const py::tuple& targets)
      : n_rows(py::len(targets[0])),
        gate(gate_parts, n_rows, 1, kAny),
        constants(targets[1], {gate.view.size}, "constants"),
        classes(constants.data ? py::none() : py::object(targets[0]), {n_rows}, "classes"),
        experts(expert_parts, n_rows, gate.view.size, kAny,
                constants.data ? py::object(targets[0]) : py::none()),
        first(gate_factor(gate.view, true)),
        second(constants.data ? gaussian_experts(experts.view, constants.data)
                              : logistic_experts(experts.view, classes.data)),
        pass{n_rows, gate.view.size, {first.get(), second.get()}} {
    if (n_rows < 1) throw py::value_error("there are no rows");
    if (classes.data) require_labels(classes.data, n_rows, 0, experts.view.size);
  }

  Index n_rows;
  MapsInput gate;
  OptionalInput<double> constants;
  OptionalInput<std::int32_t> classes;
  MapsInput experts;
  std::unique_ptr<Factor<double>> first, second;
  Pass<double> pass;
};

py::tuple statistics(const py::tuple& gate, const py::tuple& experts, const py::tuple& targets,
                     py::handle sample_weight) {
  const Problem p(gate, experts, targets);
  const WeightsInput weights(sample_weight, p.n_rows);
  Pass<double>::Totals totals;
  run_released([&] {
    totals = p.pass.totals({weights.view}, Buffer<double>(p.gate.view.size, kNegligibleShare));
  });
  return py::make_tuple(totals.log_likelihood, Array<double>(p.first->n_sums, totals.sums.data()),
                        Array<double>(p.second->n_sums, totals.sums.data() + p.first->n_sums));
}

py::array scores(const py::tuple& gate, const py::tuple& experts, const py::tuple& targets,
                 std::string_view output) {
  const Problem p(gate, experts, targets);
  return run_scores<double>(output, p.n_rows, p.gate.view.size,
                            [&](const auto& out) { p.pass.score(out); });
}

py::array weights(const py::tuple& gate, Index n_rows) {
  const MapsInput maps(gate, n_rows, 1, kAny);
  if (n_rows < 1) throw py::value_error("there are no rows");
  const auto factor = gate_factor(maps.view, true);
  const Pass<double> pass{n_rows, maps.view.size, {factor.get()}};
  return run_scores<double>("responsibilities", n_rows, maps.view.size,
                            [&](const auto& out) { pass.score(out); });
}

py::tuple blend(const py::tuple& gate_parts, const py::tuple& expert_parts, bool softmax,
                py::handle noise) {
  const Index n = py::len(expert_parts[0]);
  const MapsInput gate(gate_parts, n, 1, kAny), experts(expert_parts, n, gate.view.size, kAny);
  const OptionalInput<double> levels(noise, {gate.view.size, experts.view.size}, "noise");
  Array<double> means(Shape{n, experts.view.size});
  Array<double> variances(Shape{levels.data ? n : 0, experts.view.size});
  run_released([&, first = means.mutable_data(), second = variances.mutable_data()] {
    blend_experts(gate.view, experts.view, softmax, levels.data, first,
                  levels.data ? second : nullptr);
  });
  return py::make_tuple(means, levels.data ? py::object(variances) : py::none());
}

}  // namespace

void bind(py::module_& module) {
  module.def("expert_statistics", statistics, "gate"_a, "experts"_a, "targets"_a,
             "sample_weight"_a);
  module.def("expert_scores", scores, "gate"_a, "experts"_a, "targets"_a, "output"_a);
  module.def("gate_weights", weights, "gate"_a, "n_rows"_a);
  module.def("blend_experts", blend, "gate"_a, "experts"_a, "softmax"_a, "noise"_a);
}

}  // namespace latentx::bindings::experts
