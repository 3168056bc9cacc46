// A fixed number of groups with few wrong pairs: simulated annealing on single memberships.
#include <queue>

#include "core/parallel.hpp"
#include "core/random.hpp"
#include "membership/cliques.hpp"
#include "membership/overlaps.hpp"

namespace latentx {
namespace {

// The temperature falls from one to the other, in units of wrong pairs.
constexpr double kHot = 0.6, kCold = 0.15;
// A group of n members is moved whole in this / n of its turns.
constexpr double kJumps = 0.01;

class Annealer {
 public:
  Annealer(const Graph& graph, const Groups& start, std::uint64_t seed)
      : graph_(graph),
        groups_(start.size()),
        overlaps_(graph),
        surroundings_(graph),
        draws_(seed),
        n_wrong_(graph.n_edges()) {
    for (std::size_t c = 0; c < start.size(); ++c)
      for (const Vertex k : start[c]) flip(groups_[c], k);
  }

  Groups run(Index n_groups, double effort) {
    resize(n_groups);
    Groups best;
    Index fewest = std::numeric_limits<Index>::max();
    const auto keep_if_best = [&] {
      if (n_wrong_ < fewest) best = groups_, fewest = n_wrong_;
    };
    descend();
    keep_if_best();
    // The cost of trying each member against its group.
    double size = 0;
    for (const Group& group : groups_)
      size += double(group.size() + 2) * double(group.size() + kMoveCost);
    const double length = effort * std::min(3000 * size, 2e7 + 10 * size);
    for (int stage = 0; stage < kStages && fewest > 0 && length > 0; ++stage) {
      wander(kHot * std::pow(kCold / kHot, stage / (kStages - 1.0)), length / kStages);
      if (stage == kStages - 1) descend();
      keep_if_best();
    }
    return best;
  }

  void find_needed(bool* is_needed) {
    for (Group& group : groups_)
      if (!(*is_needed++ = worth(group) > 0)) empty(group);
  }

 private:
  static constexpr int kStages = 32, kMoveCost = 8;

  void spend(Index amount) {
    if ((work_ + amount) >> 16 != work_ >> 16) checkpoint();
    work_ += amount;
  }

  // How many more pairs would be wrong if k joined the group, or left it.
  Index change(const Group& group, Vertex k) {
    const bool is_member = std::ranges::find(group, k) != group.end();
    Index balance = 0;
    for (const Vertex j : group) {
      const auto pair = overlaps_(k, j);
      balance += (j != k && pair.overlap == is_member) * (pair.is_edge ? -1 : 1);
    }
    spend(Index(group.size()) + kMoveCost);
    return is_member ? -balance : balance;
  }

  void flip(Group& group, Vertex k) {
    n_wrong_ += change(group, k);
    const bool leaves = std::erase(group, k) > 0;
    for (const Vertex j : group) overlaps_.add(k, j, leaves ? -1 : 1);
    if (!leaves) group.push_back(k);
  }

  void empty(Group& group) {
    while (!group.empty()) flip(group, group.back());
  }

  // How many more pairs would be wrong without the group.
  Index worth(const Group& group) {
    Index twice = 0;
    for (const Vertex k : group) twice += change(group, k);
    return twice / 2;
  }

  // Drops the group of least worth, again and again. Dropping one can only raise another's.
  void resize(Index n_groups) {
    std::priority_queue<std::pair<Index, Index>> cheapest;
    for (Index c = 0; c < Index(groups_.size()); ++c) cheapest.emplace(-worth(groups_[c]), c);
    while (Index(cheapest.size()) > n_groups) {
      const auto [known, c] = cheapest.top();
      cheapest.pop();
      const Index now = -worth(groups_[c]);
      now < known ? void(cheapest.emplace(now, c)) : empty(groups_[c]);
    }
    std::erase(groups_, Group());
    groups_.resize(n_groups);
  }

  // Starts the group again on an uncovered edge, if one is drawn.
  void reseed(Group& group) {
    empty(group);
    for (Index draw = 0; draw < std::min<Index>(1024, graph_.n_edges()); ++draw) {
      const auto [u, v] = graph_.ends(draws_.below(graph_.n_edges()));
      spend(kMoveCost);
      if (overlaps_(u, v).overlap > 0) continue;
      flip(group, u), flip(group, v);
      while (improve(group)) {
      }
      return;
    }
  }

  bool improve(Group& group) {
    const Index before = n_wrong_;
    for (const Vertex k : group) spend(graph_.degree(k) / 16);
    for (const Vertex k : surroundings_.of(group, group, Index(group.size())))
      if (change(group, k) < 0) flip(group, k);
    return n_wrong_ < before;
  }

  void descend() {
    for (Index before = n_wrong_ + 1; std::exchange(before, n_wrong_) > n_wrong_;) {
      for (Group& group : groups_) {
        if (worth(group) <= 0) reseed(group);
        improve(group);
      }
    }
  }

  // Moves the whole group elsewhere, and back if that costs more than `allowed`.
  void relocate(Group& group, double allowed) {
    const Group old = group;
    const Index before = n_wrong_;
    reseed(group);
    if (double(n_wrong_ - before) <= allowed) return;
    empty(group);
    for (const Vertex k : old) flip(group, k);
  }

  void wander(double temperature, double length) {
    for (const Index first = work_; double(work_ - first) < length && n_wrong_ > 0;) {
      Group& group = groups_[draws_.below(Index(groups_.size()))];
      const double kind = draws_.uniform();
      const auto allowed = [&] { return -temperature * std::log(draws_.uniform()); };
      if (group.size() < 2 || kind * double(group.size()) < kJumps) {
        relocate(group, allowed());
        continue;
      }
      Vertex k = group[draws_.below(Index(group.size()))];
      if (kind > 0.25 && graph_.degree(k) > 0)
        k = graph_.neighbours(k)[draws_.below(graph_.degree(k))];
      const Index cost = change(group, k);
      if (cost <= 0 || (double(cost) < 15 * temperature && double(cost) < allowed()))
        flip(group, k);
    }
  }

  const Graph& graph_;
  Groups groups_;
  Overlaps<std::int32_t> overlaps_;
  Surroundings surroundings_;
  Draws draws_;
  Index n_wrong_, work_ = 0;
};

}  // namespace

void clique_needed(const Graph& graph, const Groups& groups, bool* is_needed) {
  Annealer(graph, groups, 0).find_needed(is_needed);
}

void clique_polish(const Graph& graph, std::vector<Groups>& starts, Index n_groups, double effort,
                   std::uint64_t seed) {
  if (graph.n_edges() == 0) return;
  std::atomic<Index> next{0};
  const Index count = Index(starts.size());
  run_team(int(std::min<Index>(count, std::max(thread_count(), 1))), [&] {
    for (Index i; (i = next++) < count;)
      starts[i] = Annealer(graph, starts[i], seed + i).run(n_groups, effort);
  });
}

}  // namespace latentx
