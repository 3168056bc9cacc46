// No row's normal equations are formed: a step of conjugate gradients is one sweep over its
// ratings.
#include "core/product.hpp"
#include "recommend/row_solver.hpp"

namespace latentx {
namespace {

// Ratings whose dot products are in flight together.
constexpr int kGroup = kManyRegisters ? 8 : 4;

// Rows of whole, aligned packs. With `beside`, each is followed by that table's row.
template <class T>
Buffer<Pack<T>> packed(const Rows<T>& rows, const T* beside = nullptr) {
  const Index n = ceil_div(rows.width, kLanes<T>), stride = beside ? 2 * n : n;
  Buffer<Pack<T>> table(rows.count * stride);
  for (Index i = 0; i < rows.count; ++i) {
    for_packs<T>(rows.width, [&](auto, Index j, auto lanes) LATENTX_INLINE {
      Pack<T>* const out = &table[i * stride + j / kLanes<T>];
      *out = Pack<T>::load(rows[i] + j, lanes);
      if (beside) out[n] = Pack<T>::load(beside + i * rows.width + j, lanes);
    });
  }
  return table;
}

// The sweeps over one row's ratings.
template <class T>
class Sweeps {
  using P = Pack<T>;

 public:
  Sweeps(const Ratings<T>& ratings, const HalfStep<T>& problem, const P* table)
      : n_packs(ceil_div(problem.others.width, P::size)),
        squares(n_packs),
        blurs(n_packs),
        ratings_(ratings),
        problem_(problem),
        table_(table),
        stride_(problem.other_variances ? 2 * n_packs : n_packs) {}

  // Sets out = Σ w (y − xᵀ v) v, `squares` and `blurs`, and returns Σ w (y − xᵀ v)². With implicit
  // feedback, these are what the listed pairs add to a row of zeros.
  double begin(Index row, const P* x, P* out) {
    const Index first = ratings_.starts[row];
    count_ = ratings_.starts[row + 1] - first;
    others_ = ratings_.others + first;
    const T* const values = ratings_.values + first;
    const bool is_implicit = problem_.gram;
    weights_ = is_implicit ? values : ratings_.weights ? ratings_.weights + first : nullptr;
    if (!weights_ || problem_.other_scales) {
      if (Index(scaled_.size()) < count_) scaled_.resize(count_, T(1));
      for (Index r = 0; r < count_ && problem_.other_scales; ++r)
        scaled_[r] = problem_.other_scales[others_[r]] * (weights_ ? weights_[r] : 1);
      weights_ = scaled_.data();
    }
    for (Index j = 0; j < n_packs; ++j) out[j] = squares[j] = blurs[j] = P{};
    double error = 0;
    sweep<true>(x, out, [&](Index r, T dot) LATENTX_INLINE {
      const T w = weights_[r], miss = (is_implicit ? 1 : values[r]) - dot;
      error += is_implicit ? w * miss * miss + 1 - 2 * dot : w * miss * miss;
      return is_implicit ? w * miss + 1 : w * miss;
    });
    return error;
  }

  // out = Σ w (xᵀ v) v
  void apply(const P* x, P* out) {
    std::fill_n(out, n_packs, P{});
    sweep<false>(x, out,
                 [weights = weights_](Index r, T dot) LATENTX_INLINE { return weights[r] * dot; });
  }

  const Index n_packs;
  // Σ w v², and Σ w Var v.
  Buffer<P> squares, blurs;

 private:
  // out += Σ coefficient(r, xᵀ v) v
  template <bool kFirst, class Coefficient>
  void sweep(const P* x, P* out, Coefficient coefficient) {
    const Index n = n_packs, stride = stride_, count = count_;
    const P* const table = table_;
    const std::int32_t* const others = others_;
    for_groups<kGroup>(0, count, 1, [&]<int R>(Int<R>, Index first) LATENTX_INLINE {
      const P* v[R];
      P sums[R] = {};
      LATENTX_UNROLL for (int r = 0; r < R; ++r)
        v[r] = table + others[first + r] * stride;
      for (Index j = 0; j < n; ++j) {
        const P own = x[j];
        LATENTX_UNROLL for (int r = 0; r < R; ++r)
          sums[r] = fma(v[r][j], own, sums[r]);
      }
      LATENTX_UNROLL for (int r = 0; r < R; ++r)
        sums[r] = P::all(coefficient(first + r, sums[r].sum()));
      for (Index j = 0; j < n; ++j) {
        P total = out[j];
        LATENTX_UNROLL for (int r = 0; r < R; ++r)
          total = fma(v[r][j], sums[r], total);
        out[j] = total;
      }
      if constexpr (kFirst) {
        LATENTX_UNROLL for (int r = 0; r < R; ++r)
          sums[r] = P::all(weights_[first + r]);
        for (Index j = 0; j < n; ++j) {
          P total = squares[j];
          LATENTX_UNROLL for (int r = 0; r < R; ++r)
            total = fma(v[r][j] * sums[r], v[r][j], total);
          squares[j] = total;
        }
        for (Index j = n; j < stride; ++j) {
          P total = blurs[j - n];
          LATENTX_UNROLL for (int r = 0; r < R; ++r)
            total = fma(v[r][j], sums[r], total);
          blurs[j - n] = total;
        }
      }
    });
  }

  const Ratings<T>& ratings_;
  const HalfStep<T>& problem_;
  const P* table_;
  Index stride_, count_ = 0;
  const std::int32_t* others_ = nullptr;
  const T* weights_ = nullptr;
  Buffer<T> scaled_;
};

template <class T>
void load_row(const T* row, Index width, Pack<T>* packs) {
  for_packs<T>(width, [&](auto, Index j, auto lanes)
                          LATENTX_INLINE { packs[j / kLanes<T>] = Pack<T>::load(row + j, lanes); });
}

template <class T>
void store_row(const Pack<T>* packs, Index width, T* row) {
  for_packs<T>(width, [&](auto, Index j, auto lanes)
                          LATENTX_INLINE { packs[j / kLanes<T>].store(row + j, lanes); });
}

template <class T>
class RowSolver {
  using P = Pack<T>;

 public:
  RowSolver(const Ratings<T>& ratings, const HalfStep<T>& problem, const P* table, const P* gram)
      : sweeps_(ratings, problem, table),
        problem_(problem),
        gram_(gram),
        width_(problem.others.width),
        n_(sweeps_.n_packs),
        precisions_(n_),
        free_(n_),
        mean_(n_),
        ridge_(n_),
        gram_diagonal_(n_),
        spare_(n_) {
    solver_.resize(n_);
    for (Index a = 0; a < width_; ++a) {
      const bool is_free = std::isfinite(problem.precisions[a]);
      values(free_)[a] = is_free;
      values(precisions_)[a] = is_free ? problem.precisions[a] : 0;
      values(gram_diagonal_)[a] = gram ? problem.gram[a * (width_ + 1)] : 0;
    }
  }

  double operator()(Index row, Effort effort, T* own, T* variances) {
    P *const x = solver_.x.data(), *const residual = solver_.residual.data();
    load_row(own, width_, x);
    if (problem_.means) load_row(problem_.means + row * width_, width_, mean_.data());
    double error = sweeps_.begin(row, x, residual);
    if (gram_) {
      times_gram(x, spare_.data(), false);
      P zeros{};
      for (Index j = 0; j < n_; ++j)
        zeros = fma(x[j], spare_[j], zeros), residual[j] = residual[j] - spare_[j];
      error += zeros.sum();
    }

    // The whole problem is divided by τ.
    const P inverse_scale = P::all(problem_.row_scales ? 1 / problem_.row_scales[row] : 1);
    const auto penalty = [&] {
      P sum{};
      for (Index j = 0; j < n_; ++j)
        sum = fma((x[j] - mean_[j]) * precisions_[j], x[j] - mean_[j], sum);
      return double((sum * inverse_scale).sum());
    };
    P blurred{};
    for (Index j = 0; j < n_; ++j) {
      const P prior = precisions_[j] * inverse_scale, blur = sweeps_.blurs[j];
      ridge_[j] = prior + blur;
      residual[j] += prior * mean_[j] - ridge_[j] * x[j];
      const P diagonal = sweeps_.squares[j] + ridge_[j] + gram_diagonal_[j];
      solver_.inverse_diagonal[j] =
          if_less(P::all(kLeastDiagonal), diagonal, free_[j] / diagonal, P{});
      blurred = fma(blur * x[j], x[j], blurred);
    }
    error += double(blurred.sum()) + penalty();
    error -= solver_.solve(effort, [&](const P* direction, P* image) {
      sweeps_.apply(direction, image);
      if (gram_) times_gram(direction, image, true);
      for (Index j = 0; j < n_; ++j) image[j] = fma(ridge_[j], direction[j], image[j]);
    });
    error -= penalty();
    store_row(x, width_, own);

    if (variances) {
      P spread{};
      for (Index j = 0; j < n_; ++j) {
        spare_[j] = solver_.inverse_diagonal[j] * inverse_scale;
        spread = fma(spare_[j], sweeps_.squares[j] + sweeps_.blurs[j], spread);
      }
      store_row(spare_.data(), width_, variances);
      error += spread.sum();
    }
    return std::max(error, 0.0);
  }

 private:
  static constexpr T kLeastDiagonal = T(1e-30);

  static T* values(Buffer<P>& packs) { return reinterpret_cast<T*>(packs.data()); }

  void times_gram(const P* x, P* out, bool add) const {
    const T* const entries = reinterpret_cast<const T*>(x);
    for_groups<8>(0, n_, 1, [&]<int V>(Int<V>, Index first) LATENTX_INLINE {
      P sums[V] = {};
      for (Index a = 0; a < width_; ++a) {
        LATENTX_UNROLL for (int v = 0; v < V; ++v)
          sums[v] = fma(gram_[a * n_ + first + v], P::all(entries[a]), sums[v]);
      }
      LATENTX_UNROLL for (int v = 0; v < V; ++v)
        out[first + v] = add ? out[first + v] + sums[v] : sums[v];
    });
  }

  Sweeps<T> sweeps_;
  const HalfStep<T>& problem_;
  const P* gram_;
  Index width_, n_;
  Buffer<P> precisions_, free_, mean_, ridge_, gram_diagonal_, spare_;
  ConjugateGradients<T> solver_;
};

}  // namespace

template <class T>
void half_step(const Ratings<T>& ratings, const HalfStep<T>& problem, Effort effort, T* own,
               T* variances, double* errors) {
  const Index width = problem.others.width;
  const Buffer<Pack<T>> table = packed(problem.others, problem.other_variances);
  const Buffer<Pack<T>> gram = packed<T>({problem.gram, problem.gram ? width : 0, width, width});
  const double cost = double(std::min<Index>(effort.n_steps, 10) + 1) * double(3 * width + 60);
  for_rows(ratings, cost, cost * double(problem.gram ? 4 + width / 3 : 4), [&] {
    return [&, solve = RowSolver<T>(ratings, problem, table.data(),
                                    problem.gram ? gram.data() : nullptr)](Index row) mutable {
      errors[row] =
          solve(row, effort, own + row * width, variances ? variances + row * width : nullptr);
      if (!std::isfinite(errors[row])) throw NotFinite();
    };
  });
}

void rating_gradients(const Ratings<double>& ratings, const Rows<double>& others, const double* own,
                      double* gradients, double* errors) {
  using P = Pack<double>;
  const Index width = others.width, n = ceil_div(width, P::size);
  HalfStep<double> problem{};
  problem.others = others;
  const Buffer<P> table = packed(others);
  for_rows(ratings, double(4 * width + 60), double(8 * width), [&] {
    return [&, sweeps = Sweeps<double>(ratings, problem, table.data()), x = Buffer<P>(n),
            sums = Buffer<P>(n)](Index row) mutable {
      load_row(own + row * width, width, x.data());
      errors[row] = sweeps.begin(row, x.data(), sums.data());
      for (P& sum : sums) sum = P{} - sum;
      store_row(sums.data(), width, gradients + row * width);
    };
  });
}

template <class T>
void paired_dots(const Rows<T>& first, const Rows<T>& second, const std::int32_t* rows,
                 const std::int32_t* columns, Index n, T* out) {
  parallel_for(Blocks(n, 1024, double(4 * first.width + 60)), [&] {
    return [&](Index begin, Index count) {
      for (Index i = begin; i < begin + count; ++i) {
        const T *const a = first[rows[i]], *const b = second[columns[i]];
        Pack<T> sum{};
        for_packs<T>(first.width, [&](auto, Index j, auto lanes) LATENTX_INLINE {
          sum = fma(Pack<T>::load(a + j, lanes), Pack<T>::load(b + j, lanes), sum);
        });
        out[i] = sum.sum();
      }
    };
  });
}

#define LATENTX_INSTANTIATE(T)                                                             \
  template void half_step(const Ratings<T>&, const HalfStep<T>&, Effort, T*, T*, double*); \
  template void paired_dots(const Rows<T>&, const Rows<T>&, const std::int32_t*,           \
                            const std::int32_t*, Index, T*);
LATENTX_INSTANTIATE(float)
LATENTX_INSTANTIATE(double)

}  // namespace latentx
