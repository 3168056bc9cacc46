#include "membership/covariance.hpp"

#include <Eigen/QR>
#include <utility>

#include "core/cholesky.hpp"
#include "core/eigenvalues.hpp"
#include "core/rows.hpp"
#include "core/threads.hpp"

namespace latentx {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;
using Square = Eigen::Map<const MatrixXd>;

// L⁻¹, where L Lᵀ is the matrix.
MatrixXd whitener(MatrixXd matrix) {
  if (!cholesky_in_place(matrix)) throw NotFinite();
  MatrixXd inverse;
  invert_lower(matrix, inverse);
  return inverse;
}

MatrixXd inverse_of(const MatrixXd& matrix) {
  const MatrixXd root = whitener(matrix);
  return root.transpose() * root;
}

}  // namespace

// With K = Σ⁻¹ and P = K_·c K_cc⁻¹, the likelihood depends on B_c only through H = K_cc⁻¹ = Ψ +
// B_c, as that of a covariance H for the sample covariance T = Pᵀ S P. Where T is the identity, the
// best H is Ψ with its eigenvalues raised to 1.
void fit_clique_blocks(const double* sample, const double* precision, Index d, Lists cliques,
                       double* blocks) {
  const Square S(sample, d, d);
  MatrixXd K = Square(precision, d, d);
  for (Index c = 0; c < cliques.count; ++c) {
    checkpoint();
    const auto members = cliques[c];
    const Index m = Index(members.size());
    Eigen::Map<MatrixXd> B(std::exchange(blocks, blocks + m * m), m, m);
    const MatrixXd columns = K(Eigen::placeholders::all, members), K_cc = K(members, members);
    const MatrixXd H = inverse_of(K_cc), P = columns * H, SP = S * P, T = P.transpose() * SP;
    const MatrixXd W = whitener(T), rest = H - B, white = W * MatrixXd(rest * W.transpose());
    MatrixXd raised(m, m);
    floor_eigenvalues(white.data(), 1, m, 1.0, raised.data());
    const MatrixXd L = T * W.transpose(), block = L * MatrixXd((raised - white) * L.transpose());
    B = (block + block.transpose()) / 2;
    const MatrixXd change = P * MatrixXd(inverse_of(rest + B) - K_cc);
    K.noalias() += change * P.transpose();
  }
}

// With Ω the inverse of Σ without variable i, x_i is regressed on its neighbours' entries of Ω x.
// Rows with the moments S stand for the data, since normal equations would square the condition.
void fit_conditionally(const double* sample, const double* precision, Lists neighbours,
                       std::span<const Vertex> order, double* covariance) {
  const Index d = neighbours.count;
  MatrixXd rows = Square(sample, d, d);
  if (!cholesky_in_place(rows)) throw NotFinite();
  rows = MatrixXd(rows.triangularView<Eigen::Lower>()).transpose();
  Eigen::Map<MatrixXd> sigma(covariance, d, d);
  MatrixXd K = Square(precision, d, d), left(d, 2), right(d, 2);
  for (const Index i : order) {
    checkpoint();
    const auto near = neighbours[i];
    const VectorXd own = K.col(i);
    VectorXd residual = VectorXd::Unit(d, i);
    double variance = rows.col(i).squaredNorm(), explained = 0;
    if (!near.empty()) {
      MatrixXd omega = K(Eigen::placeholders::all, near);
      omega.noalias() -= own * (VectorXd(own(near)) / own(i)).transpose();
      omega.row(i).setZero();
      const MatrixXd predictors = rows * omega;
      const VectorXd target = rows.col(i), beta = predictors.householderQr().solve(target),
                     w = omega * beta;
      variance = (target - predictors * beta).squaredNorm(), explained = beta.dot(w(near));
      residual -= w;
      for (Index a = 0; a < beta.size(); ++a) sigma(i, near[a]) = sigma(near[a], i) = beta(a);
    }
    if (!(variance > 0)) throw NotFinite();
    sigma(i, i) = variance + explained;
    left << residual / variance, -own / own(i);
    right << residual, own;
    for (Index j = 0; j < d; ++j) K.col(j) += right(j, 0) * left.col(0) + right(j, 1) * left.col(1);
  }
}

}  // namespace latentx
