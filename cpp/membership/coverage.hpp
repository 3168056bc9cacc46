// A changing set of cliques: which edges they leave uncovered, and what each alone covers.
#pragma once

#include <numeric>
#include <utility>

#include "core/threads.hpp"
#include "membership/graph.hpp"

namespace latentx {

class Coverage {
 public:
  struct Edge {
    // How many cliques hold it, and the exclusive or of their numbers: the holder, if it is one.
    std::int32_t count = 0, holders = 0;
    // Its place among the uncovered edges.
    std::int32_t place = 0;
    // Grows while it is uncovered.
    std::int32_t weight = 1;
  };

  explicit Coverage(const Graph& graph)
      : graph_(graph), edges_(graph.n_edges()), uncovered_(graph.n_edges()) {
    std::iota(uncovered_.begin(), uncovered_.end(), 0);
    for (const std::int32_t e : uncovered_) edges_[e].place = e;
  }

  const Edge& operator[](Index edge) const { return edges_[edge]; }
  const std::vector<std::int32_t>& uncovered() const { return uncovered_; }
  Index n_fixed() const { return Index(fixed_.size()); }
  Index size() const { return n_fixed() + Index(heap_.size()); }

  // Counts look-ups of edges, which bound the searches in a way that does not depend on the clock.
  void spend(Index amount) {
    if ((work_ + amount) >> 16 != work_ >> 16) checkpoint();
    work_ += amount;
  }
  Index work() const { return work_; }

  template <class F>
  void for_edges(const Group& clique, F&& f) {
    for (std::size_t i = 1; i < clique.size(); ++i) {
      for (std::size_t j = 0; j < i; ++j) f(graph_.edge(clique[i], clique[j]));
      spend(Index(i));
    }
  }

  // A clique that stays for good.
  void fix(const Group& clique) {
    for_edges(clique, [&](std::int32_t e) {
      if (edges_[e].count == 0) strike(e);
      edges_[e].count += 2;
    });
    fixed_.push_back(clique);
  }

  void add(const Group& vertices) {
    if (spare_.empty()) spare_.push_back(std::int32_t(cliques_.size())), cliques_.emplace_back();
    const std::int32_t id = newest_ = spare_.back();
    spare_.pop_back();
    Index loss = 0;
    for_edges(vertices, [&](std::int32_t e) {
      Edge& edge = edges_[e];
      if (edge.count == 0) strike(e), loss += edge.weight;
      if (edge.count == 1) change_loss(edge.holders, -edge.weight);
      ++edge.count, edge.holders ^= id;
    });
    Clique& clique = cliques_[id];
    clique.vertices = vertices, clique.loss = loss, clique.born = ++clock_,
    clique.place = Index(heap_.size());
    heap_.push_back(id);
    sift(clique.place);
  }

  // Removes the clique that alone covers the least weight; the oldest, if several tie.
  void remove_cheapest(bool spare_newest) {
    Index place = 0;
    if (spare_newest && heap_[0] == newest_ && heap_.size() > 1) place = lesser_child(0);
    const std::int32_t id = heap_[place];
    put(place, heap_.back());
    heap_.pop_back();
    if (place < Index(heap_.size())) sift(place);
    for_edges(cliques_[id].vertices, [&](std::int32_t e) {
      Edge& edge = edges_[e];
      --edge.count, edge.holders ^= id;
      if (edge.count == 1) change_loss(edge.holders, edge.weight);
      if (edge.count == 0) edge.place = std::int32_t(uncovered_.size()), uncovered_.push_back(e);
    });
    if (cliques_[id].born <= saved_at_) removed_.push_back(std::move(cliques_[id].vertices));
    spare_.push_back(id);
  }

  void weigh_uncovered() {
    for (const std::int32_t e : uncovered_) edges_[e].weight += edges_[e].weight < 1 << 30;
    spend(Index(uncovered_.size()) / 4);
  }

  // Saving copies nothing: a saved clique is set aside when it is removed.
  void save() { saved_at_ = clock_, removed_.clear(); }

  Groups saved() const {
    Groups all = fixed_;
    all.insert(all.end(), removed_.begin(), removed_.end());
    for (const std::int32_t id : heap_)
      if (cliques_[id].born <= saved_at_) all.push_back(cliques_[id].vertices);
    return all;
  }

 private:
  struct Clique {
    Group vertices;
    Index loss, born, place;
  };

  void strike(std::int32_t e) {
    const std::int32_t last = uncovered_.back();
    uncovered_[edges_[last].place = edges_[e].place] = last;
    uncovered_.pop_back();
  }

  void change_loss(std::int32_t id, Index amount) {
    cliques_[id].loss += amount;
    sift(cliques_[id].place);
  }

  bool precedes(std::int32_t a, std::int32_t b) const {
    return std::pair(cliques_[a].loss, cliques_[a].born) <
           std::pair(cliques_[b].loss, cliques_[b].born);
  }

  Index lesser_child(Index place) const {
    const Index left = 2 * place + 1;
    return left + (left + 1 < Index(heap_.size()) && precedes(heap_[left + 1], heap_[left]));
  }

  void put(Index place, std::int32_t id) { heap_[place] = id, cliques_[id].place = place; }

  void sift(Index place) {
    const std::int32_t id = heap_[place];
    for (Index up; place > 0 && precedes(id, heap_[up = (place - 1) / 2]); place = up)
      put(place, heap_[up]);
    for (Index down;
         2 * place + 1 < Index(heap_.size()) && precedes(heap_[down = lesser_child(place)], id);
         place = down)
      put(place, heap_[down]);
    put(place, id);
  }

  const Graph& graph_;
  std::vector<Edge> edges_;
  std::vector<std::int32_t> uncovered_, heap_, spare_;
  std::vector<Clique> cliques_;
  Groups fixed_, removed_;
  Index clock_ = 0, saved_at_ = 0, work_ = 0;
  std::int32_t newest_ = -1;
};

}  // namespace latentx
