#include "core/eigenvalues.hpp"

#include <Eigen/Eigenvalues>

#include "core/cholesky.hpp"
#include "core/parallel.hpp"

namespace latentx {

void Eigenpairs::keep(Index k) {
  if (values.size() < k) throw NotFinite();
  values.conservativeResize(k);
  vectors.conservativeResize(k, Eigen::NoChange);
  for (Index i = 0; i < k; ++i) {
    // Entries that tie but for rounding go by their order.
    const double large = (1 - 1e-6) * vectors.row(i).cwiseAbs().maxCoeff();
    const double* entry = &vectors(i, 0);
    while (std::abs(*entry) < large) ++entry;
    if (*entry < 0) vectors.row(i) *= -1;
  }
}

Eigenpairs symmetric_eigenpairs(const Eigen::MatrixXd& matrix) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(matrix);
  if (solver.info() != Eigen::Success || !solver.eigenvalues().allFinite()) throw NotFinite();
  return {solver.eigenvalues().reverse(), solver.eigenvectors().rowwise().reverse().transpose()};
}

void floor_eigenvalues(const double* matrices, Index count, Index d, double floor, double* out) {
  parallel_for(Blocks(count, 1, double(d) * double(d) * double(4 * d + 200)), [&] {
    return [&, trial = Eigen::MatrixXd(), root = Eigen::MatrixXd()](Index c, Index) mutable {
      Eigen::Map<Eigen::MatrixXd> result(out + c * d * d, d, d);
      // In Eigen's own memory, since an array's alignment decides which sums are fused.
      Eigen::MatrixXd matrix = Eigen::Map<const Eigen::MatrixXd>(matrices + c * d * d, d, d);
      result = trial = matrix;
      trial.diagonal().array() -= floor;
      if (cholesky_in_place(trial)) return;
      // The least eigenvalues are the greatest of (matrix + floor I)⁻¹, where they keep their
      // digits however the columns are scaled.
      trial = matrix;
      trial.diagonal().array() += floor;
      const bool is_inverted = floor > 0 && cholesky_in_place(trial);
      if (is_inverted) invert_lower(trial, root);
      trial = is_inverted ? Eigen::MatrixXd(root.transpose() * root) : matrix;
      const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(trial);
      // Adding only the shortfalls leaves the other directions as precise as they were.
      for (Index j = 0; j < d; ++j) {
        const double found = solver.eigenvalues()[j];
        const double shortfall =
            is_inverted ? 2 * floor - 1 / std::max(found, 0.25 / floor) : floor - found;
        if (shortfall <= 0) continue;
        const Eigen::VectorXd lift = std::sqrt(shortfall) * solver.eigenvectors().col(j);
        matrix += lift.lazyProduct(lift.transpose());
      }
      result = matrix;
    };
  });
}

}  // namespace latentx
