#include "bindings/arrays.hpp"

namespace latentx::bindings {
namespace {

std::string describe(const py::ssize_t* shape, std::size_t n_axes) {
  std::string text = "(";
  for (std::size_t axis = 0; axis < n_axes; ++axis) {
    if (axis > 0) text += ", ";
    text += shape[axis] == kAny ? "any" : std::to_string(shape[axis]);
  }
  return text + (n_axes == 1 ? ",)" : ")");
}

template <class T>
bool holds(py::handle object) {
  return py::array_t<T, 0>::check_(object);
}

}  // namespace

void require_shape(const py::array& array, const Shape& shape, const char* name) {
  bool fits = std::size_t(array.ndim()) == shape.size();
  for (std::size_t axis = 0; fits && axis < shape.size(); ++axis) {
    const py::ssize_t length = array.shape()[axis];
    fits = shape[axis] == kAny ? length > 0 : length == shape[axis];
  }
  if (fits) return;
  throw py::value_error(std::string(name) + " has shape " + describe(array.shape(), array.ndim()) +
                        ", but " + describe(shape.data(), shape.size()) + " is needed");
}

Array<std::int64_t> starts_input(py::handle object, Index length, Index least, Index most,
                                 const char* name) {
  Array<std::int64_t> starts = input<std::int64_t>(object, {length}, name);
  const std::int64_t* const at = starts.data();
  bool fits = at[0] == 0;
  for (Index i = 1, n = starts.size(); i < n; ++i)
    fits &= at[i] >= 0 && at[i] - at[i - 1] >= least && at[i] - at[i - 1] <= most;
  if (!fits) throw py::value_error(std::string(name) + " has a step out of range");
  return starts;
}

Array<double> rows_input(py::handle object, py::ssize_t width, const char* name) {
  return input<double>(object, {py::ssize_t(py::len(object)), width}, name);
}

Array<double> array_of(const Matrix& matrix) {
  return Array<double>(Shape{matrix.rows(), matrix.cols()}, matrix.data());
}

void require_labels(const std::int32_t* labels, Index count, std::int32_t least,
                    Index n_components) {
  std::int32_t low = 0, high = 0;
  for (Index i = 0; i < count; ++i)
    low = std::min(low, labels[i]), high = std::max(high, labels[i]);
  if (low < least || high >= n_components) throw py::value_error("a label is out of range");
}

TableInput::TableInput(py::handle X) {
  if (holds<double>(X)) {
    view_dense<double>(py::reinterpret_borrow<py::array>(X));
  } else if (holds<float>(X)) {
    view_dense<float>(py::reinterpret_borrow<py::array>(X));
  } else if (py::getattr(X, "format", py::none()).equal(py::str("csr"))) {
    const bool single = holds<float>(X.attr("data"));
    if (holds<std::int32_t>(X.attr("indptr"))) {
      single ? view_sparse<float, std::int32_t>(X) : view_sparse<double, std::int32_t>(X);
    } else {
      single ? view_sparse<float, std::int64_t>(X) : view_sparse<double, std::int64_t>(X);
    }
  } else {
    throw py::type_error("X must be a float32 or float64 array, or a CSR matrix");
  }
}

template <class T>
void TableInput::view_dense(py::array array) {
  require_shape(array, {kAny, kAny}, "X");
  constexpr py::ssize_t kSize = sizeof(T);
  const auto address = reinterpret_cast<std::intptr_t>(array.data());
  if ((address | array.strides(0) | array.strides(1)) % kSize != 0) array = array.attr("copy")();
  rows = array.shape(0);
  cols = array.shape(1);
  view = Dense<T>{static_cast<const T*>(array.data()), rows, cols, array.strides(0) / kSize,
                  array.strides(1) / kSize};
  owners_[0] = std::move(array);
}

template <class T, class I>
void TableInput::view_sparse(py::handle X) {
  std::tie(rows, cols) = X.attr("shape").cast<std::pair<Index, Index>>();
  if (rows < 1 || cols < 1) throw py::value_error("X is empty");
  Array<I> starts = input<I>(X.attr("indptr"), {rows + 1}, "X.indptr");
  const py::ssize_t n_stored = starts.data()[rows];
  Array<I> columns = input<I>(X.attr("indices"), {n_stored}, "X.indices");
  Array<T> values = input<T>(X.attr("data"), {n_stored}, "X.data");
  view = Sparse<T, I>{values.data(), columns.data(), starts.data(), rows, cols};
  owners_[0] = std::move(starts);
  owners_[1] = std::move(columns);
  owners_[2] = std::move(values);
}

}  // namespace latentx::bindings
