// With ρ = sin θ, Φ₂(h, k; ρ) = Φ(h) Φ(k) + ∫ f from 0 to θ, where
// f(t) = exp(−(h² + k² − 2 h k sin t) / (2 cos² t)) / 2π. So f is also the derivative in θ.
#include <cmath>

#include "core/exp_log.hpp"
#include "core/parallel.hpp"
#include "linear/factors.hpp"

namespace latentx {
namespace {

using P = Pack<double>;
constexpr int kNodes = 48;
constexpr double kMostCorrelation = 0.9999;

// Gauss and Legendre's rule on [0, 1], by Newton's method on the polynomial.
struct Quadrature {
  Quadrature() {
    for (int i = 0; i < kNodes; ++i) {
      double x = std::cos(std::numbers::pi * (i + 0.75) / (kNodes + 0.5)), slope = 1;
      for (int step = 0; step < 5; ++step) {
        double before = 1, value = x;
        for (int n = 2; n <= kNodes; ++n)
          before = std::exchange(value, ((2 * n - 1) * x * value - (n - 1) * before) / n);
        slope = kNodes * (x * value - before) / (x * x - 1);
        x -= value / slope;
      }
      nodes[i] = (1 + x) / 2;
      weights[i] = 1 / ((1 - x * x) * slope * slope);
    }
  }

  double nodes[kNodes], weights[kNodes];
};

// A table of two columns' levels, with a last row and column for the holes.
class PairTable {
 public:
  void count(const std::uint8_t* first, const std::uint8_t* second, Index n, Weights weights,
             Index height, Index width) {
    height_ = height, width_ = width;
    const Index size = height * width;
    // Four copies, so that equal neighbours do not wait for each other.
    counts_.assign(4 * size, 0);
    for (Index i = 0; i < n; ++i)
      counts_[i % 4 * size + first[i] * width + second[i]] += weights[i];
    for (Index at = size; at < 4 * size; ++at) counts_[at % size] += counts_[at];
  }

  // By Fisher's scoring, kept within a bracket.
  double correlation(const double* h, const double* k, const Quadrature& rule) {
    double high = std::asin(kMostCorrelation), low = -high, angle = 0;
    for (int iteration = 0; iteration < 100; ++iteration) {
      const double step = scoring_step(h, k, angle, rule);
      if (std::isnan(step)) return step;
      if (std::abs(step) < 1e-11 || high - low < 1e-11) break;
      (step > 0 ? low : high) = angle;
      // Where the normal fits badly, scoring may crawl or swing.
      const bool scores = low < angle + step && angle + step < high && iteration < 30;
      angle = scores ? angle + step : (low + high) / 2;
    }
    return std::sin(angle);
  }

 private:
  double scoring_step(const double* h, const double* k, double angle, const Quadrature& rule) {
    double sines[kNodes], spreads[kNodes];
    for (int i = 0; i < kNodes; ++i) {
      sines[i] = std::sin(angle * rule.nodes[i]);
      spreads[i] = -0.5 / (1 - sines[i] * sines[i]);
    }
    const double sine = std::sin(angle), spread = -0.5 / (1 - sine * sine);
    excess_.assign(height_ * width_, 0);
    slopes_.assign(height_ * width_, 0);
    for (Index a = 1; a + 1 < height_; ++a) {
      for (Index b = 1; b + 1 < width_; ++b) {
        const double squares = h[a] * h[a] + k[b] * k[b], twice = -2 * h[a] * k[b];
        P sum{};
        for (int i = 0; i < kNodes; i += P::size) {
          const P exponent =
              fma(P::load(sines + i), P::all(twice), P::all(squares)) * P::load(spreads + i);
          sum = fma(exp_nonpositive(exponent), P::load(rule.weights + i), sum);
        }
        excess_[a * width_ + b] = angle * sum.sum() / (2 * std::numbers::pi);
        slopes_[a * width_ + b] =
            std::exp((squares + twice * sine) * spread) / (2 * std::numbers::pi);
      }
    }
    const auto share = [](const double* cut) {
      return (std::erfc(-cut[1] / std::numbers::sqrt2) - std::erfc(-cut[0] / std::numbers::sqrt2)) /
             2;
    };
    shares_.resize(width_);
    for (Index b = 0; b + 1 < width_; ++b) shares_[b] = share(k + b);
    double total = 0, score = 0, information = 0;
    for (Index a = 0; a + 1 < height_; ++a) {
      const double row_share = share(h + a);
      for (Index b = 0; b + 1 < width_; ++b) {
        const Index at = a * width_ + b;
        const auto cell = [&](const std::vector<double>& corners) {
          return corners[at + width_ + 1] - corners[at + width_] - corners[at + 1] + corners[at];
        };
        const double chance = row_share * shares_[b] + cell(excess_), slope = cell(slopes_);
        total += counts_[at];
        if (chance < 1e-14) {
          // Lost in rounding. If the cell holds anyone, the correlation is too strong.
          score -= counts_[at] * 1e3 * angle;
        } else {
          score += counts_[at] * slope / chance;
          information += slope * slope / chance;
        }
      }
    }
    return score / total / std::max(information, 1e-100);
  }

  Index height_ = 0, width_ = 0;
  std::vector<double> counts_, excess_, slopes_, shares_;
};

}  // namespace

void polychoric(const std::uint8_t* codes, Index d, Index n, Weights weights,
                const double* thresholds, const std::int64_t* starts, double* correlations) {
  const Quadrature rule;
  parallel_for(Blocks(d * d, 1, 8.0 * double(n) + 1e5), [&] {
    return [&, table = PairTable()](Index pair, Index) mutable {
      const Index i = pair / d, j = pair % d;
      if (i == j) correlations[pair] = 1;
      if (i <= j) return;
      table.count(codes + i * n, codes + j * n, n, weights, starts[i + 1] - starts[i],
                  starts[j + 1] - starts[j]);
      correlations[pair] = correlations[j * d + i] =
          table.correlation(thresholds + starts[i], thresholds + starts[j], rule);
    };
  });
}

}  // namespace latentx
