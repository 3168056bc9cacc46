// An undirected graph, and groups of its vertices.
#pragma once

#include <span>

#include "core/simd.hpp"

namespace latentx {

using Vertex = std::int32_t;
using Group = std::vector<Vertex>;
using Groups = std::vector<Group>;

// Lists of vertices, end to end: list i is items[starts[i]], ..., in rising order.
struct Lists {
  Index count;
  const std::int64_t* starts;
  const Vertex* items;

  std::span<const Vertex> operator[](Index i) const {
    return {items + starts[i], items + starts[i + 1]};
  }
};

class Graph {
 public:
  // Throws unless the lists of neighbours are symmetric and free of loops.
  explicit Graph(Lists neighbours);

  Index n_vertices() const { return lists_.count; }
  Index n_edges() const { return Index(ends_.size()); }
  std::span<const Vertex> neighbours(Vertex v) const { return lists_[v]; }
  Index degree(Vertex v) const { return lists_.starts[v + 1] - lists_.starts[v]; }
  const std::int32_t* edges_at(Vertex v) const { return ids_.data() + lists_.starts[v]; }
  std::pair<Vertex, Vertex> ends(Index edge) const { return ends_[edge]; }

  // The edge's number, or −1. Many calls with the same `from` read the same memory.
  std::int32_t edge(Vertex from, Vertex to) const {
    if (!matrix_.empty()) return matrix_[from * lists_.count + to];
    Index at = lists_.starts[from], n = degree(from);
    if (n == 0) return -1;
    for (; n > 1; n -= n / 2) at += Index(lists_.items[at + n / 2] <= to) * (n / 2);
    return lists_.items[at] == to ? ids_[at] : -1;
  }

 private:
  Lists lists_;
  std::vector<std::int32_t> ids_, matrix_;
  std::vector<std::pair<Vertex, Vertex>> ends_;
};

// The vertices that a group might gain or lose: its members, and those adjacent to enough anchors.
class Surroundings {
 public:
  explicit Surroundings(const Graph& graph) : graph_(graph), votes_(graph.n_vertices()) {}

  // Enough is one fewer than half of the group's `n_sure` members, and at least one. The first
  // anchor of highest degree has no vote unless it is alone, or a hub would cost its degree in each
  // of its groups.
  const Group& of(const Group& members, const Group& anchors, Index n_sure);

 private:
  const Graph& graph_;
  std::vector<std::int32_t> votes_;
  Group found_;
};

}  // namespace latentx
