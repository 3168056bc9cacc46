#include "mixture/partitions.hpp"

#include <utility>

#include "core/random.hpp"
#include "core/threads.hpp"
#include "mixture/conjugate_clusters.hpp"

namespace latentx {
namespace {

using P = Pack<double>;

template <class Family>
class Chain {
  using Cluster = typename Family::Cluster;

 public:
  Chain(Family family, Urn urn, std::uint64_t seed, std::int32_t* labels)
      : family_(std::move(family)),
        urn_(urn),
        share_(urn.most ? urn.concentration / double(urn.most) : 0),
        n_(family_.n_rows()),
        labels_(labels),
        draws_(seed),
        empty_(family_.empty()) {
    clusters_.assign(renumber(), empty_);
    for (Index i = 0; i < n_; ++i) seek(i), family_.count(clusters_[labels_[i]]);
    for (Cluster& cluster : clusters_) {
      family_.refresh(cluster);
      live_.push_back(std::int32_t(live_.size()));
    }
  }

  // Neal's (2000) algorithm 3. A row leaves its cluster only once another has been drawn.
  void gibbs_sweep() {
    for (Index i = 0; i < n_; ++i) {
      seek(i);
      const std::int32_t own = labels_[i];
      const Index k = Index(live_.size());
      const bool is_alone = clusters_[own].size == 1;
      start_choice(k + 1);
      for (Index a = 0; a < k; ++a) {
        const Cluster& cluster = clusters_[live_[a]];
        const bool is_member = live_[a] == own;
        const double weight = is_member && is_alone ? 0 : double(cluster.size - is_member) + share_;
        offer(a, weight, family_.predictive(cluster, is_member));
      }
      offer(k, new_weight(k - is_alone), family_.predictive(empty_, false));
      const Index chosen = choose(k + 1);
      if (chosen == k ? is_alone : live_[chosen] == own) continue;
      labels_[i] = chosen == k ? open(empty_) : live_[chosen];
      family_.change(clusters_[labels_[i]], 1);
      is_alone ? close(own) : family_.change(clusters_[own], -1);
    }
  }

  // Dahl's (2005) sequentially allocated move: two rows are split apart, or their clusters merged.
  void split_or_merge() {
    checkpoint();
    const Index i = draws_.below(n_), j = (i + 1 + draws_.below(n_ - 1)) % n_;
    const std::int32_t a = labels_[i], b = labels_[j];
    const Index k = Index(live_.size());
    const double log_uniform = std::log(draws_.uniform());
    if (a == b) {
      if (new_weight(k) == 0) return;
      const double log_proposal = allocate(i, j, -std::numeric_limits<double>::infinity());
      if (!(log_uniform < split_gain(halves_[0], halves_[1], clusters_[a], k) - log_proposal))
        return;
      clusters_[a] = halves_[0];
      labels_[j] = open(halves_[1]);
      for (const Index row : second_half_) labels_[row] = labels_[j];
    } else {
      Cluster whole = family_.merged(clusters_[a], clusters_[b]);
      // The chance of the reverse split is below 1, so most merges fail without it.
      const double needed = log_uniform + split_gain(clusters_[a], clusters_[b], whole, k - 1);
      if (!(needed < 0 && allocate(i, j, needed) > needed)) return;
      clusters_[a] = std::move(whole);
      std::replace(labels_, labels_ + n_, b, a);
      close(b);
    }
  }

  double finish() {
    double total = 0;
    for (const std::int32_t slot : live_) total += family_.log_evidence(clusters_[slot]);
    renumber();
    return total;
  }

 private:
  EIGEN_ALWAYS_INLINE void seek(Index i) {
    if (++n_seen_ % 16 == 0) checkpoint();
    family_.seek(i);
  }

  Index renumber() {
    std::vector<std::int32_t> numbers(*std::max_element(labels_, labels_ + n_) + 1, -1);
    std::int32_t count = 0;
    for (Index i = 0; i < n_; ++i) {
      if (numbers[labels_[i]] < 0) numbers[labels_[i]] = count++;
      labels_[i] = numbers[labels_[i]];
    }
    return count;
  }

  std::int32_t open(const Cluster& cluster) {
    if (spare_.empty()) spare_.push_back(std::int32_t(clusters_.size())), clusters_.emplace_back();
    live_.push_back(spare_.back()), spare_.pop_back();
    clusters_[live_.back()] = cluster;
    return live_.back();
  }

  void close(std::int32_t slot) { std::erase(live_, slot), spare_.push_back(slot); }

  // Of a new cluster beside k others.
  double new_weight(Index k) const {
    return urn_.most ? double(std::max<Index>(urn_.most - k, 0)) * share_ : urn_.concentration;
  }

  // The log posterior of two clusters over that of their union, which would be one of k.
  double split_gain(const Cluster& a, const Cluster& b, const Cluster& whole, Index k) const {
    const auto term = [&](const Cluster& c) {
      return family_.log_evidence(c) + log_gamma(double(c.size) + share_) - log_gamma(1 + share_);
    };
    return std::log(new_weight(k)) + term(a) + term(b) - term(whole);
  }

  // Deals the other rows of the clusters of i and j to two halves, in random order: by lot if they
  // are one cluster, and else as they are. Returns the log chance, or gives up once it is too low.
  double allocate(Index i, Index j, double least) {
    const std::int32_t a = labels_[i], b = labels_[j];
    others_.resize(n_), second_half_.clear();
    Index count = 0;
    for (Index row = 0; row < n_; ++row) {
      others_[count] = std::int32_t(row);
      count += ((labels_[row] == a) | (labels_[row] == b)) & (row != i) & (row != j);
    }
    for (const int side : {0, 1}) {
      seek(side ? j : i);
      family_.change(halves_[side] = empty_, 1);
    }
    double log_chance = 0, chance = 1;
    for (Index at = 0; at < count && log_chance > least; ++at) {
      std::swap(others_[at], others_[at + draws_.below(count - at)]);
      seek(others_[at]);
      const LogTerm first = family_.predictive(halves_[0], false);
      const LogTerm second = family_.predictive(halves_[1], false);
      double lead = second.base - first.base;
      if (first.power != 0)
        lead += second.power * std::log(second.argument) - first.power * std::log(first.argument);
      const double odds = std::exp(std::clamp(lead, -400.0, 400.0)) *
                          (double(halves_[1].size) + share_) / (double(halves_[0].size) + share_);
      const bool side = a == b ? draws_.uniform() * (1 + odds) > 1 : labels_[others_[at]] == b;
      if ((chance *= (side ? odds : 1) / (1 + odds)) < 1e-20)
        log_chance += std::log(std::exchange(chance, 1));
      family_.change(halves_[side], 1);
      if (side) second_half_.push_back(others_[at]);
    }
    return log_chance + std::log(chance);
  }

  void start_choice(Index count) {
    const Index padded = round_up(count, P::size);
    if (Index(weights_.size()) < padded)
      for (auto* values : {&weights_, &bases_, &powers_, &arguments_}) values->resize(padded, 1.0);
    P{}.store(&weights_[padded - P::size]);
  }

  EIGEN_ALWAYS_INLINE void offer(Index a, double weight, LogTerm term) {
    weights_[a] = weight, bases_[a] = term.base, powers_[a] = term.power;
    arguments_[a] = term.argument;
  }

  Index choose(Index count) {
    const P never = P::all(-1e300);
    P top = never;
    for (Index a = 0; a < count; a += P::size) {
      const P value = fma(P::load(&powers_[a]), log(P::load(&arguments_[a])), P::load(&bases_[a]));
      const P kept = if_less(P{}, P::load(&weights_[a]), value, never);
      kept.store(&bases_[a]), top = max(top, kept);
    }
    top = P::all(top.greatest());
    for (Index a = 0; a < count; a += P::size)
      (P::load(&weights_[a]) * exp_nonpositive(P::load(&bases_[a]) - top)).store(&weights_[a]);
    std::partial_sum(weights_.begin(), weights_.begin() + count, weights_.begin());
    if (!(weights_[count - 1] > 0)) throw NotFinite();
    return draw_index(weights_.data(), count, draws_.uniform());
  }

  Family family_;
  const Urn urn_;
  const double share_;
  const Index n_;
  std::int32_t* const labels_;
  Draws draws_;
  const Cluster empty_;
  Cluster halves_[2];
  std::vector<Cluster> clusters_;
  std::vector<std::int32_t> live_, spare_, others_, second_half_;
  Buffer<double> weights_, bases_, powers_, arguments_;
  unsigned n_seen_ = 0;
};

GaussianFamily family_of(const GaussianRowsWithPrior& data) { return GaussianFamily(data); }
BinaryFamily family_of(const BinaryRowsWithPrior& data) { return BinaryFamily(data); }

}  // namespace

double partition_sweep(const RowsWithPrior& data, Urn urn, Index n_proposals, bool with_gibbs,
                       std::uint64_t seed, std::int32_t* labels) {
  return std::visit(
      [&](const auto& rows) {
        Chain chain(family_of(rows), urn, seed, labels);
        for (Index p = 0; p < n_proposals && rows.rows.count > 1; ++p) chain.split_or_merge();
        if (with_gibbs) chain.gibbs_sweep();
        return chain.finish();
      },
      data);
}

// With f(n) = n log n, the loss is Σ_k f(n_k) − 2 mean_s Σ_kl f(n_kl), over n (Wade and Ghahramani
// 2018; Rastelli and Friel 2018).
double summary_partition(const Rows<std::int32_t>& draws, std::int32_t* labels) {
  const Index S = draws.count, n = draws.width;
  const Index K = round_up(*std::max_element(labels, labels + n) + 3, P::size);
  std::vector<Index> firsts{0};
  for (Index s = 0; s < S; ++s)
    firsts.push_back(firsts[s] + K * (*std::max_element(draws[s], draws[s] + n) + 1));
  const auto f = [](Index count) { return count ? double(count) * std::log(double(count)) : 0; };
  std::vector<double> steps(n + 1);
  for (Index count = 0; count <= n; ++count) steps[count] = f(count + 1) - f(count);

  std::vector<std::int32_t> sizes(K), counts(firsts[S]);
  Buffer<double> rises(firsts[S]), costs(K);
  std::vector<Index> cells(S);
  const auto find_cells = [&](Index i) {
    checkpoint();
    for (Index s = 0; s < S; ++s) cells[s] = firsts[s] + K * draws[s][i];
  };
  const auto change = [&](Index k, int sign) {
    sizes[k] += sign;
    for (const Index cell : cells) rises[cell + k] = steps[counts[cell + k] += sign];
  };
  for (Index i = 0; i < n; ++i) find_cells(i), change(labels[i], 1);

  const double weight = 2 / double(S);
  bool has_moved = true;
  for (int round = 0; round < 12 && std::exchange(has_moved, false); ++round) {
    for (Index i = 0; i < n; ++i) {
      find_cells(i);
      for (Index k = 0; k < K; k += P::size) {
        P sum{};
        for (const Index cell : cells) sum += P::load(&rises[cell + k]);
        sum.store(&costs[k]);
      }
      for (Index k = 0; k < K; ++k) costs[k] = steps[sizes[k]] - weight * costs[k];
      const Index own = labels[i];
      costs[own] = steps[sizes[own] - 1] - 1e-9;
      for (const Index cell : cells) costs[own] -= weight * steps[counts[cell + own] - 1];
      const Index best = std::min_element(costs.begin(), costs.end()) - costs.begin();
      if (best == own) continue;
      change(own, -1), change(labels[i] = std::int32_t(best), 1), has_moved = true;
    }
  }
  double loss = 0;
  for (const Index size : sizes) loss += f(size);
  for (const Index count : counts) loss -= weight * f(count);
  return loss / double(n);
}

}  // namespace latentx
