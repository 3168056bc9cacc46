// The kernels of clique matrices: overlapping groups Z for which A = [Z Zᵀ > 0].
#pragma once

#include "membership/graph.hpp"

namespace latentx {

// Each column's vertices, and the probability that each is a member.
struct Column {
  Group vertices;
  std::vector<double> chances;
};

struct CliqueModel {
  std::vector<Column> columns;
  std::vector<double> switches;
  double beta;
};

// Up to n_sweeps of the membership updates. A membership whose product with its switch is below
// `threshold` counts as 0. With a threshold, a column updates only its Surroundings.
void clique_sweeps(const Graph& graph, CliqueModel& model, double threshold, Index n_sweeps,
                   std::uint64_t seed);

// Updates the switches under the prior Beta(a, b).
void clique_switches(const Graph& graph, CliqueModel& model, double a, double b);

// Σ log σ(± β (overlap − ½)) over the pairs, and over each vertex with itself.
double clique_log_likelihood(const Graph& graph, const CliqueModel& model);

struct Cover {
  Groups cliques;
  // No cover has fewer cliques.
  Index lower_bound;
};

// Maximal cliques that cover every edge. The length of the search for fewer is in proportion to
// `effort`, and there is none if they must be over twice `most`.
Cover clique_cover(const Graph& graph, Index most, double effort, std::uint64_t seed);

// Drops each group in turn, unless more pairs would then be wrong.
void clique_needed(const Graph& graph, const Groups& groups, bool* is_needed);

// Cuts or pads each start to n_groups, and lowers its number of wrong pairs by annealing.
void clique_polish(const Graph& graph, std::vector<Groups>& starts, Index n_groups, double effort,
                   std::uint64_t seed);

}  // namespace latentx
