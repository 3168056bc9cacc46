#include "core/product.hpp"

#include "core/parallel.hpp"

namespace latentx {
namespace {

// A panel of B is kDepth rows of up to kPanelPacks packs, and stays in the nearest caches.
constexpr Index kDepth = 256;
constexpr int kPanelPacks = kManyRegisters ? 4 : 2;

// M rows of C, from a panel of V packs whose last holds `lanes` columns.
template <int M, int V, class T>
EIGEN_ALWAYS_INLINE void block_product(const Dense<T>& A, Index row, const T* panel,
                                       Index panel_stride, T* C, Index stride, Index lanes,
                                       bool add) {
  using P = Pack<T>;
  P sums[M][V] = {};
  const T* left = A.data + row * A.row_stride;
  const Index down = A.row_stride, across = A.col_stride;
  for (Index l = A.cols; l > 0; --l, left += across, panel += panel_stride) {
    P right[V];
    LATENTX_UNROLL for (int v = 0; v < V; ++v)
      right[v] = P::load(panel + v * P::size);
    LATENTX_UNROLL for (int m = 0; m < M; ++m) {
      const P factor = P::all(left[m * down]);
      LATENTX_UNROLL for (int v = 0; v < V; ++v)
        sums[m][v] = fma(factor, right[v], sums[m][v]);
    }
  }
  LATENTX_UNROLL for (int m = 0; m < M; ++m) {
    LATENTX_UNROLL for (int v = 0; v < V; ++v) {
      T* const out = C + (row + m) * stride + v * P::size;
      const Index n = v == V - 1 ? lanes : P::size;
      (add ? sums[m][v] + P::load(out, n) : sums[m][v]).store(out, n);
    }
  }
}

template <int V, class T>
void panel_product(const Dense<T> A, const T* panel, Index panel_stride, T* C, Index stride,
                   Index lanes, bool add) {
  constexpr int kRows = V == kPanelPacks ? 6 : 8;
  for_groups<kRows>(0, A.rows, 1, [&]<int M>(Int<M>, Index row) LATENTX_INLINE {
    block_product<M, V>(A, row, panel, panel_stride, C, stride, lanes, add);
  });
}

template <class T>
void pack_panel(const Dense<T> B, Index padded, T* panel) {
  using P = Pack<T>;
  if (B.col_stride == 1) {
    for (Index l = 0; l < B.rows; ++l)
      for_packs<T>(B.cols, [&](auto, Index j, auto lanes) LATENTX_INLINE {
        P::load(B.data + l * B.row_stride + j, lanes).store(panel + l * padded + j);
      });
  } else if (B.row_stride == 1) {
    transpose_matrix<T>(
        B.cols, B.rows,
        [&](Index j, Index l, Index lanes)
            LATENTX_INLINE { return P::load(B.data + j * B.col_stride + l, lanes); },
        [&](Index l, Index j, P pack) LATENTX_INLINE { pack.store(panel + l * padded + j); });
  } else {
    for (Index l = 0; l < B.rows; ++l)
      for (Index j = 0; j < padded; ++j) panel[l * padded + j] = j < B.cols ? B(l, j) : 0;
  }
}

}  // namespace

template <class T>
void multiply(const Dense<T>& A, const Dense<T>& B, T* C, Index stride, bool add) {
  constexpr Index kWidest = kPanelPacks * kLanes<T>;
  alignas(kCacheLine) T packed[kDepth * kWidest];
  const Index n_parts = std::max<Index>(ceil_div(A.cols, kDepth), 1);
  const Index depth = ceil_div(A.cols, n_parts);
  for (Index j = 0; j < B.cols; j += kWidest) {
    const Index width = std::min(kWidest, B.cols - j), padded = round_up(width, kLanes<T>);
    // A copy pays only if the panel is scattered and many rows will read it.
    const bool in_place =
        B.col_stride == 1 && width == padded && (A.rows <= 24 || B.row_stride <= 2 * kWidest);
    for (Index part = 0; part < n_parts; ++part) {
      const Index first = part * depth, count = std::min(depth, A.cols - first);
      const Dense<T> panel = B.block(first, j, count, width);
      if (!in_place) pack_panel(panel, padded, packed);
      with_size<kPanelPacks>(padded / kLanes<T>, [&]<int V>(Int<V>) {
        panel_product<V>(A.block(0, first, A.rows, count), in_place ? panel.data : packed,
                         in_place ? B.row_stride : padded, C + j, stride,
                         width - padded + kLanes<T>, add || part > 0);
      });
    }
  }
}

template void multiply(const Dense<float>&, const Dense<float>&, float*, Index, bool);
template void multiply(const Dense<double>&, const Dense<double>&, double*, Index, bool);

Matrix product(const Dense<double>& A, const Dense<double>& B) {
  Matrix C(A.rows, B.cols);
  if (C.size() == 0) return C;
  const bool by_rows = A.rows > B.cols;
  const double cost = double(A.cols + 1) * double(std::min(A.rows, B.cols) + 4);
  parallel_for(Blocks(std::max(A.rows, B.cols), 96, cost), [&] {
    return [&](Index begin, Index count) {
      if (by_rows) return multiply(A.block(begin, 0, count, A.cols), B, &C(begin, 0), B.cols);
      multiply(A, B.block(0, begin, B.rows, count), &C(0, begin), B.cols);
    };
  });
  return C;
}

}  // namespace latentx
