#include "core/krylov.hpp"

#include "core/random.hpp"
#include "core/threads.hpp"

namespace latentx {
namespace {

constexpr int kMostSteps = 1000;
// Random vectors beside the guesses, which find a direction that the guesses lack.
constexpr Index kGuards = 2;

Dense<double> top(const Matrix& m, Index n_rows) { return row_major(m.data(), n_rows, m.cols()); }

// Orthonormal rows that span what `block` adds to the orthonormal `basis`. Twice is enough.
Matrix extension(const Dense<double>& basis, Matrix block) {
  for (int pass = 0; pass < 2; ++pass) {
    const Eigen::VectorXd before = block.rowwise().norm();
    block -= product(view(product(view(block), basis.transposed())), basis);
    Index kept = 0;
    for (Index i = 0; i < block.rows(); ++i) {
      for (Index j = 0; j < kept; ++j)
        block.row(i) -= block.row(i).dot(block.row(j)) * block.row(j);
      const double norm = block.row(i).norm();
      if (norm > (pass == 0 ? 1e-13 : 0.1) * before[i]) block.row(kept++) = block.row(i) / norm;
    }
    block.conservativeResize(kept, Eigen::NoChange);
  }
  return block;
}

}  // namespace

Eigenpairs krylov_eigenpairs(const Operator& apply, const Matrix& start, Index k,
                             double tolerance) {
  const Index d = start.cols(), width = std::min(k + kGuards, d);
  const Index capacity = std::max<Index>(4 * width, 24);
  Matrix basis(capacity, d), images(capacity, d), projected(capacity, capacity), block(width, d);
  for (Index i = 0; i < width; ++i) {
    if (i < start.rows() && start.row(i).squaredNorm() > 0) {
      block.row(i) = start.row(i);
    } else {
      for (Index j = 0; j < d; ++j) block(i, j) = uniform_at(i, j) - 0.5;
    }
  }

  Eigenpairs found;
  for (Index size = 0, step = 0; step < kMostSteps; ++step) {
    checkpoint();
    block = extension(top(basis, size), std::move(block));
    const Index added = block.rows();
    if (added == 0) break;
    const Matrix image = apply(block);
    basis.middleRows(size, added) = block;
    images.middleRows(size, added) = image;
    // Only the lower triangle is read.
    projected.block(size, 0, added, size + added) =
        product(view(image), top(basis, size + added).transposed());
    size += added;

    const Eigenpairs ritz = symmetric_eigenpairs(projected.topLeftCorner(size, size));
    const bool restarts = size + width > capacity;
    const Index kept = std::min(size, restarts ? 2 * width : width);
    Matrix vectors = product(top(ritz.vectors, kept), top(basis, size));
    const Matrix mapped = product(top(ritz.vectors, kept), top(images, size));
    if (restarts) {
      size = kept;
      basis.topRows(size) = vectors;
      images.topRows(size) = mapped;
      projected.topLeftCorner(size, size) = ritz.values.head(size).asDiagonal();
    }

    const double rounding = 64 * std::numeric_limits<double>::epsilon() * ritz.values[0];
    block.resize(width, d);
    Index n_open = 0;
    bool settled = kept >= k;
    for (Index i = 0; i < width; ++i) {
      if (i < kept) {
        block.row(n_open) = mapped.row(i) - ritz.values[i] * vectors.row(i);
        const double allowed = tolerance * std::sqrt(std::max(ritz.values[i], 0.0)) + rounding;
        if (block.row(n_open).norm() <= allowed) continue;
      } else {
        // Some guesses repeated others.
        for (Index j = 0; j < d; ++j)
          block(n_open, j) = uniform_at((step + 1) * width + i, j) - 0.5;
      }
      ++n_open;
      settled &= i >= k;
    }
    block.conservativeResize(n_open, Eigen::NoChange);
    found = {ritz.values.head(kept), std::move(vectors)};
    if (settled) break;
  }
  found.keep(k);
  return found;
}

Eigenpairs leading_eigenpairs(const Matrix& matrix, const Matrix& start, Index k,
                              double tolerance) {
  if (matrix.rows() > 8 * (k + kGuards) + 16) {
    const auto apply = [&](const Matrix& V) { return product(view(V), view(matrix)); };
    return krylov_eigenpairs(apply, start, k, tolerance);
  }
  Eigenpairs found = symmetric_eigenpairs(matrix);
  found.keep(k);
  return found;
}

}  // namespace latentx
