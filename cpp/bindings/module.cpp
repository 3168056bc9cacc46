// The extension module. It is built once for each instruction set, under the name LATENTX_MODULE.
#include "bindings/module.hpp"

#include <pybind11/gil_safe_call_once.h>

#include "anomaly/yeo_johnson.hpp"
#include "core/column_moments.hpp"
#include "core/exp_log.hpp"
#include "core/hole_patterns.hpp"
#include "core/number_ids.hpp"

// threadpoolctl finds these through the dynamic loader.
extern "C" PYBIND11_EXPORT int latentx_get_num_threads() { return latentx::thread_count(); }
extern "C" PYBIND11_EXPORT void latentx_set_num_threads(int n) { latentx::set_thread_count(n); }

namespace latentx::bindings {
namespace {

using namespace py::literals;

bool on_main_thread() {
  PYBIND11_CONSTINIT static py::gil_safe_call_once_and_store<py::object> storage;
  const py::object& main_thread = storage
                                      .call_once_and_store_result([] {
                                        return py::module_::import("threading").attr("main_thread");
                                      })
                                      .get_stored();
  return main_thread().attr("ident").cast<unsigned long>() == PyThread_get_thread_ident();
}

void check_signals() {
  const py::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

py::tuple bind_column_moments(py::handle X, py::handle sample_weight) {
  const TableInput table(X);
  const WeightsInput weights(sample_weight, table.rows);
  Array<double> means(table.cols), variances(table.cols), n_missing(table.cols);
  double* const out[] = {means.mutable_data(), variances.mutable_data(), n_missing.mutable_data()};
  run_released([&] { column_moments(table.view, weights.view, out[0], out[1], out[2]); });
  return py::make_tuple(means, variances, n_missing);
}

py::array bind_hole_patterns(py::handle X) {
  const TableInput table(X);
  Array<std::uint16_t> keys(table.rows);
  table.visit_dense([out = keys.mutable_data()](const auto& rows) {
    run_released([&] { hole_patterns(rows, out); });
  });
  return keys;
}

py::tuple bind_number_ids(const py::array& ids) {
  require_shape(ids, {kAny}, "ids");
  if (ids.size() > INT32_MAX) throw py::value_error("there are more than 2**31 ids");
  const Keys keys{static_cast<const char*>(ids.data()), ids.size(), ids.itemsize(), ids.strides(0)};
  const auto run = keys.size == 8 ? number_ids<8> : keys.size == 4 ? number_ids<4> : number_ids<0>;
  Array<std::int32_t> codes(keys.count);
  std::vector<std::int64_t> firsts;
  run_released([&, out = codes.mutable_data()] { firsts = run(keys, out); });
  return py::make_tuple(codes, Array<std::int64_t>(firsts.size(), firsts.data()));
}

py::tuple bind_yeo_johnson(py::handle X, py::handle origins, py::handle scales, py::handle powers) {
  const CentredInput rows(X, origins);
  const Array<double> units = input<double>(scales, {rows.cols}, "scales");
  const Array<double> exponents = input<double>(powers, {rows.cols}, "powers");
  Array<double> Z(Shape{rows.rows, rows.cols}), logs(rows.rows);
  run_released([&, first = Z.mutable_data(), second = logs.mutable_data()] {
    yeo_johnson(rows.view, units.data(), exponents.data(), first, second);
  });
  return py::make_tuple(Z, logs);
}

bool is_canonical(py::handle X) {
  const TableInput table(X);
  return std::visit(
      [](const auto& matrix) {
        if constexpr (requires { matrix.is_canonical(); })
          return matrix.is_canonical();
        else
          return true;
      },
      table.view);
}

template <class T, class Function>
py::array map_values(py::handle object, Function function) {
  const Array<T> values = input<T>(object, {kAny}, "values");
  Array<T> results(values.size());
  for_packs<T>(values.size(), [&](auto, Index i, Index lanes) {
    function(Pack<T>::load(values.data() + i, lanes)).store(results.mutable_data() + i, lanes);
  });
  return results;
}

template <class Function>
void bind_elementwise(py::module_& module, const char* name, Function function) {
  module.def(
      name,
      [function](py::handle values) {
        return Array<float>::check_(values) ? map_values<float>(values, function)
                                            : map_values<double>(values, function);
      },
      "values"_a);
}

}  // namespace

void run_released(const std::function<void()>& kernel) {
  const InterruptPoll poll(on_main_thread() ? check_signals : nullptr);
  // No destructor takes the GIL back: at exit that ends a daemon thread, which would abort.
  PyThreadState* const state = PyEval_SaveThread();
  std::exception_ptr error;
  try {
    kernel();
  } catch (...) {
    error = std::current_exception();
  }
  PyEval_RestoreThread(state);
  if (error) std::rethrow_exception(error);
}

PYBIND11_MODULE(LATENTX_MODULE, module) {
  module.def("get_num_threads", thread_count);
  module.def("set_num_threads", set_thread_count, "count"_a);
  module.def("work_alone", work_alone, "alone"_a);
  module.def("is_canonical", is_canonical, "X"_a);
  module.def("column_moments", bind_column_moments, "X"_a, "sample_weight"_a);
  module.def("hole_patterns", bind_hole_patterns, "X"_a);
  module.def("number_ids", bind_number_ids, "ids"_a);
  module.def("yeo_johnson", bind_yeo_johnson, "X"_a, "origins"_a, "scales"_a, "powers"_a);
  bind_elementwise(module, "exp_nonpositive", [](auto x) { return exp_nonpositive(x); });
  bind_elementwise(module, "log", [](auto x) { return log(x); });
  binary_features::bind(module);
  cliques::bind(module);
  contests::bind(module);
  experts::bind(module);
  gaussian::bind(module);
  items::bind(module);
  kmeans::bind(module);
  latent_class::bind(module);
  linear::bind(module);
  low_rank::bind(module);
  partitions::bind(module);
  parzen::bind(module);
  passes::bind(module);
  recommend::bind(module);
  topics::bind(module);
}

}  // namespace latentx::bindings
