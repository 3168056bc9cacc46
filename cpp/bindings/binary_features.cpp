#include "membership/binary_features.hpp"

#include "bindings/module.hpp"

namespace latentx::bindings::binary_features {
namespace {

using namespace py::literals;

py::tuple cells(py::handle sums, py::handle counts, py::handle logits, bool with_slopes) {
  const auto totals = input<double>(sums, {kAny, kAny}, "sums");
  const Shape shape{totals.shape(0), totals.shape(1)};
  const auto sizes = input<double>(counts, shape, "counts"),
             at = input<double>(logits, shape, "logits");
  Array<double> slopes(with_slopes ? shape : Shape{0, 0}),
      curvatures(with_slopes ? shape : Shape{0, 0});
  double total;
  run_released([&, first = slopes.mutable_data(), second = curvatures.mutable_data()] {
    total = logistic_cells(totals.size(), totals.data(), sizes.data(), at.data(),
                           with_slopes ? first : nullptr, second);
  });
  return py::make_tuple(total, slopes, curvatures);
}

py::array flip(py::handle sums, py::handle counts, py::handle effects, py::handle log_odds,
               double precision, py::handle codes, Index n_pairs, std::string_view choice,
               std::uint64_t seed) {
  const auto totals = input<double>(sums, {kAny, kAny}, "sums");
  const auto sizes = input<double>(counts, {totals.shape(0), totals.shape(1)}, "counts");
  const auto table = input<double>(effects, {kAny, totals.shape(0)}, "effects");
  const auto prior = input<double>(log_odds, {table.shape(0)}, "log_odds");
  const auto start = input<std::int64_t>(codes, {totals.shape(1)}, "codes");
  if (table.shape(0) > 63) throw py::value_error("a code holds 63 features");
  const Choice rule = choice == "best"   ? Choice::best
                      : choice == "draw" ? Choice::draw
                                         : Choice::draw_alike;
  Array<std::int64_t> result(start.size(), start.data());
  run_released([&, out = result.mutable_data()] {
    flip_features({rows_of(totals), rows_of(sizes), rows_of(table), prior.data(), precision},
                  n_pairs, rule, seed, out);
  });
  return result;
}

}  // namespace

void bind(py::module_& module) {
  module.def("logistic_cells", cells, "sums"_a, "counts"_a, "logits"_a, "with_slopes"_a);
  module.def("flip_features", flip, "sums"_a, "counts"_a, "effects"_a, "log_odds"_a, "precision"_a,
             "codes"_a, "n_pairs"_a, "choice"_a, "seed"_a);
}

}  // namespace latentx::bindings::binary_features
