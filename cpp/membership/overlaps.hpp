// A number for each pair of vertices, most of them 0: how much their groups overlap.
#pragma once

#include <bit>
#include <utility>

#include "membership/graph.hpp"

namespace latentx {

template <class T>
class Overlaps {
 public:
  struct Pair {
    T overlap;
    bool is_edge;
  };

  explicit Overlaps(const Graph& graph)
      : graph_(graph),
        n_(graph.n_vertices()),
        is_square_(n_ * n_ <= std::max<Index>(1 << 18, 16 * graph.n_edges())) {
    clear();
  }

  void clear() {
    values_.assign(is_square_ ? n_ * n_ : graph_.n_edges() + n_, T(0));
    others_.assign(64, {});
    n_others_ = 0;
  }

  // A vertex counts as its own neighbour.
  Pair operator()(Vertex from, Vertex to) const {
    const Index id = place(from, to);
    if (is_square_) return {values_[from * n_ + to], id >= 0};
    return {id >= 0 ? values_[id] : others_[slot(key(from, to))].second, id >= 0};
  }

  void add(Vertex from, Vertex to, T amount) {
    if (is_square_) {
      values_[to * n_ + from] = values_[from * n_ + to] += amount;
    } else if (const Index id = place(from, to); id >= 0) {
      values_[id] += amount;
    } else {
      auto& entry = others_[slot(key(from, to))];
      n_others_ += std::exchange(entry.first, key(from, to)) == 0;
      entry.second += amount;
      if (2 * n_others_ > others_.size()) rehash();
    }
  }

  // Calls f(Pair) once on each pair whose overlap is not 0.
  template <class F>
  void for_each(F&& f) const {
    if (is_square_) {
      for (Vertex u = 0; u < n_; ++u)
        for (Vertex v = 0; v <= u; ++v)
          if (values_[u * n_ + v] != 0) f((*this)(u, v));
      return;
    }
    for (const T value : values_)
      if (value != 0) f(Pair{value, true});
    for (const auto& entry : others_)
      if (entry.second != 0) f(Pair{entry.second, false});
  }

 private:
  Index place(Vertex from, Vertex to) const {
    return from == to ? graph_.n_edges() + from : graph_.edge(from, to);
  }

  static std::uint64_t key(Vertex a, Vertex b) {
    return std::uint64_t(std::max(a, b)) << 32 | std::uint64_t(std::min(a, b));
  }

  std::size_t slot(std::uint64_t key) const {
    std::size_t at = key * 0x9E3779B97F4A7C15 >> (64 - std::countr_zero(others_.size()));
    while (others_[at].first != key && others_[at].first != 0) at = (at + 1) & (others_.size() - 1);
    return at;
  }

  // Pairs that are back at 0 are dropped.
  void rehash() {
    auto kept = std::move(others_);
    std::erase_if(kept, [](const auto& entry) { return entry.second == 0; });
    n_others_ = kept.size();
    others_.assign(std::bit_ceil(3 * n_others_ + 64), {});
    for (const auto& entry : kept) others_[slot(entry.first)] = entry;
  }

  const Graph& graph_;
  Index n_;
  bool is_square_;
  // By pair if the graph is small or dense. Otherwise by edge and then by vertex, with the pairs
  // that are not adjacent in an open hash table.
  std::vector<T> values_;
  std::vector<std::pair<std::uint64_t, T>> others_;
  std::size_t n_others_ = 0;
};

}  // namespace latentx
