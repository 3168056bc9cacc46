#include "membership/cliques.hpp"

#include "bindings/module.hpp"
#include "membership/covariance.hpp"

namespace latentx::bindings::cliques {
namespace {

using namespace py::literals;
constexpr Index kMostItems = std::numeric_limits<std::int32_t>::max();

// The tuple (starts, vertices, ...). Without `n_vertices`, there is a list for each vertex.
struct ListsInput {
  explicit ListsInput(const py::tuple& lists, Index n_vertices = -1)
      : starts(starts_input(lists[0], kAny, 0, kMostItems, "starts")),
        items(input<Vertex>(lists[1], {starts.data()[starts.size() - 1]}, "vertices")),
        view{starts.size() - 1, starts.data(), items.data()} {
    const Index limit = n_vertices < 0 ? view.count : n_vertices;
    bool fits = view.count <= kMostItems && items.size() <= kMostItems;
    for (Index i = 0; i < view.count; ++i) {
      Vertex last = -1;
      for (const Vertex v : view[i]) fits &= std::exchange(last, v) < v && v < limit;
    }
    if (!fits) throw py::value_error("each list of vertices must rise, and stay in range");
  }

  Groups groups() const {
    Groups all;
    for (Index i = 0; i < view.count; ++i) all.emplace_back(view[i].begin(), view[i].end());
    return all;
  }

  Array<std::int64_t> starts;
  Array<Vertex> items;
  Lists view;
};

template <class T>
Array<T> array_of(const std::vector<T>& values) {
  return Array<T>(values.size(), values.data());
}

py::tuple tuple_of(Groups groups) {
  std::vector<std::int64_t> starts{0};
  Group items;
  for (Group& group : groups) {
    std::ranges::sort(group);
    items.insert(items.end(), group.begin(), group.end());
    starts.push_back(items.size());
  }
  return py::make_tuple(array_of(starts), array_of(items));
}

// Calls f(graph, model) with the GIL released, for `memberships` (starts, vertices, chances).
template <class F>
CliqueModel with_model(const py::tuple& graph, const py::tuple& memberships, py::handle switches,
                       double beta, F&& f) {
  const ListsInput neighbours(graph), lists(memberships, neighbours.view.count);
  const auto chances = input<double>(memberships[2], {lists.items.size()}, "chances");
  const auto on = input<double>(switches, {lists.view.count}, "switches");
  CliqueModel model{{}, {on.data(), on.data() + on.size()}, beta};
  for (Index c = 0; c < lists.view.count; ++c) {
    const double* const first = chances.data() + lists.view.starts[c];
    const auto vertices = lists.view[c];
    model.columns.push_back({{vertices.begin(), vertices.end()}, {first, first + vertices.size()}});
  }
  run_released([&] { f(Graph(neighbours.view), model); });
  return model;
}

py::tuple sweeps(const py::tuple& graph, const py::tuple& memberships, py::handle switches,
                 double beta, double threshold, Index n_sweeps, std::uint64_t seed) {
  const CliqueModel model = with_model(
      graph, memberships, switches, beta,
      [&](const Graph& g, CliqueModel& m) { clique_sweeps(g, m, threshold, n_sweeps, seed); });
  Groups groups;
  std::vector<double> chances;
  for (const Column& column : model.columns) {
    std::vector<std::pair<Vertex, double>> entries;
    for (const Vertex k : column.vertices) entries.emplace_back(k, column.chances[entries.size()]);
    std::ranges::sort(entries);
    for (const auto& entry : entries) chances.push_back(entry.second);
    groups.push_back(column.vertices);
  }
  return tuple_of(std::move(groups)) + py::make_tuple(array_of(chances));
}

py::array new_switches(const py::tuple& graph, const py::tuple& memberships, py::handle switches,
                       double beta, double a, double b) {
  const auto update = [&](const Graph& g, CliqueModel& m) { clique_switches(g, m, a, b); };
  return array_of(with_model(graph, memberships, switches, beta, update).switches);
}

double log_likelihood(const py::tuple& graph, const py::tuple& memberships, py::handle switches,
                      double beta) {
  double total;
  with_model(graph, memberships, switches, beta,
             [&](const Graph& g, CliqueModel& m) { total = clique_log_likelihood(g, m); });
  return total;
}

py::tuple cover(const py::tuple& graph, Index most, double effort, std::uint64_t seed) {
  const ListsInput neighbours(graph);
  Cover found;
  run_released([&] { found = clique_cover(Graph(neighbours.view), most, effort, seed); });
  return py::make_tuple(tuple_of(std::move(found.cliques)), found.lower_bound);
}

py::array needed(const py::tuple& graph, const py::tuple& groups) {
  const ListsInput neighbours(graph), lists(groups, neighbours.view.count);
  Array<bool> flags(lists.view.count);
  run_released([&, out = flags.mutable_data()] {
    clique_needed(Graph(neighbours.view), lists.groups(), out);
  });
  return flags;
}

py::list polish(const py::tuple& graph, const py::list& starts, Index n_groups, double effort,
                std::uint64_t seed) {
  const ListsInput neighbours(graph);
  std::vector<Groups> all;
  for (const py::handle start : starts) {
    all.push_back(ListsInput(start.cast<py::tuple>(), neighbours.view.count).groups());
  }
  if (n_groups < 1) throw py::value_error("n_groups must be positive");
  run_released([&] { clique_polish(Graph(neighbours.view), all, n_groups, effort, seed); });
  py::list results;
  for (Groups& groups : all) results.append(tuple_of(std::move(groups)));
  return results;
}

py::array blocks_of(const py::array& sample, py::handle precision, const py::tuple& cliques,
                    py::handle blocks) {
  const Index d = sample.shape(0);
  const auto S = input<double>(sample, {d, d}, "sample"),
             K = input<double>(precision, {d, d}, "precision");
  const ListsInput lists(cliques, d);
  Index size = 0;
  for (Index c = 0; c < lists.view.count; ++c) {
    if (lists.view[c].empty()) throw py::value_error("a clique is empty");
    size += lists.view[c].size() * lists.view[c].size();
  }
  Array<double> out(size, input<double>(blocks, {size}, "blocks").data());
  run_released([&, values = out.mutable_data()] {
    fit_clique_blocks(S.data(), K.data(), d, lists.view, values);
  });
  return out;
}

py::array conditionally(py::handle sample, py::handle precision, const py::tuple& graph,
                        py::handle order, py::handle covariance) {
  const ListsInput neighbours(graph);
  const Shape shape{neighbours.view.count, neighbours.view.count};
  const auto S = input<double>(sample, shape, "sample"),
             K = input<double>(precision, shape, "precision");
  const auto turns = input<Vertex>(order, {shape[0]}, "order");
  require_labels(turns.data(), shape[0], 0, shape[0]);
  Array<double> out(shape, input<double>(covariance, shape, "covariance").data());
  run_released([&, values = out.mutable_data()] {
    fit_conditionally(S.data(), K.data(), neighbours.view, {turns.data(), turns.data() + shape[0]},
                      values);
  });
  return out;
}

}  // namespace

void bind(py::module_& module) {
  module.def("clique_sweeps", sweeps, "graph"_a, "memberships"_a, "switches"_a, "beta"_a,
             "threshold"_a, "n_sweeps"_a, "seed"_a);
  module.def("clique_switches", new_switches, "graph"_a, "memberships"_a, "switches"_a, "beta"_a,
             "a"_a, "b"_a);
  module.def("clique_log_likelihood", log_likelihood, "graph"_a, "memberships"_a, "switches"_a,
             "beta"_a);
  module.def("clique_cover", cover, "graph"_a, "most"_a, "effort"_a, "seed"_a);
  module.def("clique_needed", needed, "graph"_a, "groups"_a);
  module.def("clique_polish", polish, "graph"_a, "starts"_a, "n_groups"_a, "effort"_a, "seed"_a);
  module.def("fit_clique_blocks", blocks_of, "sample"_a, "precision"_a, "cliques"_a, "blocks"_a);
  module.def("fit_conditionally", conditionally, "sample"_a, "precision"_a, "graph"_a, "order"_a,
             "covariance"_a);
}

}  // namespace latentx::bindings::cliques
