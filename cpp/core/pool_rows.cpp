#include "core/pool_rows.hpp"

#include "core/parallel.hpp"

namespace latentx {

template <class T>
void pool_rows(const Dense<T>& X, const std::int32_t* groups, Index n_groups, double* sums,
               double* counts) {
  using P = Pack<double>;
  const bool is_row_major = X.col_stride == 1;
  const Index width = is_row_major ? 512 : 16, height = is_row_major ? 1024 : 128;
  parallel_for(Blocks(X.cols, width, 16.0 * double(X.rows + n_groups)), [&] {
    return [&](Index first, Index n) {
      for (double* table : {sums, counts})
        for (Index g = 0; g < n_groups; ++g) std::fill_n(table + g * X.cols + first, n, 0.0);
      RowReader<T> reader(X.block(0, first, X.rows, n));
      for (Index begin = 0; begin < X.rows; begin += height) {
        checkpoint();
        const Rows<T> rows = reader.read(begin, std::min(height, X.rows - begin));
        for (Index i = 0; i < rows.count; ++i) {
          const Index at = groups[begin + i] * X.cols + first;
          double *const sum = sums + at, *const count = counts + at;
          for_packs<double>(n, [&, row = rows[i]](auto, Index j, auto lanes) LATENTX_INLINE {
            const P x = P::convert(row + j, lanes);
            (P::load(sum + j, lanes) + if_nan(x, P{}, x)).store(sum + j, lanes);
            (P::load(count + j, lanes) + if_nan(x, P{}, P::all(1))).store(count + j, lanes);
          });
        }
      }
    };
  });
}

template void pool_rows(const Dense<float>&, const std::int32_t*, Index, double*, double*);
template void pool_rows(const Dense<double>&, const std::int32_t*, Index, double*, double*);

}  // namespace latentx
