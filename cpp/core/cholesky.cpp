#include "core/cholesky.hpp"

#include <Eigen/Cholesky>

#include "core/threads.hpp"

namespace latentx {

using Eigen::Index;

bool cholesky_in_place(Eigen::MatrixXd& matrix) {
  const Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>> factor(matrix);
  return factor.info() == Eigen::Success && matrix.diagonal().allFinite();
}

void invert_lower(const Eigen::MatrixXd& lower, Eigen::MatrixXd& inverse) {
  const Index d = lower.rows();
  inverse.setIdentity(d, d);
  // A block of columns is zero above its first row, which saves two thirds of a general solve.
  constexpr Index kBlock = 48;
  for (Index first = 0; first < d; first += kBlock) {
    checkpoint();
    const Index height = d - first;
    lower.bottomRightCorner(height, height)
        .triangularView<Eigen::Lower>()
        .solveInPlace(inverse.block(first, first, height, std::min(kBlock, height)));
  }
}

void multiply_lower(const Eigen::MatrixXd& lower, const Eigen::MatrixXd& columns,
                    Eigen::MatrixXd& out) {
  out.noalias() = lower.triangularView<Eigen::Lower>() * columns;
}

}  // namespace latentx
