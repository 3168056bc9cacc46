#include <array>

#include "core/eigenvalues.hpp"
#include "core/threads.hpp"
#include "linear/factors.hpp"

namespace latentx {
namespace {

// (Tᵀ T)^power
Matrix gram_power(const Matrix& T, double power) {
  const auto [values, vectors] = symmetric_eigenpairs(product(view(T).transposed(), view(T)));
  Matrix scaled = vectors;
  for (Index a = 0; a < T.cols(); ++a) scaled.row(a) *= std::pow(std::max(values[a], 1e-30), power);
  return product(view(vectors).transposed(), view(scaled));
}

// A rotation, its criterion, and the gradient along the constraint.
struct Point {
  Point(const Matrix& A, const Matrix& near, bool oblique, double gamma) {
    T = oblique ? Matrix(near.colwise().normalized())
                : product(view(near), view(gram_power(near, -0.5)));
    const Matrix inverse =
        oblique ? product(view(gram_power(T, -1)), view(T).transposed()) : Matrix(T.transpose());
    const Matrix L = product(view(inverse), view(A)), squares = L.array().square();
    // For each loading, the squares of that feature's other loadings, less gamma times their mean.
    Matrix others = (-squares).rowwise() + squares.colwise().sum();
    const Eigen::VectorXd means = others.rowwise().mean();
    others.colwise() -= gamma * means;
    criterion = squares.cwiseProduct(others).sum() / 4;
    const Matrix slopes = L.cwiseProduct(others);
    const Matrix relative = product(view(slopes), view(L).transposed());
    if (oblique) {
      gradient = -product(view(inverse).transposed(), view(relative));
      const Eigen::RowVectorXd along = T.cwiseProduct(gradient).colwise().sum();
      gradient -= T * along.asDiagonal();
    } else {
      gradient = product(view(T), view(Matrix((relative.transpose() - relative) / 2)));
    }
  }

  Matrix T, gradient;
  double criterion;
};

}  // namespace

Rotation rotate_factors(const Matrix& A, const Matrix& start, bool oblique, double gamma) {
  constexpr int kMostSteps = 5000;
  const double scale = A.array().square().colwise().sum().square().sum();
  Point at(A, start, oblique, gamma);
  // Barzilai and Borwein's steps need only beat the worst of the last few criteria.
  std::array<double, 8> recent;
  recent.fill(at.criterion);
  double step = 1 / scale;
  for (int iteration = 0; iteration < kMostSteps; ++iteration) {
    checkpoint();
    const double slope = at.gradient.norm();
    if (slope <= 1e-13 * scale) return {at.T, at.criterion, true};
    step = std::min(step, 0.25 / slope);
    Point next(A, at.T - step * at.gradient, oblique, gamma);
    const double to_beat = *std::max_element(recent.begin(), recent.end()) + 1e-14 * scale;
    if (!(next.criterion <= to_beat - 1e-4 * step * slope * slope)) {
      step /= 4;
      continue;
    }
    const double bend = (next.T - at.T).cwiseProduct(next.gradient - at.gradient).sum();
    step = bend > 0 ? (next.T - at.T).squaredNorm() / bend : 4 * step;
    at = std::move(next);
    std::rotate(recent.begin(), recent.begin() + 1, recent.end());
    recent.back() = at.criterion;
  }
  return {at.T, at.criterion, at.gradient.norm() <= 1e-7 * scale};
}

}  // namespace latentx
