// Parzen's estimator: a weighted sum of one radial kernel on every training point.
#pragma once

#include "core/rows.hpp"

namespace latentx {

enum class Profile { gaussian, tophat, epanechnikov, exponential, linear, cosine };

// A k-d tree. A node covers a range of leaves, and its children take its two halves, the left one
// rounded down; nodes are numbered in preorder.
template <class Value>
struct Tree {
  static constexpr Index kLeaf = 64;

  Index n_leaves, width;
  // n_leaves x width x kLeaf. The last leaf is filled up with points at infinity.
  Value* points;
  // n_leaves x kLeaf, with zeros for those.
  Value* weights;
  // (2 n_leaves − 1) x 2 x width: each node's least and greatest coordinates.
  Value* boxes;
};

struct Node {
  Index index, begin, end;

  bool is_leaf() const { return end - begin == 1; }
  Index middle() const { return (begin + end) / 2; }
  Node left() const { return {index + 1, begin, middle()}; }
  Node right() const { return {index + 2 * (middle() - begin), middle(), end}; }
};

// Also writes order[i], the row of X that became point i.
void parzen_tree(const Dense<double>& X, const double* weights, const Tree<double>& out,
                 std::int64_t* order);

struct ParzenQuery {
  Profile profile;
  double bandwidth;
  // With weights that sum to 1, a sum may fall short by `rtol` of itself, or by exp(log_atols[i]).
  double rtol;
  const double* log_atols;
  // For each row, a point to leave out; or null.
  const std::int64_t* left_out;
};

// log Σ_p w_p profile(|x − p| / bandwidth) for each row x.
void parzen_log_sums(const Dense<double>& X, const Tree<const double>& tree,
                     const ParzenQuery& query, double* out);

}  // namespace latentx
