// Each row is solved in the few columns that its vectors use, which are numbered afresh for it.
#include "recommend/row_solver.hpp"

namespace latentx {
namespace {

using P = Pack<double>;
using Features = Sparse<double, std::int64_t>;

class SparseRowSolver {
 public:
  SparseRowSolver(const Ratings<double>& ratings, const Features& others, const Features& own,
                  double precision)
      : ratings_(ratings),
        others_(others),
        own_(own),
        precision_(precision),
        places_(others.cols) {}

  void operator()(Index row, Effort effort, double* solution) {
    const Index width = own_.starts[row + 1] - own_.starts[row];
    if (width == 0) return;
    gather(row, width);
    solver_.resize(ceil_div(width, P::size));
    double *const x = values(solver_.x.data()), *const residual = values(solver_.residual.data());
    double* const diagonal = values(solver_.inverse_diagonal.data());
    std::copy_n(solution, width, x);
    sweep(x, residual, [&](Index r, double dot) { return ratings_.values[r] - dot; });
    for (Index j = 0; j < width; ++j) residual[j] -= precision_ * x[j];
    // The ridge alone is the best preconditioner: the rest has the rank of the ratings.
    std::fill_n(diagonal, width, 1.0);

    solver_.solve(effort, [&](const P* direction, P* image) {
      for (std::size_t j = 0; j < solver_.x.size(); ++j)
        image[j] = P::all(precision_) * direction[j];
      sweep(reinterpret_cast<const double*>(direction), values(image),
            [](Index, double dot) { return dot; });
    });
    std::copy_n(x, width, solution);
  }

 private:
  static double* values(P* packs) { return reinterpret_cast<double*>(packs); }

  void gather(Index row, Index width) {
    const std::int64_t* const columns = own_.columns + own_.starts[row];
    for (Index j = 0; j < width; ++j) places_[columns[j]] = std::int32_t(j);
    first_ = ratings_.starts[row];
    ends_.clear(), columns_.clear(), cells_.clear();
    for (Index r = first_; r < ratings_.starts[row + 1]; ++r) {
      others_.for_stored(ratings_.others[r], [&](Index column, double value) {
        columns_.push_back(places_[column]);
        cells_.push_back(value);
      });
      ends_.push_back(Index(cells_.size()));
    }
    for (Index j = 0; j < width; ++j) places_[columns[j]] = 0;
  }

  // out += Σ w coefficient(r, xᵀ v) v
  template <class Coefficient>
  void sweep(const double* x, double* out, Coefficient coefficient) const {
    for (Index r = first_, begin = 0; const Index end : ends_) {
      double dot = 0;
      for (Index at = begin; at < end; ++at) dot += cells_[at] * x[columns_[at]];
      const double amount = coefficient(r, dot) * (ratings_.weights ? ratings_.weights[r] : 1);
      for (Index at = begin; at < end; ++at) out[columns_[at]] += amount * cells_[at];
      begin = end, ++r;
    }
  }

  const Ratings<double>& ratings_;
  const Features &others_, &own_;
  double precision_;
  Index first_ = 0;
  std::vector<std::int32_t> places_, columns_;
  std::vector<Index> ends_;
  std::vector<double> cells_;
  ConjugateGradients<double> solver_;
};

}  // namespace

void sparse_half_step(const Ratings<double>& ratings, const Features& others, const Features& own,
                      double precision, Effort effort, double* solution) {
  for_rows(ratings, 300 * others.values_per_row(), 1000, [&] {
    return [&, solve = SparseRowSolver(ratings, others, own, precision)](Index row) mutable {
      solve(row, effort, solution + own.starts[row]);
    };
  });
}

}  // namespace latentx
