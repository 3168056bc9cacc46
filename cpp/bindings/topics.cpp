#include "membership/topics.hpp"

#include "bindings/module.hpp"

namespace latentx::bindings::topics {
namespace {

using namespace py::literals;

// The tuple (starts, entries), whose entries lie below `limit`.
struct ListsInput {
  ListsInput(const py::tuple& lists, Index limit)
      : starts(starts_input(lists[0], kAny, 0, Index(1) << 40, "starts")),
        entries(input<std::int32_t>(lists[1], {starts.data()[starts.size() - 1]}, "entries")),
        view{starts.size() - 1, starts.data(), entries.data()} {
    if (view.count < 1) throw py::value_error("there must be at least one list");
    if (entries.size()) require_labels(entries.data(), entries.size(), 0, limit);
  }

  Array<std::int64_t> starts;
  Array<std::int32_t> entries;
  TokenLists view;
};

// The tuple (starts, words, counts, weights).
struct CorpusInput {
  CorpusInput(const py::tuple& corpus, Index n_words)
      : lists(corpus, n_words),
        counts(input<double>(corpus[2], {lists.entries.size()}, "counts")),
        weights(corpus[3], lists.view.count),
        view{lists.view.count, lists.view.starts, lists.view.entries, counts.data(), weights.view} {
  }

  ListsInput lists;
  Array<double> counts;
  WeightsInput weights;
  Corpus view;
};

// A table that a kernel adds to, or null for None.
template <class T>
T* table_or_null(py::handle table, Index rows, Index cols, const char* name) {
  return table.is_none() ? nullptr : in_place<T>(table, Shape{rows, cols}, name);
}

py::tuple weights_of(py::handle lambda, py::handle totals, double eta) {
  const auto table = input<double>(lambda, {kAny, kAny}, "components_");
  const auto sums = input<double>(totals, {table.shape(1)}, "totals");
  Array<double> weights(Shape{table.shape(0), table.shape(1)}), offsets(table.shape(0));
  double terms;
  run_released([&, first = weights.mutable_data(), second = offsets.mutable_data()] {
    terms = topic_weights(rows_of(table), sums.data(), eta, first, second);
  });
  return py::make_tuple(weights, offsets, terms);
}

py::tuple posteriors(const py::tuple& corpus, py::handle weights, py::handle offsets,
                     py::handle alpha, py::handle start, Index max_iter, double tolerance,
                     py::handle counts) {
  const auto table = input<double>(weights, {kAny, kAny}, "weights");
  const Index V = table.shape(0), K = table.shape(1);
  const CorpusInput documents(corpus, V);
  const Index n = documents.view.n_documents;
  const auto levels = input<double>(offsets, {V}, "offsets");
  const auto prior = input<double>(alpha, {K}, "doc_topic_prior_");
  const OptionalInput<double> first(start, {n, K}, "start");
  double* const sums = table_or_null<double>(counts, V, K, "counts");
  Array<double> gammas(Shape{n, K}), bounds(n);
  run_released([&, out = gammas.mutable_data(), each = bounds.mutable_data()] {
    first.data ? std::copy_n(first.data, n * K, out) : std::fill_n(out, n * K, 1.0);
    topic_posteriors(documents.view, rows_of(table), levels.data(),
                     {prior.data(), max_iter, tolerance}, out, each, sums);
  });
  return py::make_tuple(gammas, bounds);
}

py::tuple collapsed(const py::tuple& corpus, py::handle lambda, py::handle totals, float least,
                    py::handle alpha, py::handle shares, Index max_iter, double tolerance,
                    py::handle counts, bool with_claims) {
  const auto table = input<float>(lambda, {kAny, kAny}, "components_");
  const Index V = table.shape(0), K = table.shape(1);
  const CorpusInput documents(corpus, V);
  const auto sizes = input<float>(totals, {K}, "totals");
  const auto prior = input<double>(alpha, {K}, "doc_topic_prior_");
  float* const kept = table_or_null<float>(shares, documents.view.size(), K, "shares");
  float* const added = table_or_null<float>(counts, V, K, "counts");
  if (added && !kept) throw py::value_error("counts need shares");
  Array<double> gammas(Shape{kept ? 0 : documents.view.n_documents, K});
  Buffer<double> sums;
  run_released([&, out = kept ? nullptr : gammas.mutable_data()] {
    sums = collapsed_posteriors(documents.view, {rows_of(table), sizes.data(), least},
                                {prior.data(), max_iter, tolerance}, with_claims, kept, out, added);
  });
  return py::make_tuple(kept ? py::none() : py::object(gammas), Array<double>(K, sums.data()),
                        sums[K]);
}

void redraw_topics(const py::tuple& places, py::handle assignments, double eta,
                   const py::tuple& seeds, std::uint64_t seed, py::array topics, py::handle tally) {
  const Index n_tokens = py::len(assignments), n_seeds = py::len(seeds[0]);
  const ListsInput lists(places, n_tokens);
  const Index V = lists.view.count;
  double* const out = in_place<double>(topics, Shape{V, kAny}, "topics");
  const Index K = topics.shape(1);
  const auto z = input<std::int32_t>(assignments, {n_tokens}, "assignments");
  require_labels(z.data(), n_tokens, 0, K);
  const auto cells = input<std::int64_t>(seeds[0], {n_seeds}, "cells");
  const auto amounts = input<double>(seeds[1], {n_seeds}, "amounts");
  const auto is_shape = [](double x) { return x > 0 && x < 1e100; };
  if (!std::is_sorted(cells.data(), cells.data() + n_seeds) || !is_shape(eta) ||
      !std::all_of(amounts.data(), amounts.data() + n_seeds, is_shape))
    throw py::value_error("the prior of the topics is out of range");
  double* const sums = table_or_null<double>(tally, V, K, "tally");
  run_released([&] {
    draw_topics(lists.view, z.data(), K, eta, {n_seeds, cells.data(), amounts.data()}, seed, out,
                sums);
  });
}

py::tuple redraw_assignments(const py::tuple& documents, py::handle topics, py::handle alpha,
                             std::uint64_t seed, py::handle assignments) {
  const auto table = input<double>(topics, {kAny, kAny}, "topics");
  const Index K = table.shape(1);
  const ListsInput lists(documents, table.shape(0));
  const auto prior = input<double>(alpha, {K}, "alpha");
  auto* const z = in_place<std::int32_t>(assignments, lists.entries.size(), "assignments");
  require_labels(z, lists.entries.size(), 0, K);
  Buffer<double> sums;
  run_released([&] { sums = draw_assignments(lists.view, rows_of(table), prior.data(), seed, z); });
  return py::make_tuple(Array<double>(K, sums.data()), sums[K]);
}

}  // namespace

void bind(py::module_& module) {
  module.def("topic_weights", weights_of, "table"_a, "totals"_a, "eta"_a);
  module.def("topic_posteriors", posteriors, "corpus"_a, "weights"_a, "offsets"_a, "alpha"_a,
             "start"_a, "max_iter"_a, "tolerance"_a, "counts"_a);
  module.def("collapsed_posteriors", collapsed, "corpus"_a, "table"_a, "totals"_a, "least"_a,
             "alpha"_a, "shares"_a, "max_iter"_a, "tolerance"_a, "counts"_a, "with_claims"_a);
  module.def("draw_topics", redraw_topics, "places"_a, "assignments"_a, "eta"_a, "seeds"_a,
             "seed"_a, "topics"_a, "tally"_a);
  module.def("draw_assignments", redraw_assignments, "documents"_a, "topics"_a, "alpha"_a, "seed"_a,
             "assignments"_a);
}

}  // namespace latentx::bindings::topics
