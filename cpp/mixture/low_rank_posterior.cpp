#include "mixture/low_rank_posterior.hpp"

#include "core/cholesky.hpp"
#include "core/lane_cholesky.hpp"

namespace latentx {
namespace {

constexpr Index kRows = kStrip<double>;
// Features whose residuals are made and used while they are in the nearest cache.
constexpr Index kChunk = 64;

}  // namespace

Analyser::Analyser(const LowRankModel& model, Index k, bool has_holes) {
  const Index q = model.n_factors, d = model.n_features;
  mean = model.means + k * d;
  loadings = model.loadings + k * q * d;
  const Eigen::RowVectorXd noise = copy_of(model.noise + k * d, 1, d);
  precisions = noise.cwiseInverse();
  projection = Eigen::Map<const Matrix>(loadings, q, d) * precisions.asDiagonal();
  const Eigen::RowVectorXd logs = (2 * std::numbers::pi * noise.array()).log();
  constant = std::log(model.weights[k]);
  if (has_holes) {
    terms.resize(triangle(q) + 1, d);
    for (Index a = 0; a < q; ++a)
      for (Index b = 0; b <= a; ++b)
        for (Index j = 0; j < d; ++j)
          terms(triangle(a) + b, j) = projection(a, j) * loadings[b * d + j];
    terms.row(triangle(q)) = logs;
    return;
  }
  Eigen::MatrixXd M = product(view(projection), row_major(loadings, q, d).transposed()), inverse;
  M.diagonal().array() += 1;
  if (!cholesky_in_place(M)) throw NotFinite();
  invert_lower(M, inverse);
  inverse_root = inverse;
  projection = product(view(inverse_root), view(projection));
  constant -= logs.sum() / 2;
  for (Index a = 0; a < q; ++a) constant -= std::log(M(a, a));
}

LowRankPosterior::LowRankPosterior(const std::vector<Analyser>& analysers, bool has_holes,
                                   Index batch)
    : analysers_(analysers),
      has_holes_(has_holes),
      q_(analysers[0].projection.rows()),
      batch_(round_up(batch, P::size)),
      whitened_(analysers.size(), Panel<double>(q_ + 1, batch)),
      factors_(q_ + 1, batch),
      moments_(has_holes ? triangle(q_ + 1) : 0, batch),
      residuals_(kChunk * kRows),
      seen_(has_holes ? kChunk * kRows : 0),
      matrices_(has_holes ? (triangle(q_) + 1) * kRows : 0),
      roots_(has_holes ? analysers.size() * batch_ / P::size * triangle(q_) + 1 : 0),
      vector_(q_),
      scratch_(has_holes ? q_ * q_ : 0) {
  std::fill_n(factors_[q_], batch_, 1.0);
}

void LowRankPosterior::evaluate(const Rows<double>& rows, Panel<double>& panel) {
  tile_.load(rows, rows.width);
  for (Index first = 0; first < rows.count; first += kRows) {
    for (Index k = 0; k < panel.n_components(); ++k) {
      has_holes_ ? evaluate_strip<true>(k, first, panel[k] + first)
                 : evaluate_strip<false>(k, first, panel[k] + first);
    }
  }
}

template <bool kHasHoles>
void LowRankPosterior::evaluate_strip(Index k, Index first, double* log_joint) {
  const Analyser& analyser = analysers_[k];
  Panel<double>& y = whitened_[k];
  const Index d = tile_.width(), width = std::min(kRows, round_up(tile_.count() - first, P::size));
  const double *const mean = analyser.mean, *const precisions = analyser.precisions.data();
  const double* const strip = tile_.at(first);
  double *const residuals = residuals_.data(), *const seen = seen_.data();
  P distances[kStripPacks] = {};
  for (Index begin = 0; begin < d; begin += kChunk) {
    const Index count = std::min(kChunk, d - begin);
    for (Index j = 0; j < count; ++j) {
      const P centre = P::all(mean[begin + j]), precision = P::all(precisions[begin + j]);
      LATENTX_UNROLL for (int v = 0; v < kStripPacks; ++v) {
        const Index at = j * kRows + v * P::size;
        P residual = P::load(strip + begin * kRows + at) - centre;
        if constexpr (kHasHoles) {
          if_nan(residual, P{}, P::all(1)).store(seen + at);
          residual = if_nan(residual, P{}, residual);
        }
        residual.store(residuals + at);
        distances[v] = fma(residual * precision, residual, distances[v]);
      }
    }
    multiply(view(analyser.projection).block(0, begin, q_, count),
             row_major<double>(residuals, count, width, kRows), y[0] + first, y.stride(),
             begin > 0);
    if constexpr (kHasHoles) {
      multiply(view(analyser.terms).block(0, begin, triangle(q_) + 1, count),
               row_major<double>(seen, count, width, kRows), matrices_.data(), kRows, begin > 0);
    }
  }
  LATENTX_UNROLL for (int v = 0; v < kStripPacks; ++v) {
    if (v * P::size < width) distances[v].store(log_joint + v * P::size);
  }
  if constexpr (kHasHoles) solve_strip(k, first, width, log_joint);
  for (Index i = 0; i < width; i += P::size) {
    P explained{};
    for (Index a = 0; a < q_; ++a) {
      const P value = P::load(y[a] + first + i);
      explained = fma(value, value, explained);
    }
    fma(explained - P::load(log_joint + i), P::all(0.5), P::all(analyser.constant))
        .store(log_joint + i);
  }
}

// Factorises each row's own M, whitens by it, and adds the determinants to the distances.
void LowRankPosterior::solve_strip(Index k, Index first, Index width, double* distances) {
  Panel<double>& y = whitened_[k];
  for (Index i = 0; i < width; i += P::size) {
    P* const L = root(k, first + i);
    load_lanes(&matrices_[i], kRows, triangle(q_), L);
    for (Index a = 0; a < q_; ++a) L[triangle(a) + a] += P::all(1);
    lane_cholesky(L, q_, P::all(1));
    load_lanes(y[0] + first + i, y.stride(), q_, vector_.data());
    lane_forward(L, q_, vector_.data());
    store_lanes(vector_.data(), q_, y[0] + first + i, y.stride());
    const P logs = lane_log_determinant(L, q_) + P::load(&matrices_[triangle(q_) * kRows + i]);
    (P::load(distances + i) + logs).store(distances + i);
  }
}

const Panel<double>& LowRankPosterior::factors(Index k) {
  const Panel<double>& y = whitened_[k];
  const Index width = round_up(tile_.count(), P::size);
  if (!has_holes_) {
    multiply(view(analysers_[k].inverse_root).transposed(), row_major(y[0], q_, width, y.stride()),
             factors_[0], factors_.stride());
  }
  for (Index i = 0; i < width && has_holes_; i += P::size) {
    load_lanes(y[0] + i, y.stride(), q_, vector_.data());
    lane_backward(root(k, i), q_, vector_.data());
    store_lanes(vector_.data(), q_, factors_[0] + i, factors_.stride());
  }
  return factors_;
}

const Panel<double>& LowRankPosterior::moments(Index k) {
  for (Index i = 0; i < tile_.count(); i += P::size) {
    P* const covariance = root(k, i);
    lane_inverse(covariance, q_, scratch_.data());
    for (Index a = 0, at = 0; a <= q_; ++a) {
      for (Index b = 0; b <= a; ++b, ++at) {
        fma(P::load(factors_[a] + i), P::load(factors_[b] + i), a < q_ ? covariance[at] : P{})
            .store(moments_[at] + i);
      }
    }
  }
  return moments_;
}

}  // namespace latentx
