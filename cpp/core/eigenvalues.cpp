#include "core/eigenvalues.hpp"

#include <Eigen/Eigenvalues>

#include "core/cholesky.hpp"
#include "core/parallel.hpp"

namespace latentx {

void floor_eigenvalues(const double* matrices, Index count, Index d, double floor, double* out) {
  parallel_for(Blocks(count, 1, double(d) * double(d) * double(4 * d + 200)), [&] {
    return [&, trial = Eigen::MatrixXd()](Index c, Index) mutable {
      Eigen::Map<Eigen::MatrixXd> matrix(out + c * d * d, d, d);
      trial = matrix = Eigen::Map<const Eigen::MatrixXd>(matrices + c * d * d, d, d);
      trial.diagonal().array() -= floor;
      if (cholesky_in_place(trial)) return;
      // Adding only the shortfalls leaves the other directions as precise as they were.
      trial = matrix;
      const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(trial);
      for (Index j = 0; j < d && solver.eigenvalues()[j] < floor; ++j) {
        const Eigen::VectorXd lift =
            std::sqrt(floor - solver.eigenvalues()[j]) * solver.eigenvectors().col(j);
        matrix += lift.lazyProduct(lift.transpose());
      }
    };
  });
}

}  // namespace latentx
