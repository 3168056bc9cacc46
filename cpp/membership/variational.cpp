// Barber's mean-field updates. Only a column's members enter its sums, so they cost the sizes of
// the columns and not the number of pairs.
#include "core/random.hpp"
#include "core/threads.hpp"
#include "membership/cliques.hpp"
#include "membership/overlaps.hpp"

namespace latentx {
namespace {

using P = Pack<double>;
using Pair = Overlaps<double>::Pair;

// Sweeps stop once no membership moves by this much.
constexpr double kSettled = 1e-3;
// An idle column would spread thinly over the whole graph. So once a column is crowded, only clear
// members may join it, and only they draw in their neighbours.
constexpr Index kCrowd = 48;
constexpr double kClear = 0.25, kSure = 0.9;

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double log_sigmoid(double x) { return std::min(x, 0.0) - std::log1p(std::exp(-std::abs(x))); }

// Σ log σ(after) − log σ(before), with one logarithm for many terms.
class Gain {
 public:
  void add(bool is_edge, double before, double after) {
    before_[n_] = is_edge ? before : -before, after_[n_] = is_edge ? after : -after;
    if (++n_ == kTerms) settle();
  }

  void discard() { n_ = 0, total_ = 0; }

  double take() {
    settle();
    return std::exchange(total_, 0.0);
  }

 private:
  void settle() {
    P linear{}, above = P::all(1), below = above;
    for (Index i = 0; i < n_; i += P::size) {
      const Index lanes = std::min<Index>(P::size, n_ - i);
      const P before = P::load(before_ + i, lanes), after = P::load(after_ + i, lanes);
      linear += min(after, P{}) - min(before, P{});
      above = fma(above, exp_nonpositive(min(before, P{} - before)), above);
      below = fma(below, exp_nonpositive(min(after, P{} - after)), below);
    }
    total_ += linear.sum() + std::log(packets::predux_mul((above / below).v));
    n_ = 0;
  }

  static constexpr Index kTerms = 256;
  double before_[kTerms], after_[kTerms], total_ = 0;
  Index n_ = 0;
};

// Calls f(vertex, other, z z′) on each pair of a column's members, and on each with itself.
template <class F>
void for_pairs(const Column& column, F&& f) {
  for (std::size_t i = 0; i < column.vertices.size(); ++i) {
    if (i % 256 == 0) checkpoint();
    for (std::size_t j = 0; j <= i; ++j)
      f(column.vertices[i], column.vertices[j], column.chances[i] * column.chances[j]);
  }
}

// M = y yᵀ
void find_overlaps(const CliqueModel& model, Overlaps<double>& overlaps) {
  overlaps.clear();
  for (std::size_t c = 0; c < model.columns.size(); ++c) {
    const double square = model.switches[c] * model.switches[c];
    for_pairs(model.columns[c],
              [&](Vertex u, Vertex v, double both) { overlaps.add(u, v, square * both); });
  }
}

class Sweeper {
 public:
  Sweeper(const Graph& graph, CliqueModel& model, double threshold)
      : graph_(graph),
        model_(model),
        beta_(model.beta),
        threshold_(threshold),
        slack_(-log_sigmoid(beta_ / 2)),
        overlaps_(graph),
        surroundings_(graph),
        places_(graph.n_vertices(), -1),
        everyone_(graph.n_vertices()) {
    std::iota(everyone_.begin(), everyone_.end(), 0);
  }

  // Returns the largest change. Columns and vertices go in the order of their random numbers.
  double sweep(std::uint64_t seed) {
    find_overlaps(model_, overlaps_);
    const Index n_columns = Index(model_.columns.size()), stride = graph_.n_vertices() + 1;
    std::vector<std::pair<double, Index>> columns, vertices;
    for (Index c = 0; c < n_columns; ++c) columns.emplace_back(uniform_at(seed, c * stride), c);
    std::ranges::sort(columns);
    double largest = 0;
    for (const auto& [_, c] : columns) {
      Column& column = model_.columns[c];
      vertices.clear();
      for (const Vertex k : threshold_ > 0 ? near(column) : everyone_)
        vertices.emplace_back(uniform_at(seed, c * stride + 1 + k), k);
      std::ranges::sort(vertices);
      open(column, model_.switches[c]);
      for (std::size_t i = 0; i < vertices.size(); ++i) {
        if (i % 256 == 0) checkpoint();
        largest = std::max(largest, update(column, Vertex(vertices[i].second)));
      }
      for (const Vertex k : column.vertices) places_[k] = -1;
    }
    return largest;
  }

 private:
  const Group& near(const Column& column) {
    anchors_.clear();
    for (std::size_t i = 0; i < column.vertices.size(); ++i)
      if (column.chances[i] > kClear || Index(column.vertices.size()) < kCrowd)
        anchors_.push_back(column.vertices[i]);
    const Index n_sure = std::ranges::count_if(column.chances, [](double z) { return z > kSure; });
    return surroundings_.of(column.vertices, anchors_, n_sure);
  }

  void open(const Column& column, double on) {
    on_ = on;
    hopeless_ = on > threshold_ ? std::log(threshold_ / (on - threshold_)) / 2 - 1e-9 : -1e300;
    penalties_.clear();
    for (const Vertex k : column.vertices) {
      places_[k] = std::int32_t(penalties_.size());
      penalties_.push_back(least_penalty(column.chances[penalties_.size()]));
    }
  }

  // A member's term for a vertex that is not its neighbour is at most log σ(β/2 − βy) − log σ(β/2),
  // and so at most this.
  double least_penalty(double chance) const {
    const double excess = beta_ * (chance * on_ - 0.5);
    return excess < 0 ? 0 : slack_ - std::max(excess, std::numbers::ln2);
  }

  double update(Column& column, Vertex k) {
    const Index place = places_[k], size = Index(column.vertices.size());
    const double old = place < 0 ? 0 : column.chances[place];
    double bound = 0;
    for (Index i = 0; i < size; ++i) {
      const Pair pair = overlaps_(k, column.vertices[i]);
      const double y = column.chances[i] * on_,
                   before = beta_ * (pair.overlap - y * old * on_ - 0.5);
      gain_.add(pair.is_edge, before, before + beta_ * y);
      // A neighbour's term is at most βy, and at most exp(−before).
      const double ceiling = before > 0 ? std::min(beta_ * y, 1 / (1 + before)) : beta_ * y;
      bound += pair.is_edge ? ceiling : penalties_[i];
    }
    double chance = 0;
    if (bound < hopeless_) {
      gain_.discard();
    } else if (chance = sigmoid(2 * gain_.take()); chance * on_ < threshold_) {
      chance = 0;
    }
    if (place < 0 && size >= kCrowd && threshold_ > 0 && chance <= kClear) chance = 0;
    if (chance != old) move(column, k, old, chance);
    return std::abs(chance - old);
  }

  void move(Column& column, Vertex k, double old, double chance) {
    if (places_[k] < 0) {
      places_[k] = std::int32_t(penalties_.size());
      column.vertices.push_back(k), column.chances.push_back(0), penalties_.push_back(0);
    }
    const Index place = places_[k];
    const double change = (chance - old) * on_ * on_;
    for (Index i = 0; i < Index(penalties_.size()); ++i)
      overlaps_.add(k, column.vertices[i],
                    change * (i == place ? chance + old : column.chances[i]));
    column.chances[place] = chance, penalties_[place] = least_penalty(chance);
    if (chance > 0) return;
    places_[column.vertices.back()] = std::int32_t(place), places_[k] = -1;
    const auto erase = [&](auto& values) { values[place] = values.back(), values.pop_back(); };
    erase(column.vertices), erase(column.chances), erase(penalties_);
  }

  const Graph& graph_;
  CliqueModel& model_;
  double beta_, threshold_, slack_;
  Overlaps<double> overlaps_;
  Surroundings surroundings_;
  Gain gain_;
  // Of the column in hand: its switch, the gain below which a membership is 0, each vertex's place
  // among the members, and their least penalties.
  double on_ = 1, hopeless_ = 0;
  std::vector<std::int32_t> places_;
  std::vector<double> penalties_;
  Group everyone_, anchors_;
};

}  // namespace

void clique_sweeps(const Graph& graph, CliqueModel& model, double threshold, Index n_sweeps,
                   std::uint64_t seed) {
  Sweeper sweeper(graph, model, threshold);
  for (Index i = 0; i < n_sweeps && sweeper.sweep(seed + i) >= kSettled;) ++i;
}

void clique_switches(const Graph& graph, CliqueModel& model, double a, double b) {
  Overlaps<double> overlaps(graph);
  find_overlaps(model, overlaps);
  std::vector<double>& switches = model.switches;
  double n_on = std::accumulate(switches.begin(), switches.end(), 0.0);
  Gain gain;
  for (std::size_t c = 0; c < switches.size(); ++c) {
    for_pairs(model.columns[c], [&](Vertex u, Vertex v, double both) {
      const Pair pair = overlaps(u, v);
      const double without = model.beta * (pair.overlap - switches[c] * switches[c] * both - 0.5);
      gain.add(pair.is_edge, without, without + model.beta * both);
    });
    const double others = std::clamp(n_on - switches[c], 0.0, double(switches.size() - 1));
    const double odds = (a + others) / (b + (double(switches.size() - 1) - others));
    switches[c] = sigmoid(gain.take() + std::log(odds));
    n_on = others + switches[c];
  }
}

double clique_log_likelihood(const Graph& graph, const CliqueModel& model) {
  Overlaps<double> overlaps(graph);
  find_overlaps(model, overlaps);
  const double half = model.beta / 2, n = double(graph.n_vertices());
  Gain gain;
  overlaps.for_each(
      [&](Pair pair) { gain.add(pair.is_edge, -half, model.beta * pair.overlap - half); });
  // With no overlap, each pair adds log σ(β/2), and an edge or a vertex β/2 less.
  return gain.take() + n * (n + 1) / 2 * log_sigmoid(half) - half * (n + double(graph.n_edges()));
}

}  // namespace latentx
