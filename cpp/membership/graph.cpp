#include "membership/graph.hpp"

#include <stdexcept>
#include <utility>

namespace latentx {

Graph::Graph(Lists neighbours) : lists_(neighbours), ids_(neighbours.starts[neighbours.count]) {
  const Index n = lists_.count;
  // The edges to lower vertices lead each list, in the order in which they are numbered.
  std::vector<std::int64_t> next(lists_.starts, lists_.starts + n);
  ends_.reserve(ids_.size() / 2);
  for (Vertex u = 0; u < n; ++u) {
    for (Index at = next[u]; at < lists_.starts[u + 1]; ++at) {
      const Vertex v = lists_.items[at];
      if (v <= u || next[v] == lists_.starts[v + 1] || lists_.items[next[v]] != u)
        throw std::invalid_argument("the graph must be symmetric, with no loops");
      ids_[at] = ids_[next[v]++] = std::int32_t(ends_.size());
      ends_.emplace_back(u, v);
    }
  }
  if (n * n > std::max<Index>(1 << 18, 16 * n_edges())) return;
  matrix_.assign(n * n, -1);
  for (Vertex u = 0; u < n; ++u)
    for (Index at = lists_.starts[u]; at < lists_.starts[u + 1]; ++at)
      matrix_[u * n + lists_.items[at]] = ids_[at];
}

const Group& Surroundings::of(const Group& members, const Group& anchors, Index n_sure) {
  const std::int32_t enough = std::int32_t(std::max<Index>(n_sure / 2 - 1, 1));
  const auto hub = std::ranges::max_element(
      anchors, {}, [&](Vertex v) { return std::pair(graph_.degree(v), -v); });
  const auto for_votes = [&](auto&& f) {
    for (const Vertex anchor : anchors)
      if (anchor != *hub || anchors.size() == 1)
        std::ranges::for_each(graph_.neighbours(anchor), f);
  };
  found_ = members;
  for (const Vertex v : members) votes_[v] = enough;
  for_votes([&](Vertex v) {
    if (++votes_[v] == enough) found_.push_back(v);
  });
  for_votes([&](Vertex v) { votes_[v] = 0; });
  for (const Vertex v : members) votes_[v] = 0;
  return found_;
}

}  // namespace latentx
