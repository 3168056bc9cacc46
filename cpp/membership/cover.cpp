// Edge clique cover: the cliques that some least cover must have, a greedy cover of the rest, and
// then a search for a cover with one clique fewer, again and again. Maximal cliques are built as
// they are needed and never listed, so it does not matter how many there are.
#include "core/random.hpp"
#include "membership/cliques.hpp"
#include "membership/coverage.hpp"

namespace latentx {
namespace {

// The search adds any vertex, and not the best, this often.
constexpr double kNoise = 0.05;
// What an edge that one other clique covers is worth, beside an uncovered one.
constexpr double kRelief = 0.1;

class CoverSearch {
 public:
  CoverSearch(const Graph& graph, std::uint64_t seed)
      : graph_(graph), coverage_(graph), draws_(seed) {}

  Cover run(Index most, double effort) {
    reduce();
    const Index n_left = Index(coverage_.uncovered().size());
    const std::vector<std::int32_t> order = tightest_first();
    const Index lower_bound = coverage_.n_fixed() + count_independent(order);
    const Index before = coverage_.work();
    for (const std::int32_t e : order)
      if (coverage_[e].count == 0) coverage_.add(build(e, 0));
    const double pass = double(coverage_.work() - before);
    const double patience = std::min(4e4 * double(n_left), 2e7 + 10 * pass);
    if (lower_bound > 2 * most) effort = 0;
    improve(lower_bound, effort * patience, effort * (5e7 + std::min(30 * pass, 2e8)));
    return {coverage_.saved(), lower_bound};
  }

 private:
  // A common neighbour of a clique's members, and what it would add.
  struct Candidate {
    Vertex vertex;
    Index fresh = 0, relief = 0;

    // An edge that another clique alone covers helps to make that one redundant.
    void count(const Coverage::Edge& edge) {
      fresh += (edge.count == 0) * edge.weight, relief += (edge.count == 1) * edge.weight;
    }
  };

  // The edge as a clique, and its candidates.
  void open(std::int32_t e) {
    auto [u, v] = graph_.ends(e);
    if (graph_.degree(v) < graph_.degree(u)) std::swap(u, v);
    clique_.assign({u, v});
    candidates_.clear();
    for (Index i = 0; i < graph_.degree(u); ++i) {
      const Vertex w = graph_.neighbours(u)[i];
      if (const std::int32_t other = graph_.edge(v, w); other >= 0) {
        Candidate& candidate = candidates_.emplace_back(Candidate{w});
        candidate.count(coverage_[other]), candidate.count(coverage_[graph_.edges_at(u)[i]]);
      }
    }
    coverage_.spend(graph_.degree(u));
  }

  // A maximal clique on the edge. Each vertex is the best, or with chance `noise` any.
  const Group& build(std::int32_t e, double noise) {
    open(e);
    while (!candidates_.empty()) {
      const Index n = Index(candidates_.size());
      Index best = draws_.below(n);
      if (draws_.uniform() >= noise) {
        const auto worth = [&](Index i) {
          return kRelief * double(candidates_[i].relief) + double(candidates_[i].fresh);
        };
        for (Index step = 1, first = best; step < n; ++step) {
          const Index i = first + step - (first + step >= n) * n;
          if (worth(i) > worth(best)) best = i;
        }
      }
      const Vertex w = clique_.emplace_back(candidates_[best].vertex);
      auto kept = candidates_.begin();
      for (Candidate candidate : candidates_) {
        if (const std::int32_t edge = graph_.edge(w, candidate.vertex); edge >= 0) {
          candidate.count(coverage_[edge]);
          *kept++ = candidate;
        }
      }
      candidates_.erase(kept, candidates_.end());
      coverage_.spend(n + 4);
    }
    return clique_;
  }

  // Of an edge's common neighbours, only those with an uncovered edge among them or to its ends
  // matter. If they form a clique, no other clique on the edge can do better (after Gramm, Guo,
  // Hüffner and Niedermeier's second rule).
  bool is_forced(std::int32_t e) {
    open(e);
    std::partition(candidates_.begin(), candidates_.end(),
                   [](const Candidate& c) { return c.fresh > 0; });
    for (const Candidate& candidate : candidates_) {
      const auto edge_to = [&](Vertex w) {
        return coverage_.spend(1), graph_.edge(candidate.vertex, w);
      };
      const auto is_fresh = [&](const Candidate& other) {
        const std::int32_t edge = edge_to(other.vertex);
        return edge >= 0 && coverage_[edge].count == 0;
      };
      if (candidate.fresh == 0 && std::ranges::none_of(candidates_, is_fresh)) continue;
      if (std::any_of(clique_.begin() + 2, clique_.end(), [&](Vertex w) { return edge_to(w) < 0; }))
        return false;
      clique_.push_back(candidate.vertex);
    }
    const Index n_needed = Index(clique_.size());
    for (const Candidate& candidate : candidates_) {
      coverage_.spend(n_needed);
      const auto joins = [&](Vertex w) { return graph_.edge(candidate.vertex, w) >= 0; };
      if (std::all_of(clique_.begin() + 2, clique_.end(), joins))
        clique_.push_back(candidate.vertex);
    }
    return true;
  }

  // Work that finds nothing is limited, since in a dense graph the rule is costly and idle.
  void reduce() {
    Index allowance = 10'000'000 + 200 * graph_.n_edges();
    std::vector<std::int32_t> edges = coverage_.uncovered();
    for (Index n_fixed = -1; std::exchange(n_fixed, coverage_.n_fixed()) < coverage_.n_fixed();) {
      for (const std::int32_t e : edges) {
        if (coverage_[e].count > 0) continue;
        const Index before = coverage_.work();
        if (is_forced(e)) {
          coverage_.fix(clique_);
        } else if ((allowance -= coverage_.work() - before) < 0) {
          return;
        }
      }
      std::erase_if(edges, [&](std::int32_t e) { return coverage_[e].count > 0; });
      std::ranges::reverse(edges);
    }
  }

  // The uncovered edges, by their number of common neighbours or, if that is costly, by degree.
  std::vector<std::int32_t> tightest_first() {
    const auto degree = [&](std::int32_t e) {
      return std::min(graph_.degree(graph_.ends(e).first), graph_.degree(graph_.ends(e).second));
    };
    std::vector<std::int32_t> edges = coverage_.uncovered();
    Index cost = 0;
    for (const std::int32_t e : edges) cost += degree(e);
    std::vector<std::pair<float, std::int32_t>> ranked;
    for (const std::int32_t e : edges) {
      const bool is_cheap = cost < 10'000'000 + 50 * Index(edges.size());
      const Index room = is_cheap ? (open(e), Index(candidates_.size())) : degree(e);
      ranked.emplace_back(float(double(room) + draws_.uniform()), e);
    }
    std::ranges::sort(ranked);
    std::ranges::transform(ranked, edges.begin(), [](const auto& entry) { return entry.second; });
    return edges;
  }

  // Uncovered edges of which no two lie in one clique.
  Index count_independent(const std::vector<std::int32_t>& order) {
    std::vector<char> is_barred(graph_.n_edges());
    const Index limit = coverage_.work() + 10'000'000 + 100 * graph_.n_edges();
    Index count = 0;
    for (const std::int32_t e : order) {
      if (is_barred[e] || coverage_.work() > limit) continue;
      ++count;
      open(e);
      for (const Candidate& candidate : candidates_) clique_.push_back(candidate.vertex);
      coverage_.for_edges(clique_, [&](std::int32_t other) {
        if (other >= 0) is_barred[other] = true;
      });
    }
    return count;
  }

  // Swaps the cheapest clique for one on an uncovered edge. Edges that stay uncovered gain weight,
  // which leads the search out of local minima.
  void improve(Index least, double patience, double most_work) {
    const Index first = coverage_.work();
    for (Index last_gain = first;;) {
      while (coverage_.uncovered().empty()) {
        coverage_.save();
        if (coverage_.size() <= least) return;
        coverage_.remove_cheapest(false);
        last_gain = coverage_.work();
      }
      const Index now = coverage_.work();
      if (double(now - last_gain) >= patience || double(now - first) >= most_work) return;
      if (coverage_.size() == coverage_.n_fixed()) return;
      coverage_.remove_cheapest(true);
      const auto& uncovered = coverage_.uncovered();
      coverage_.add(build(uncovered[draws_.below(Index(uncovered.size()))], kNoise));
      coverage_.weigh_uncovered();
      coverage_.spend(40);
    }
  }

  const Graph& graph_;
  Coverage coverage_;
  Draws draws_;
  Group clique_;
  std::vector<Candidate> candidates_;
};

}  // namespace

Cover clique_cover(const Graph& graph, Index most, double effort, std::uint64_t seed) {
  return CoverSearch(graph, seed).run(most, effort);
}

}  // namespace latentx
