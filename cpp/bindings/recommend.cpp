#include "bindings/module.hpp"
#include "recommend/half_step.hpp"
#include "recommend/top_items.hpp"

namespace latentx::bindings::recommend {
namespace {

using namespace py::literals;

// The tuple (starts, others, values, weights).
template <class T>
struct RatingsInput {
  RatingsInput(const py::tuple& ratings, Index n_rows, Index n_others)
      : starts(starts_input(ratings[0], n_rows + 1, 0, Index(1) << 40, "starts")),
        others(input<std::int32_t>(ratings[1], {starts.data()[n_rows]}, "others")),
        values(input<T>(ratings[2], {others.size()}, "values")),
        weights(ratings[3], {others.size()}, "weights"),
        view{n_rows, starts.data(), others.data(), values.data(), weights.data} {
    require_labels(others.data(), others.size(), 0, n_others);
  }

  Array<std::int64_t> starts;
  Array<std::int32_t> others;
  Array<T> values;
  OptionalInput<T> weights;
  Ratings<T> view;
};

template <class T>
py::tuple step_as(const py::tuple& ratings, py::handle own, const py::tuple& others,
                  const py::tuple& prior, py::handle gram, Effort effort) {
  const Array<T> start = input<T>(own, {kAny, kAny}, "own");
  const Index n = start.shape(0), width = start.shape(1);
  const Array<T> vectors = input<T>(others[0], {kAny, width}, "others");
  const Index m = vectors.shape(0);
  const RatingsInput<T> listed(ratings, n, m);
  const OptionalInput<T> blurs(others[1], {m, width}, "variances"), sigma(others[2], {m}, "scales");
  const Array<T> precisions = input<T>(prior[0], {width}, "precisions");
  const OptionalInput<T> means(prior[1], {n, width}, "means"), tau(prior[2], {n}, "scales");
  const OptionalInput<T> zeros(gram, {width, width}, "gram");
  const HalfStep<T> problem{rows_of(vectors),  blurs.data, tau.data,  sigma.data,
                            precisions.data(), means.data, zeros.data};
  Array<T> solved(Shape{n, width}), variances(Shape{blurs.data ? n : 0, width});
  Array<double> errors(n);
  run_released([&, x = solved.mutable_data(), spread = variances.mutable_data(),
                sums = errors.mutable_data()] {
    std::copy_n(start.data(), n * width, x);
    half_step(listed.view, problem, effort, x, blurs.data ? spread : nullptr, sums);
  });
  return py::make_tuple(solved, blurs.data ? py::object(variances) : py::none(), errors);
}

py::tuple step(const py::tuple& ratings, py::handle own, const py::tuple& others,
               const py::tuple& prior, py::handle gram, Index n_steps, double tolerance) {
  const auto run = Array<float>::check_(own) ? step_as<float> : step_as<double>;
  return run(ratings, own, others, prior, gram, {n_steps, tolerance});
}

py::tuple gradients(const py::tuple& ratings, py::handle own, py::handle others) {
  const Array<double> x = input<double>(own, {kAny, kAny}, "own");
  const Array<double> vectors = input<double>(others, {kAny, x.shape(1)}, "others");
  const RatingsInput<double> listed(ratings, x.shape(0), vectors.shape(0));
  Array<double> slopes(Shape{x.shape(0), x.shape(1)}), errors(x.shape(0));
  run_released([&, first = slopes.mutable_data(), second = errors.mutable_data()] {
    rating_gradients(listed.view, rows_of(vectors), x.data(), first, second);
  });
  return py::make_tuple(slopes, errors);
}

// The tuple (starts, columns, values).
struct SparseInput {
  SparseInput(const py::tuple& matrix, Index n_columns)
      : starts(starts_input(matrix[0], kAny, 0, std::min<Index>(n_columns, INT32_MAX), "starts")),
        columns(input<std::int64_t>(matrix[1], {starts.data()[starts.size() - 1]}, "columns")),
        values(input<double>(matrix[2], {columns.size()}, "values")),
        view{values.data(), columns.data(), starts.data(), starts.size() - 1, n_columns} {
    if (view.rows < 1 || !view.is_canonical()) throw py::value_error("a column is out of place");
  }

  Array<std::int64_t> starts, columns;
  Array<double> values;
  Sparse<double, std::int64_t> view;
};

py::array sparse_step(const py::tuple& ratings, const py::tuple& own, const py::tuple& others,
                      Index n_columns, double precision, double tolerance) {
  const SparseInput start(own, n_columns), vectors(others, n_columns);
  const RatingsInput<double> listed(ratings, start.view.rows, vectors.view.rows);
  Array<double> solved(start.values.size(), start.values.data());
  run_released([&, out = solved.mutable_data()] {
    sparse_half_step(listed.view, vectors.view, start.view, precision, {10'000, tolerance}, out);
  });
  return solved;
}

template <class T>
py::array dots_as(py::handle first, py::handle second, py::handle rows, py::handle columns) {
  const Array<T> a = input<T>(first, {kAny, kAny}, "first");
  const Array<T> b = input<T>(second, {kAny, a.shape(1)}, "second");
  const Index n = py::len(rows);
  const auto i = input<std::int32_t>(rows, {n}, "rows"),
             j = input<std::int32_t>(columns, {n}, "columns");
  require_labels(i.data(), n, 0, a.shape(0));
  require_labels(j.data(), n, 0, b.shape(0));
  Array<T> dots(n);
  run_released([&, out = dots.mutable_data()] {
    paired_dots(rows_of(a), rows_of(b), i.data(), j.data(), n, out);
  });
  return dots;
}

py::array dots(py::handle first, py::handle second, py::handle rows, py::handle columns) {
  return (Array<float>::check_(first) ? dots_as<float> : dots_as<double>)(first, second, rows,
                                                                          columns);
}

py::array top(py::handle queries, py::handle panels, py::handle scales, py::handle offsets,
              const py::tuple& seen, Index n) {
  const Array<float> added = input<float>(offsets, {kAny}, "offsets");
  const Index n_items = added.size();
  const Array<float> rows =
      input<float>(queries, {kAny, panels.is_none() ? n_items : kAny}, "queries");
  const Index count = rows.shape(0);
  const OptionalInput<float> vectors(
      panels, {ceil_div(n_items, kPanelItems), rows.shape(1), kPanelItems}, "panels");
  const OptionalInput<float> factors(scales, {n_items}, "scales");
  const auto begins = input<std::int64_t>(seen[0], {count}, "begins");
  const auto ends = input<std::int64_t>(seen[1], {count}, "ends");
  const auto items = input<std::int32_t>(seen[2], {py::ssize_t(py::len(seen[2]))}, "seen");
  for (Index i = 0; i < count; ++i) {
    if (begins.data()[i] < 0 || begins.data()[i] > ends.data()[i] || ends.data()[i] > items.size())
      throw py::value_error("a list of seen items is out of range");
  }
  if (n < 1 || n > n_items || n_items > INT32_MAX) throw py::value_error("n is out of range");
  Array<std::int32_t> best(Shape{count, n});
  run_released([&, out = best.mutable_data()] {
    top_items(rows_of(rows), {vectors.data, n_items, factors.data, added.data()},
              {begins.data(), ends.data(), items.data()}, n, out);
  });
  return best;
}

}  // namespace

void bind(py::module_& module) {
  module.def("half_step", step, "ratings"_a, "own"_a, "others"_a, "prior"_a, "gram"_a, "n_steps"_a,
             "tolerance"_a);
  module.def("rating_gradients", gradients, "ratings"_a, "own"_a, "others"_a);
  module.def("sparse_half_step", sparse_step, "ratings"_a, "own"_a, "others"_a, "n_columns"_a,
             "precision"_a, "tolerance"_a);
  module.def("paired_dots", dots, "first"_a, "second"_a, "rows"_a, "columns"_a);
  module.def("top_items", top, "queries"_a, "panels"_a, "scales"_a, "offsets"_a, "seen"_a, "n"_a);
}

}  // namespace latentx::bindings::recommend
