#include <numeric>

#include "core/parallel.hpp"
#include "mixture/parzen.hpp"

namespace latentx {
namespace {

constexpr Index kLeaf = Tree<double>::kLeaf;

class TreeBuilder {
 public:
  TreeBuilder(const Dense<double>& X, const double* weights, const Tree<double>& tree,
              std::int64_t* order)
      : X_(X), weights_(weights), tree_(tree), order_(order) {}

  void operator()(const Node& node) {
    std::int64_t* const rows = order_ + node.begin * kLeaf;
    const Index count = std::min(node.end * kLeaf, X_.rows) - node.begin * kLeaf;
    const Index widest = measure(node, rows, count);
    if (node.is_leaf()) return store(node.begin, rows, count);
    // Ties go by row, so the tree does not depend on the library's selection algorithm.
    keys_.resize(count);
    for (Index i = 0; i < count; ++i) keys_[i] = {X_(rows[i], widest), rows[i]};
    std::nth_element(keys_.begin(), keys_.begin() + (node.middle() - node.begin) * kLeaf,
                     keys_.end());
    for (Index i = 0; i < count; ++i) rows[i] = keys_[i].second;
  }

 private:
  // Writes the node's box, and returns its longest side.
  Index measure(const Node& node, const std::int64_t* rows, Index count) const {
    const Index d = X_.cols;
    double *const low = tree_.boxes + 2 * d * node.index, *const high = low + d;
    for_packs<double, 4>(d, [&]<int V>(Int<V>, Index j, auto lanes) LATENTX_INLINE {
      using P = Pack<double>;
      P least[V], most[V], check{};
      for (int v = 0; v < V; ++v)
        least[v] = most[v] = P::load(X_.data + rows[0] * d + j + v * P::size, lanes);
      for (Index i = 0; i < count; ++i) {
        for (int v = 0; v < V; ++v) {
          const P x = P::load(X_.data + rows[i] * d + j + v * P::size, lanes);
          least[v] = min(least[v], x), most[v] = max(most[v], x);
          if (node.index == 0) check = fma(x, P{}, check);
        }
      }
      if (check.sum() != 0) throw NotFinite();
      for (int v = 0; v < V; ++v) {
        least[v].store(low + j + v * P::size, lanes);
        most[v].store(high + j + v * P::size, lanes);
      }
    });
    Index widest = 0;
    for (Index j = 1; j < d; ++j)
      if (high[j] - low[j] > high[widest] - low[widest]) widest = j;
    return widest;
  }

  void store(Index leaf, std::int64_t* rows, Index count) const {
    std::sort(rows, rows + count);
    double* const points = tree_.points + leaf * X_.cols * kLeaf;
    for (Index i = 0; i < kLeaf; ++i) {
      tree_.weights[leaf * kLeaf + i] = i < count ? weights_[rows[i]] : 0;
      for (Index j = 0; j < X_.cols; ++j)
        points[j * kLeaf + i] =
            i < count ? X_(rows[i], j) : std::numeric_limits<double>::infinity();
    }
  }

  const Dense<double>& X_;
  const double* weights_;
  const Tree<double>& tree_;
  std::int64_t* order_;
  std::vector<std::pair<double, std::int64_t>> keys_;
};

}  // namespace

// X must be row-major. The nodes of one depth are built side by side.
void parzen_tree(const Dense<double>& X, const double* weights, const Tree<double>& out,
                 std::int64_t* order) {
  std::iota(order, order + X.rows, 0);
  for (std::vector<Node> level{{0, 0, out.n_leaves}}; !level.empty();) {
    const double cost = double((level[0].end - level[0].begin) * kLeaf * (400 + 8 * X.cols));
    parallel_for(Blocks(Index(level.size()), 1, cost), [&] {
      return [&, build = TreeBuilder(X, weights, out, order)](Index i, Index) mutable {
        build(level[i]);
      };
    });
    std::vector<Node> children;
    for (const Node& node : level)
      if (!node.is_leaf()) children.insert(children.end(), {node.left(), node.right()});
    level = std::move(children);
  }
}

}  // namespace latentx
