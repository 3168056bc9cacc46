// By conjugate gradients. A product with P∘P costs features × factors², and never features².
#include <utility>

#include "core/threads.hpp"
#include "linear/factors.hpp"

namespace latentx {

void scoring_step(const Matrix& U, const double* damping, const double* gradient, double* x) {
  using Values = Eigen::Array<double, 1, Eigen::Dynamic>;
  constexpr int kMostSteps = 200;
  const Index d = U.cols();
  const Values given = Eigen::Map<const Values>(damping, d);
  const Values free = given.isFinite().cast<double>(), added = given.isFinite().select(given, 0.0);
  // P_jj = 1 − h_j, and P∘P = diag(1 − 2h) + (Uᵀ U)∘(Uᵀ U).
  const Values h = U.array().square().colwise().sum();
  const Values own = 1 - 2 * h + added,
               inverse_diagonal = free / ((1 - h).square() + added + 1e-300);
  const auto apply = [&](const Values& v) -> Values {
    const Matrix scaled = U.array().rowwise() * v;
    const Matrix back = product(view(product(view(scaled), view(U).transposed())), view(U));
    return free * (own * v + (back.array() * U.array()).colwise().sum());
  };

  Values solution = Values::Zero(d), residual = free * Eigen::Map<const Values>(gradient, d);
  Values direction = inverse_diagonal * residual;
  double size = (residual * direction).sum();
  const double enough = 1e-24 * size;
  for (int step = 0; step < kMostSteps && size > enough; ++step) {
    checkpoint();
    const Values image = apply(direction);
    const double curvature = (direction * image).sum();
    if (!(curvature > 0)) break;
    solution += size / curvature * direction;
    residual -= size / curvature * image;
    const double before = std::exchange(size, (residual.square() * inverse_diagonal).sum());
    direction = inverse_diagonal * residual + size / before * direction;
  }
  std::copy_n(solution.data(), d, x);
}

}  // namespace latentx
