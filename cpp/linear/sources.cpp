// Sources are made with rows in the SIMD lanes, and meet the rows again while those are in cache.
#include "linear/sources.hpp"

#include "core/parallel.hpp"
#include "core/tile.hpp"

namespace latentx {
namespace {

constexpr Index kBatch = 128;

// y = W x for a batch of rows, with zeros that fill up the last pack.
template <class T>
class Unmixer {
 public:
  Unmixer(const Centred& X, const Dense<T>& W) : y(W.rows, kBatch), reader_(X), W_(W) {}

  Dense<T> operator()(Index begin, Index count) {
    const Dense<T> rows = reader_.read(begin, count).dense();
    for (Index a = 0; a < W_.rows && count < kBatch; ++a) std::fill_n(y[a], kBatch, T(0));
    multiply(W_, rows.transposed(), y[0], y.stride());
    return rows;
  }

  Panel<T> y;

 private:
  CentredReader<T> reader_;
  Dense<T> W_;
};

// Overwrites one source's values with w g(y), and adds to its three sums, `stride` apart.
template <Contrast kContrast, bool kLikelihood, class T>
void apply_contrast(T* values, Index count, const T* weights, bool weighted, double* sums,
                    Index stride) {
  using P = Pack<T>;
  const P one = P::all(1);
  P slopes{}, curvatures{}, logs{}, factors = one;
  for (Index i = 0; i < count; i += P::size) {
    const P y = P::load(values + i), w = P::load(weights + i), square = y * y;
    P g, slope;
    if constexpr (kContrast == Contrast::logcosh) {
      const Hyperbolic<T> h(y);
      g = h.tanh, slope = one - g * g;
      if constexpr (kLikelihood) {
        curvatures = fma(slope * w, square, curvatures);
        // With equal weights, one logarithm serves the whole batch.
        logs = fma(weighted ? h.size + log(h.factor) : h.size, w, logs);
        factors = factors * h.factor;
      }
    } else if constexpr (kContrast == Contrast::exp) {
      const P bell = exp_nonpositive(square * P::all(-0.5));
      g = y * bell, slope = (one - square) * bell;
    } else {
      g = y * square, slope = P::all(3) * square;
    }
    slopes = fma(slope, w, slopes);
    (g * w).store(values + i);
  }
  sums[0] += slopes.sum();
  if constexpr (kLikelihood) {
    sums[stride] += curvatures.sum();
    sums[2 * stride] += (weighted ? logs : logs + log(factors)).sum();
  }
}

}  // namespace

template <class T>
void source_statistics(const Centred& X, Weights weights, const Matrix& W, Contrast contrast,
                       bool with_likelihood, double* cross, double* moments) {
  const Index k = W.rows(), d = W.cols(), padded = round_up(d, kLanes<T>);
  const Buffer<T> unmixing(W.data(), W.data() + W.size());
  const auto apply = contrast == Contrast::exp    ? apply_contrast<Contrast::exp, false, T>
                     : contrast == Contrast::cube ? apply_contrast<Contrast::cube, false, T>
                     : with_likelihood            ? apply_contrast<Contrast::logcosh, true, T>
                                                  : apply_contrast<Contrast::logcosh, false, T>;
  const Index size = k * (padded + 3);
  const Blocks blocks(X.rows(), kBatch, double(k * (2 * padded + 40) + 16 * d), size);
  const Buffer<double> total = parallel_sum(blocks, size, [&] {
    return [&, unmix = Unmixer<T>(X, row_major(unmixing.data(), k, d)), shares = Buffer<T>(kBatch),
            products = Buffer<T>(k * padded)](Index block, double* sums) mutable {
      blocks.for_batches(block, [&](Index begin, Index count) {
        Dense<T> rows = unmix(begin, count);
        for (Index i = 0; i < kBatch; ++i) shares[i] = i < count ? T(weights[begin + i]) : 0;
        for (Index a = 0; a < k; ++a)
          apply(unmix.y[a], count, shares.data(), weights.values, sums + k * padded + a, k);
        rows.cols = padded;
        multiply(row_major<T>(unmix.y[0], k, count, unmix.y.stride()), rows, products.data(),
                 padded);
        for (Index i = 0; i < k * padded; i += kLanes<T>)
          Pack<T>::load(&products[i]).add_to(sums + i);
      });
    };
  });
  for (Index a = 0; a < k; ++a) std::copy_n(&total[a * padded], d, cross + a * d);
  std::copy_n(&total[k * padded], 3 * k, moments);
}

template void source_statistics<float>(const Centred&, Weights, const Matrix&, Contrast, bool,
                                       double*, double*);
template void source_statistics<double>(const Centred&, Weights, const Matrix&, Contrast, bool,
                                        double*, double*);

void source_log_densities(const Centred& X, const Matrix& W, const double* signs, double* out) {
  using P = Pack<double>;
  const Index k = W.rows();
  double constant = 0;
  for (Index a = 0; a < k; ++a)
    constant -=
        signs[a] > 0 ? std::log(std::numbers::pi) : (std::log(2 * std::numbers::pi) + 1) / 2;
  parallel_for(Blocks(X.rows(), kBatch, double((k + 16) * (W.cols() + 60))), [&] {
    return [&, unmix = Unmixer<double>(X, view(W))](Index begin, Index count) mutable {
      unmix(begin, count);
      for (Index i = 0; i < count; i += P::size) {
        P sum = P::all(constant), heavy = P::all(1), flat = heavy;
        for (Index a = 0; a < k; ++a) {
          const P y = P::load(unmix.y[a] + i);
          const Hyperbolic<double> h(y);
          if (signs[a] > 0) {
            sum = sum - h.size, heavy = heavy * h.factor;
          } else {
            sum += h.size - P::all(0.5) * y * y, flat = flat * h.factor;
          }
          // Before the products can underflow.
          if (a % 512 == 511 || a == k - 1) sum += log(flat / heavy), heavy = flat = P::all(1);
        }
        sum.store(out + begin + i, std::min<Index>(P::size, count - i));
      }
    };
  });
}

}  // namespace latentx
