#include "core/passes.hpp"

#include "core/outer_products.hpp"
#include "core/parallel.hpp"

namespace latentx {
namespace {

using P = Pack<double>;

// Σ w z xᵀ, where fill(begin, rows, z) writes a batch's z, `stride` values apart.
template <class Fill>
Matrix sum_products(const Centred& X, Weights weights, Index k, Index stride, Fill fill) {
  const Index d = X.cols();
  const Blocks blocks(X.rows(), X.batch(32768), double(d * (2 * k + 16)), k * d / 8);
  const Buffer<double> total = parallel_sum(blocks, k * d, [&] {
    return [&, reader = CentredReader<double>(X), z = Buffer<double>(blocks.batch() * stride)](
               Index block, double* sums) mutable {
      blocks.for_batches(block, [&](Index begin, Index count) {
        const Dense<double> rows = reader.read(begin, count).dense();
        fill(begin, rows, z.data());
        for (Index i = 0; i < count && weights.values; ++i)
          for (Index a = 0; a < k; ++a) z[i * stride + a] *= weights[begin + i];
        multiply(row_major(z.data(), count, k, stride).transposed(), rows, sums, d, true);
      });
    };
  });
  return copy_of(total.data(), k, d);
}

void scale_row(double* row, Index width, double factor) {
  for (Index j = 0; j < width; j += P::size) (P::load(row + j) * P::all(factor)).store(row + j);
}

// Σ b bᵀ over n vectors of d values. fill(begin, count, out, stride) of each thread's make_fill()
// writes some of them, and may spill into the pack after each.
template <class MakeFill>
void sum_squares(Index n, Index d, MakeFill make_fill, double* out) {
  const LowerBands<double> bands(d);
  const Index stride = bands.row_stride() + 2 * P::size;
  const Index batch = std::clamp<Index>(4096 / d, 64, 256);
  const Blocks blocks(n, batch, double(d) * double(d / 2 + 16), bands.size());
  const Buffer<double> total = parallel_sum(blocks, bands.size(), [&] {
    return [&, fill = make_fill(), rows = Buffer<double>(blocks.batch() * stride)](
               Index block, double* sums) mutable {
      blocks.for_batches(block, [&](Index begin, Index count) {
        fill(begin, count, rows.data(), stride);
        bands.add(rows.data(), rows.data(), count, stride, sums);
      });
    };
  });
  for (Index i = 0; i < d; ++i) std::copy_n(&total[bands.at(i, 0)], i + 1, out + i * d);
  mirror_lower(out, d);
}

}  // namespace

template <class T>
void project(const Centred& X, const Dense<T>& matrix, const T* offset, T* out) {
  using Values = Pack<T>;
  const Index d = X.cols(), k = matrix.cols;
  // A large matrix is read once for each batch, and wants long ones.
  const Index batch = X.batch(d * k > 32768 ? 65536 : 4096);
  parallel_for(Blocks(X.rows(), batch, double(d + 8) * double(k + 16)), [&] {
    return [&, reader = CentredReader<T>(X)](Index begin, Index count) mutable {
      T* const rows = out + begin * k;
      multiply(reader.read(begin, count).dense(), matrix, rows, k);
      for (Index i = 0; i < count && offset; ++i) {
        for_packs<T>(k, [&, row = rows + i * k](auto, Index j, auto lanes) LATENTX_INLINE {
          (Values::load(row + j, lanes) + Values::load(offset + j, lanes)).store(row + j, lanes);
        });
      }
    };
  });
}

template void project(const Centred&, const Dense<float>&, const float*, float*);
template void project(const Centred&, const Dense<double>&, const double*, double*);

Matrix cross_product(const Dense<double>& left, const Centred& X, Weights weights) {
  const Index k = left.cols;
  return sum_products(X, weights, k, k, [&](Index begin, const Dense<double>& rows, double* z) {
    for (Index i = 0; i < rows.rows; ++i)
      for (Index a = 0; a < k; ++a) z[i * k + a] = left(begin + i, a);
  });
}

Matrix times_scatter(const Matrix& V, const Centred& X, Weights weights) {
  Matrix columns = Matrix::Zero(V.cols(), round_up(V.rows(), P::size));
  columns.leftCols(V.rows()) = V.transpose();
  return sum_products(X, weights, V.rows(), columns.cols(),
                      [&](Index, const Dense<double>& rows, double* z) {
                        multiply(rows, view(columns), z, columns.cols());
                      });
}

void scatter(const std::vector<Centred>& tables, Weights weights, double* out) {
  Index d = 0;
  for (const Centred& table : tables) d += table.cols();
  const auto make_fill = [&] {
    return [&, readers = std::vector<CentredReader<double>>(tables.begin(), tables.end())](
               Index begin, Index count, double* rows, Index stride) mutable {
      for (Index t = 0, first = 0; first < d; first += tables[t++].cols())
        readers[t].read(begin, count, rows + first, stride);
      for (Index i = 0; i < count && weights.values; ++i)
        scale_row(rows + i * stride, d, std::sqrt(weights[begin + i]));
    };
  };
  sum_squares(tables[0].rows(), d, make_fill, out);
}

void gram(const Centred& X, Weights weights, const double* scales, double* out) {
  const Index n = X.rows();
  Centred columns;
  std::visit([&](const auto& rows) { columns.values = rows.transposed(); }, X.values);
  Buffer<double> roots(round_up(n, P::size));
  for (Index i = 0; i < n; ++i) roots[i] = std::sqrt(weights[i]);
  const auto make_fill = [&] {
    return [&, reader = CentredReader<double>(columns)](Index begin, Index count, double* rows,
                                                        Index stride) mutable {
      reader.read(begin, count, rows, stride);
      for (Index j = 0; j < count; ++j) {
        const P center = P::all(X.center ? X.center[begin + j] : 0);
        const P scale = P::all(scales[begin + j]);
        double* const row = rows + j * stride;
        for (Index i = 0; i < n; i += P::size)
          ((P::load(row + i) - center) * scale * P::load(&roots[i])).store(row + i);
      }
    };
  };
  sum_squares(X.cols(), n, make_fill, out);
}

}  // namespace latentx
