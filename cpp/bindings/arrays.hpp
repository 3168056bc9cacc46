// From Python objects to the kernels' views. Every size is checked here, so that no argument can
// make a kernel read or write out of bounds.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "core/centred.hpp"
#include "core/product.hpp"

namespace latentx::bindings {

namespace py = pybind11;
using Shape = std::vector<py::ssize_t>;

// Matches any positive length.
inline constexpr py::ssize_t kAny = -1;
// Kernels hold component indices in float32 lanes.
inline constexpr Index kMostComponents = Index(1) << 24;

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

void require_shape(const py::array& array, const Shape& shape, const char* name);

// An aligned C-ordered array of T, copied only if it is not one already. One that lies in a
// message or a file, as Dask's do, can start at any byte.
template <class T>
Array<T> input(py::handle object, const Shape& shape, const char* name) {
  // The check is much cheaper than a conversion that turns out to be needless.
  Array<T> array = Array<T>::check_(object) ? py::reinterpret_borrow<Array<T>>(object)
                                            : Array<T>(py::reinterpret_borrow<py::object>(object));
  require_shape(array, shape, name);
  const void* const start = static_cast<const py::array&>(array).data();
  return std::uintptr_t(start) % alignof(T) == 0 ? array : Array<T>(array.attr("copy")());
}

// n_components x n_features, for any number of components that the kernels can hold.
template <class T>
Array<T> points_input(py::handle object, py::ssize_t n_features, const char* name) {
  Array<T> points = input<T>(object, {kAny, n_features}, name);
  if (points.shape(0) > kMostComponents)
    throw py::value_error(std::string(name) + " has more than 2**24 rows");
  return points;
}

template <class T>
Rows<T> rows_of(const Array<T>& table) {
  return {table.data(), table.shape(0), table.shape(1), table.shape(1)};
}

// An array that a kernel writes in place, and that therefore must not be converted.
template <class T>
T* in_place(py::handle object, const Shape& shape, const char* name) {
  if (!Array<T>::check_(object)) throw py::type_error(std::string(name) + " has the wrong type");
  auto array = py::reinterpret_borrow<Array<T>>(object);
  require_shape(array, shape, name);
  return array.mutable_data();
}

template <class T>
T* in_place(py::handle object, Index length, const char* name) {
  return in_place<T>(object, Shape{length}, name);
}

// 0 = starts[0] <= starts[1] <= ..., in steps from `least` to `most`.
Array<std::int64_t> starts_input(py::handle object, Index length, Index least, Index most,
                                 const char* name);

void require_labels(const std::int32_t* labels, Index count, std::int32_t least,
                    Index n_components);

// A float32 or float64 array of any layout, or a CSR matrix whose indices the caller has checked.
class TableInput {
 public:
  explicit TableInput(py::handle X);

  // Calls f with the Dense<T> view.
  template <class F>
  auto visit_dense(F&& f) const {
    if (const auto* single = std::get_if<Dense<float>>(&view)) return f(*single);
    if (const auto* wide = std::get_if<Dense<double>>(&view)) return f(*wide);
    throw py::type_error("X must be a dense array");
  }

  Table view;
  Index rows = 0, cols = 0;

 private:
  template <class T>
  void view_dense(py::array array);
  template <class T, class I>
  void view_sparse(py::handle X);

  py::object owners_[3];
};

// An array or None, for which `data` is null.
template <class T>
class OptionalInput {
 public:
  OptionalInput(py::handle object, const Shape& shape, const char* name) {
    if (!object.is_none()) data = owner_.emplace(input<T>(object, shape, name)).data();
  }

  const T* data = nullptr;

 private:
  std::optional<Array<T>> owner_;
};

struct WeightsInput : OptionalInput<double> {
  WeightsInput(py::handle weights, Index n_rows)
      : OptionalInput(weights, {n_rows}, "sample_weight"), view{data} {}

  Weights view;
};

// A dense table, and its centre or None.
class CentredInput {
 public:
  explicit CentredInput(py::handle X, py::handle center = Py_None)
      : table_(X), center_(center, {table_.cols}, "center"), rows(table_.rows), cols(table_.cols) {
    table_.visit_dense([&](const auto& values) { view = {values, center_.data}; });
  }

  bool is_single() const { return view.values.index() == 0; }

 private:
  TableInput table_;
  OptionalInput<double> center_;

 public:
  Index rows, cols;
  Centred view;
};

// A float64 matrix of `width` columns and any number of rows, none included.
Array<double> rows_input(py::handle object, py::ssize_t width, const char* name);

Array<double> array_of(const Matrix& matrix);

}  // namespace latentx::bindings
