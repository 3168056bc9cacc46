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
  const MatrixXd S = Square(sample, d, d);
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
// Rows R with RᵀR = S stand for the data, since normal equations would square the condition.
void fit_conditionally(const double* sample, const double* precision, Lists neighbours,
                       std::span<const Vertex> order, double* covariance) {
  const Index d = neighbours.count;
  MatrixXd rows = Square(sample, d, d);
  if (!cholesky_in_place(rows)) throw NotFinite();
  rows = MatrixXd(rows.triangularView<Eigen::Lower>()).transpose();
  // K above R K. A column is kept up to date only until its last use.
  MatrixXd both(2 * d, d);
  both.topRows(d) = Square(precision, d, d);
  both.bottomRows(d) = MatrixXd(rows * MatrixXd(both.topRows(d)));
  std::vector<Index> last_use(d);
  for (Index turn = 0; turn < d; ++turn) {
    last_use[order[turn]] = turn;
    for (const Vertex j : neighbours[order[turn]]) last_use[j] = turn;
  }

  Eigen::Map<MatrixXd> sigma(covariance, d, d);
  for (Index turn = 0; turn < d; ++turn) {
    checkpoint();
    const Index i = order[turn];
    const auto near = neighbours[i];
    const VectorXd own = both.col(i), target = rows.col(i);
    VectorXd residual(2 * d);
    residual << VectorXd::Unit(d, i), target;
    double explained = 0;
    if (!near.empty()) {
      MatrixXd omega = both(Eigen::placeholders::all, near);
      omega.noalias() -= own * (VectorXd(own(near)) / own(i)).transpose();
      omega.row(i).setZero();
      const VectorXd beta = MatrixXd(omega.bottomRows(d)).householderQr().solve(target);
      const VectorXd fitted = omega * beta;
      explained = beta.dot(fitted(near));
      residual -= fitted;
      for (Index a = 0; a < beta.size(); ++a) sigma(i, near[a]) = sigma(near[a], i) = beta(a);
    }
    const double variance = residual.tail(d).squaredNorm();
    if (!(variance > 0)) throw NotFinite();
    sigma(i, i) = variance + explained;
    for (Index j = 0; j < d; ++j)
      if (last_use[j] > turn)
        both.col(j) += residual(j) / variance * residual - own(j) / own(i) * own;
  }
}

}  // namespace latentx
