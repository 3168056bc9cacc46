// The density of a batch of rows under factor analysers, and the posterior of their factors. Rows
// are in the SIMD lanes. With M = I + Λ Ψ⁻¹ Λᵀ = L Lᵀ and y = L⁻¹ Λ Ψ⁻¹ e, the factors have mean
// L⁻ᵀ y and covariance M⁻¹, and −2 log p(x) = eᵀ Ψ⁻¹ e − |y|² + log |M| + log |2π Ψ|.
#pragma once

#include "core/product.hpp"
#include "mixture/low_rank.hpp"

namespace latentx {

// What is computed once for each component.
struct Analyser {
  Analyser(const LowRankModel& model, Index k, bool has_holes);

  const double *mean, *loadings;
  Eigen::RowVectorXd precisions;
  // L⁻¹ Λ Ψ⁻¹; with holes, where each row has its own L, it is Λ Ψ⁻¹.
  Matrix projection;
  // With no holes, L⁻¹. With holes, what each feature adds to the triangle of M and to log |2π Ψ|.
  Matrix inverse_root, terms;
  // log π_k, and with no holes the terms of log p(x) that do not depend on x.
  double constant;
};

// One thread's scratch.
class LowRankPosterior {
 public:
  using P = Pack<double>;

  LowRankPosterior(const std::vector<Analyser>& analysers, bool has_holes, Index batch);

  // Sets `panel` to log π_k p(x | k).
  void evaluate(const Rows<double>& rows, Panel<double>& panel);

  // Of the rows last evaluated, under component k: E[z] as the first q rows of a panel whose last
  // row is 1.
  const Panel<double>& factors(Index k);

  // With holes, after factors(k): the triangle of E[u uᵀ], where u = (z, 1). It can be asked once.
  const Panel<double>& moments(Index k);

 private:
  template <bool kHasHoles>
  void evaluate_strip(Index k, Index first, double* log_joint);
  void solve_strip(Index k, Index first, Index width, double* log_joint);
  P* root(Index k, Index row) { return &roots_[(k * batch_ + row) / P::size * triangle(q_)]; }

  const std::vector<Analyser>& analysers_;
  bool has_holes_;
  Index q_, batch_;
  Tile<double> tile_;
  std::vector<Panel<double>> whitened_;
  Panel<double> factors_, moments_;
  Buffer<double> residuals_, seen_, matrices_;
  Buffer<P> roots_, vector_, scratch_;
};

}  // namespace latentx
