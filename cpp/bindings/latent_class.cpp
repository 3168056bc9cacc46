#include "mixture/latent_class.hpp"

#include "bindings/linear_maps.hpp"
#include "bindings/scores.hpp"

namespace latentx::bindings::latent_class {
namespace {

using namespace py::literals;
using Integers = Array<std::int64_t>;

void require(bool holds, const char* message) {
  if (!holds) throw py::value_error(message);
}

Integers offsets_input(py::handle object, Index length) {
  return starts_input(object, length, 1, kMostCodes - 1, "offsets");
}

struct GroupingInput {
  GroupingInput(py::handle radices_object, const Integers& offsets)
      : radices(input<std::int64_t>(radices_object, {offsets.size() - 1}, "radices")),
        view{radices.size(), 0, radices.data(), nullptr} {
    for (Index j = 0; j < view.n_columns; ++j) {
      const Index spare = view.radices[j] - (offsets.data()[j + 1] - offsets.data()[j]);
      require(spare == 0 || spare == 1, "a radix does not suit its column's levels");
      n_slots += view.radices[j];
    }
  }

  void set_groups(py::handle starts_object) {
    starts = starts_input(starts_object, kAny, 1, view.n_columns, "starts");
    view.n_groups = starts.size() - 1;
    view.starts = starts.data();
    require(view.starts[view.n_groups] == view.n_columns, "the groups must cover the columns");
    for (Index g = 0; g < view.n_groups; ++g) {
      Index size = view.radices[view.starts[g]];
      for (Index j = view.starts[g] + 1; j < view.starts[g + 1]; ++j)
        require((size *= view.radices[j]) <= kMostGroupCodes, "a group has too many codes");
      is_wide |= size > 256;
    }
  }

  Integers radices, starts;
  Grouping view;
  Index n_slots = 0;
  bool is_wide = false;
};

// The tuple (weights, probabilities, offsets, ...).
struct TableOfClasses {
  explicit TableOfClasses(const py::tuple& model)
      : weights(input<double>(model[0], {kAny}, "weights_")),
        offsets(offsets_input(model[2], kAny)),
        probabilities(input<double>(model[1], {weights.size(), offsets.data()[offsets.size() - 1]},
                                    "probabilities")),
        view{weights.size(), offsets.size() - 1, weights.data(), probabilities.data(),
             offsets.data()} {}

  Array<double> weights;
  Integers offsets;
  Array<double> probabilities;
  ClassTable view;
};

template <class Number>
bool all_below(const Number* values, Index count, Index limit) {
  std::make_unsigned_t<Number> most = 0;
  for (Index i = 0; i < count; ++i) most = std::max<decltype(most)>(most, values[i]);
  return count == 0 || Index(most) < limit;
}

// The rows (radices, starts, cells, measurements, has_holes) under the model (weights,
// probabilities, offsets, means, precisions_cholesky).
struct Problem {
  Problem(const py::tuple& rows, const py::tuple& model)
      : table(model), grouping(rows[0], table.offsets), cells(rows[2].cast<py::array>()) {
    if (cells.ndim() == 1) {
      view_sparse(rows[1]);
    } else {
      grouping.set_groups(rows[1]);
      grouping.is_wide ? view_packed<std::uint16_t>() : view_packed<std::uint8_t>();
    }
    answers.grouping = grouping.view;
    shape = {Covariance::diag, table.view.n_components, 0};
    if (rows[3].is_none()) return;

    const Dense<double>* const values =
        std::get_if<Dense<double>>(&measurements.emplace(rows[3]).view);
    require(values && values->rows == answers.n_rows, "measurements must be float64, one a row");
    shape.n_features = values->cols;
    means = input<double>(model[3], covariances_shape(shape), "means_");
    factors = input<double>(model[4], covariances_shape(shape), "variances_");
    continuous = {{*values, rows[4].cast<bool>()},
                  {shape, table.view.weights, means->data(), factors->data()}};
  }

  template <class Code>
  void view_packed() {
    const Array<Code> codes = input<Code>(cells, {grouping.view.n_groups, kAny}, "cells");
    const Index n = answers.n_rows = codes.shape(1);
    for (Index g = 0; g < grouping.view.n_groups; ++g)
      require(all_below(codes.data() + g * n, n, grouping.view.n_codes(g)), "a code is too large");
    answers.cells = PackedCells<Code>{codes.data()};
    cells = codes;
  }

  void view_sparse(py::handle starts) {
    grouping.starts = starts_input(starts, kAny, 0, cells.size(), "starts");
    const Index n = answers.n_rows = grouping.starts.size() - 1;
    const auto slots = input<std::int32_t>(cells, {grouping.starts.data()[n]}, "cells");
    require(n > 0 && all_below(slots.data(), slots.size(), grouping.n_slots),
            "a slot is too large");
    answers.cells = SparseCells{slots.data(), grouping.starts.data()};
    cells = slots;
  }

  TableOfClasses table;
  GroupingInput grouping;
  py::array cells;
  Answers answers;
  GaussianShape shape;
  std::optional<TableInput> measurements;
  std::optional<Array<double>> means, factors;
  std::optional<ContinuousColumns> continuous;
};

py::object levels_of(py::handle X, Index most_levels) {
  Survey survey;
  TableInput(X).visit_dense(
      [&](const auto& rows) { run_released([&] { survey = survey_levels(rows, most_levels); }); });
  if (survey.too_varied) return py::none();
  std::vector<double> values;
  std::vector<std::int64_t> offsets{0};
  for (const auto& levels : survey.levels) {
    values.insert(values.end(), levels.begin(), levels.end());
    offsets.push_back(values.size());
  }
  Array<bool> has_holes(survey.has_holes.size());
  std::copy(survey.has_holes.begin(), survey.has_holes.end(), has_holes.mutable_data());
  return py::make_tuple(Array<double>(values.size(), values.data()),
                        Integers(offsets.size(), offsets.data()), has_holes);
}

py::tuple pack(py::handle X, py::handle levels, py::handle offsets, py::handle radices,
               py::handle starts, bool lenient) {
  const TableInput table(X);
  const Integers bounds = offsets_input(offsets, table.cols + 1);
  const auto values = input<double>(levels, {bounds.data()[table.cols]}, "levels");
  GroupingInput grouping(radices, bounds);
  grouping.set_groups(starts);
  const auto run = [&]<class Code>(Code) {
    Array<Code> codes(Shape{grouping.view.n_groups, table.rows});
    Index bad = -1;
    table.visit_dense([&, out = codes.mutable_data()](const auto& rows) {
      run_released([&] {
        bad = pack_answers(rows, {values.data(), bounds.data()}, grouping.view, lenient, out);
      });
    });
    return py::make_tuple(bad < 0 ? py::object(codes) : py::none(), bad);
  };
  return grouping.is_wide ? run(std::uint16_t()) : run(std::uint8_t());
}

py::array scores(const py::tuple& rows, const py::tuple& model, std::string_view output) {
  const Problem p(rows, model);
  return run_scores<double>(output, p.answers.n_rows, p.shape.n_components, [&](const auto& out) {
    class_scores(p.answers, p.table.view, p.continuous, out);
  });
}

template <bool kWithCounts>
py::object statistics(const py::tuple& rows, py::handle sample_weight, py::handle labels,
                      const py::tuple& model) {
  const Problem p(rows, model);
  const Index K = p.shape.n_components;
  const KnownInput known(sample_weight, labels, p.answers.n_rows, K);
  const auto run = [&](const GaussianMoments& out, double* level_counts) {
    double total;
    run_released([&] {
      total =
          class_statistics(p.answers, known.view(), p.table.view, p.continuous, out, level_counts);
    });
    return total;
  };
  if (!kWithCounts) return py::float_(run({}, nullptr));
  const MomentsOutput moments(p.shape);
  Array<double> level_counts(Shape{K, p.table.view.n_levels()});
  const double log_likelihood = run(moments.view, level_counts.mutable_data());
  return py::make_tuple(log_likelihood, level_counts, moments.as_tuple());
}

struct GatedProblem : Problem {
  GatedProblem(const py::tuple& rows, const py::tuple& model, const py::tuple& parts)
      : Problem(rows, model),
        maps(parts, answers.n_rows, 1, shape.n_components),
        gate(gate_factor(maps.view, false)) {
    require(!continuous, "a gate takes discrete columns only");
  }

  MapsInput maps;
  std::unique_ptr<Factor<double>> gate;
};

py::array gated_scores(const py::tuple& rows, const py::tuple& model, const py::tuple& gate,
                       std::string_view output) {
  const GatedProblem p(rows, model, gate);
  return run_scores<double>(output, p.answers.n_rows, p.shape.n_components, [&](const auto& out) {
    gated_class_scores(p.answers, p.table.view, *p.gate, out);
  });
}

py::tuple gated_statistics(const py::tuple& rows, py::handle sample_weight, const py::tuple& model,
                           const py::tuple& gate) {
  const GatedProblem p(rows, model, gate);
  const WeightsInput weights(sample_weight, p.answers.n_rows);
  const Index K = p.shape.n_components;
  Array<double> counts(K), level_counts(Shape{K, p.table.view.n_levels()}), sums(p.gate->n_sums);
  double total;
  run_released([&, first = counts.mutable_data(), second = level_counts.mutable_data(),
                third = sums.mutable_data()] {
    total = gated_class_statistics(p.answers, weights.view, p.table.view, *p.gate, first, second,
                                   third);
  });
  return py::make_tuple(total, sums, counts, level_counts);
}

py::tuple update(const py::tuple& model, py::handle level_counts, double alpha) {
  const TableOfClasses table(model);
  const Shape shape{table.view.n_components, table.view.n_levels()};
  const auto counts = input<double>(level_counts, shape, "level_counts");
  Array<double> probabilities(shape);
  double sum_of_logs;
  run_released([&, out = probabilities.mutable_data()] {
    sum_of_logs = class_update(table.view, counts.data(), alpha, out);
  });
  return py::make_tuple(probabilities, sum_of_logs);
}

py::tuple sample(const py::tuple& model, std::uint64_t seed, Index n_samples) {
  const TableOfClasses table(model);
  require(n_samples > 0, "n_samples must be positive");
  Array<std::uint16_t> codes(Shape{n_samples, table.view.n_columns});
  Integers labels(n_samples);
  run_released([&, cells = codes.mutable_data(), classes = labels.mutable_data()] {
    class_sample(table.view, seed, n_samples, cells, classes);
  });
  return py::make_tuple(codes, labels);
}

}  // namespace

void bind(py::module_& module) {
  module.def("survey_levels", levels_of, "X"_a, "most_levels"_a);
  module.def("pack_answers", pack, "X"_a, "levels"_a, "offsets"_a, "radices"_a, "starts"_a,
             "lenient"_a);
  module.def("class_scores", scores, "rows"_a, "model"_a, "output"_a);
  module.def("class_log_likelihood", statistics<false>, "rows"_a, "sample_weight"_a, "labels"_a,
             "model"_a);
  module.def("class_statistics", statistics<true>, "rows"_a, "sample_weight"_a, "labels"_a,
             "model"_a);
  module.def("gated_class_scores", gated_scores, "rows"_a, "model"_a, "gate"_a, "output"_a);
  module.def("gated_class_statistics", gated_statistics, "rows"_a, "sample_weight"_a, "model"_a,
             "gate"_a);
  module.def("class_update", update, "model"_a, "level_counts"_a, "alpha"_a);
  module.def("class_sample", sample, "model"_a, "seed"_a, "n_samples"_a);
}

}  // namespace latentx::bindings::latent_class
