#include "ability/items.hpp"

#include "bindings/module.hpp"

namespace latentx::bindings::items {
namespace {

using namespace py::literals;

// The tuple (of_row, starts, items).
struct PatternsInput {
  PatternsInput(const py::tuple& patterns, Index n_items)
      : of_row(input<std::int32_t>(patterns[0], {kAny}, "of_row")),
        starts(starts_input(patterns[1], kAny, 0, INT32_MAX, "starts")),
        items(input<std::int32_t>(patterns[2], {starts.data()[starts.size() - 1]}, "items")),
        n(of_row.size()),
        view{n, of_row.data(), starts.data(), items.data(),
             double(items.size()) / double(starts.size() - 1)} {
    require_labels(of_row.data(), n, 0, starts.size() - 1);
    require_labels(items.data(), items.size(), 0, n_items);
  }

  Array<std::int32_t> of_row;
  Array<std::int64_t> starts;
  Array<std::int32_t> items;
  Index n;
  Patterns view;
};

// Where each row's answers begin, and the answers.
struct AnswersInput {
  AnswersInput(const Patterns& rows, py::handle answers, Index n_levels) : firsts(rows.n_rows + 1) {
    for (Index r = 0; r < rows.n_rows; ++r)
      firsts[r + 1] = firsts[r] + rows.starts[rows.of_row[r] + 1] - rows.starts[rows.of_row[r]];
    values = input<std::uint8_t>(answers, {firsts.back()}, "answers");
    std::uint8_t most = 0;
    for (const std::uint8_t *at = values.data(), *end = at + values.size(); at < end; ++at)
      most = std::max(most, *at);
    if (most >= n_levels) throw py::value_error("an answer is out of range");
  }

  std::vector<std::int64_t> firsts;
  Array<std::uint8_t> values;
};

struct ItemsInput {
  ItemsInput(py::handle slopes, py::handle offsets)
      : a(input<double>(slopes, {kAny, kAny}, "slopes")),
        d(input<double>(offsets, {a.shape(0), a.shape(1)}, "offsets")),
        view{a.shape(0), a.shape(1), a.data(), d.data()} {}

  Array<double> a, d;
  ItemTable view;
};

Array<double> grid_input(py::handle grid) {
  Array<double> nodes = input<double>(grid, {kAny}, "grid");
  if (nodes.size() % 8 != 0) throw py::value_error("the grid must have a multiple of 8 nodes");
  return nodes;
}

py::array normalisers(py::handle slopes, py::handle offsets, py::handle grid) {
  const ItemsInput items(slopes, offsets);
  const Array<double> nodes = grid_input(grid);
  Array<double> logs(Shape{items.view.n_items, nodes.size()});
  run_released([&, Q = nodes.size(), out = logs.mutable_data()] {
    grid_normalisers(items.view, nodes.data(), Q, out);
  });
  return logs;
}

py::array moments_on_grid(py::handle slopes, py::handle offsets, py::handle grid,
                          py::handle exposures) {
  const ItemsInput items(slopes, offsets);
  const Array<double> nodes = grid_input(grid);
  const Index n_items = items.view.n_items, C = items.view.n_levels, Q = nodes.size();
  const Array<double> weights = input<double>(exposures, {n_items, Q}, "exposures");
  Array<double> sums(Shape{3, n_items, C, C});
  run_released([&, out = sums.mutable_data()] {
    grid_moments(items.view, nodes.data(), Q, weights.data(), out);
  });
  return sums;
}

py::object read(py::handle X) {
  const TableInput table(X);
  Array<std::uint8_t> answers(Shape{table.rows, table.cols});
  bool is_whole;
  table.visit_dense([&, out = answers.mutable_data()](const auto& rows) {
    run_released([&] { is_whole = read_answers(rows, out); });
  });
  return is_whole ? py::object(answers) : py::none();
}

py::array totals(const py::tuple& patterns, py::handle answers, py::handle table) {
  const Array<double> values = input<double>(table, {kAny, kAny}, "table");
  const PatternsInput rows(patterns, values.shape(0));
  const AnswersInput given(rows.view, answers, values.shape(1));
  Array<double> sums(rows.n);
  run_released([&, C = values.shape(1), out = sums.mutable_data()] {
    answer_totals(rows.view, given.firsts.data(), given.values.data(), values.data(), C, out);
  });
  return sums;
}

py::array counts(const py::tuple& patterns, py::handle answers, py::handle amounts, Index n_items,
                 Index n_levels) {
  const PatternsInput rows(patterns, n_items);
  const AnswersInput given(rows.view, answers, n_levels);
  const WeightsInput weights(amounts, rows.n);
  Array<double> sums(Shape{n_items, n_levels});
  run_released([&, out = sums.mutable_data()] {
    answer_counts(rows.view, given.firsts.data(), given.values.data(), weights.view, n_items,
                  n_levels, out);
  });
  return sums;
}

py::tuple posteriors(const py::tuple& patterns, py::handle totals, py::handle sample_weight,
                     py::handle log_normalisers, py::handle grid, py::handle log_prior) {
  const Array<double> nodes = grid_input(grid);
  const Array<double> logs =
      input<double>(log_normalisers, {kAny, nodes.size()}, "log_normalisers");
  const Index n_items = logs.shape(0), Q = logs.shape(1);
  const PatternsInput rows(patterns, n_items);
  const auto sums = input<double>(totals, {rows.n}, "totals");
  const auto prior = input<double>(log_prior, {Q}, "log_prior");
  const WeightsInput weights(sample_weight, rows.n);
  Array<double> by_row(Shape{3, rows.n}), exposures(Shape{n_items, Q});
  run_released([&, first = by_row.mutable_data(), second = exposures.mutable_data()] {
    ability_posteriors(rows.view, sums.data(), weights.view, {logs.data(), n_items, Q, Q},
                       nodes.data(), prior.data(), first, second);
  });
  return py::make_tuple(by_row, exposures);
}

py::tuple moments(const py::tuple& patterns, py::handle theta, py::handle sample_weight,
                  py::handle slopes, py::handle offsets) {
  const ItemsInput items(slopes, offsets);
  const Index n_items = items.view.n_items, C = items.view.n_levels;
  const PatternsInput rows(patterns, n_items);
  const Array<double> abilities = input<double>(theta, {rows.n}, "theta");
  const WeightsInput weights(sample_weight, rows.n);
  Array<double> by_row(Shape{3, rows.n}), products(Shape{weights.data ? n_items : 0, C, C});
  run_released([&, first = by_row.mutable_data(), second = products.mutable_data()] {
    item_moments(rows.view, abilities.data(), weights.view, items.view, first,
                 weights.data ? second : nullptr);
  });
  return py::make_tuple(by_row, products);
}

py::tuple conditional(const py::tuple& patterns, py::handle totals, py::handle sample_weight,
                      py::handle chances) {
  const Array<double> p = input<double>(chances, {kAny, kAny}, "chances");
  const Index n_items = p.shape(0), C = p.shape(1);
  const PatternsInput rows(patterns, n_items);
  const auto sums = input<std::int32_t>(totals, {rows.n}, "totals");
  const WeightsInput weights(sample_weight, rows.n);
  Array<double> expected(Shape{n_items, C});
  double total;
  run_released([&, out = expected.mutable_data()] {
    total =
        conditional_counts(rows.view, sums.data(), weights.view, {p.data(), n_items, C, C}, out);
  });
  return py::make_tuple(total, expected);
}

}  // namespace

void bind(py::module_& module) {
  module.def("read_answers", read, "X"_a);
  module.def("answer_totals", totals, "patterns"_a, "answers"_a, "table"_a);
  module.def("answer_counts", counts, "patterns"_a, "answers"_a, "amounts"_a, "n_items"_a,
             "n_levels"_a);
  module.def("ability_posteriors", posteriors, "patterns"_a, "totals"_a, "sample_weight"_a,
             "log_normalisers"_a, "grid"_a, "log_prior"_a);
  module.def("grid_normalisers", normalisers, "slopes"_a, "offsets"_a, "grid"_a);
  module.def("grid_moments", moments_on_grid, "slopes"_a, "offsets"_a, "grid"_a, "exposures"_a);
  module.def("item_moments", moments, "patterns"_a, "theta"_a, "sample_weight"_a, "slopes"_a,
             "offsets"_a);
  module.def("conditional_counts", conditional, "patterns"_a, "totals"_a, "sample_weight"_a,
             "chances"_a);
}

}  // namespace latentx::bindings::items
