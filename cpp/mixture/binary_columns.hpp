// Binary columns with no holes as a matrix of bits. Both steps of EM are products with it, and
// AVX-512 takes such a product four bits at a time: one permutation picks, for each lane, one of
// the 16 sums of four numbers. That needs no table in memory, and no lane is left idle.
#pragma once

#include "core/parallel.hpp"
#include "core/tile.hpp"
#include "mixture/answers.hpp"

namespace latentx {

#if defined(EIGEN_VECTORIZE_AVX512)

// out[k][i] += Σ_b factors[k][b] × (bit b of words[i]), over b < n_bits and i < count. It reads
// the factors in fours, and reads and writes the rest in whole packs.
inline void add_bit_product(const double* factors, Index factor_stride, Index n_factors,
                            const std::uint64_t* words, Index n_bits, Index count, double* out,
                            Index out_stride) {
  const Index n_nibbles = ceil_div(n_bits, 4);
  for_groups<4>(0, n_factors, 1, [&]<int K>(Int<K>, Index first) LATENTX_INLINE {
    __m512d low[16][K], high[16][K];
    for (Index g = 0; g < n_nibbles; ++g) {
      for (int k = 0; k < K; ++k) {
        const double* const four = factors + (first + k) * factor_stride + 4 * g;
        __m512d sums = _mm512_maskz_mov_pd(0b10101010, _mm512_set1_pd(four[0]));
        sums = _mm512_mask_add_pd(sums, 0b11001100, sums, _mm512_set1_pd(four[1]));
        low[g][k] = _mm512_mask_add_pd(sums, 0b11110000, sums, _mm512_set1_pd(four[2]));
        high[g][k] = _mm512_add_pd(low[g][k], _mm512_set1_pd(four[3]));
      }
    }
    for_groups<4>(0, count, 8, [&]<int N>(Int<N>, Index i) LATENTX_INLINE {
      double* const corner = out + first * out_stride + i;
      __m512i bits[N];
      __m512d sums[K][N];
      LATENTX_UNROLL for (int a = 0; a < N; ++a) {
        bits[a] = _mm512_loadu_si512(words + i + 8 * a);
        LATENTX_UNROLL for (int k = 0; k < K; ++k)
          sums[k][a] = _mm512_loadu_pd(corner + k * out_stride + 8 * a);
      }
      for (Index g = 0; g < n_nibbles; ++g) {
        LATENTX_UNROLL for (int k = 0; k < K; ++k) {
          LATENTX_UNROLL for (int a = 0; a < N; ++a)
            sums[k][a] =
                _mm512_add_pd(sums[k][a], _mm512_permutex2var_pd(low[g][k], bits[a], high[g][k]));
        }
        LATENTX_UNROLL for (int a = 0; a < N; ++a)
          bits[a] = _mm512_srli_epi64(bits[a], 4);
      }
      LATENTX_UNROLL for (int k = 0; k < K; ++k) {
        LATENTX_UNROLL for (int a = 0; a < N; ++a)
          _mm512_storeu_pd(corner + k * out_stride + 8 * a, sums[k][a]);
      }
    });
  });
}

// One thread's view of a batch of rows.
class BinaryColumns {
 public:
  static constexpr bool kAvailable = true;

  BinaryColumns(const Answers& answers, Index batch)
      : groups_(answers.grouping),
        codes_(std::get<PackedCells<std::uint8_t>>(answers.cells).codes),
        n_rows_(answers.n_rows),
        width_(round_up(groups_.n_columns, 8)),
        by_row_(round_up(batch, 64)),
        by_column_(ceil_div(batch, 64) * width_) {}

  void seek(Index begin, Index count) { begin_ = begin, count_ = count, has_columns_ = false; }

  // panel[k][i] += Σ_j slopes[k][j] x_ij
  void add_products(const Panel<double>& slopes, Panel<double>& panel) {
    for (Index first = 0, end = 0; first < groups_.n_groups; first = end) {
      const Index column = groups_.starts[first];
      while (end < groups_.n_groups && groups_.starts[end + 1] - column <= 64) ++end;
      checkpoint();
      for (Index i = 0; i < count_; i += 64) {
        __m512i words[8] = {};
        for (Index g = first; g < end; ++g) {
          alignas(64) std::uint8_t codes[64];
          _mm512_store_si512(codes, codes_at(g, i));
          const __m512i shift = _mm512_set1_epi64(groups_.starts[g] - column);
          LATENTX_UNROLL for (int a = 0; a < 8; ++a) {
            const __m512i wide = _mm512_cvtepu8_epi64(_mm_loadu_si64(codes + 8 * a));
            words[a] = _mm512_or_si512(words[a], _mm512_sllv_epi64(wide, shift));
          }
        }
        LATENTX_UNROLL for (int a = 0; a < 8; ++a)
          _mm512_storeu_si512(&by_row_[i + 8 * a], words[a]);
      }
      add_bit_product(slopes[0] + column, slopes.stride(), panel.n_components(), by_row_.data(),
                      groups_.starts[end] - column, count_, panel[0], panel.stride());
    }
  }

  // ones[k][j] += Σ_i r[k][i] x_ij, for the n components from `first` on.
  void add_ones(const Panel<double>& r, Index first, Index n, Panel<double>& ones) {
    if (!std::exchange(has_columns_, true)) find_columns();
    for (Index i = 0; i < count_; i += 64)
      add_bit_product(r[first] + i, r.stride(), n, &by_column_[i / 64 * width_],
                      std::min<Index>(64, count_ - i), groups_.n_columns, ones[first],
                      ones.stride());
  }

 private:
  // Group g's codes for 64 rows of the batch, or for as many as are left.
  __m512i codes_at(Index g, Index i) const {
    const __mmask64 rows = ~std::uint64_t(0) >> (64 - std::min<Index>(64, count_ - i));
    return _mm512_maskz_loadu_epi8(rows, codes_ + g * n_rows_ + begin_ + i);
  }

  void find_columns() {
    for (Index g = 0; g < groups_.n_groups; ++g) {
      const Index first = groups_.starts[g], n_bits = groups_.starts[g + 1] - first;
      for (Index i = 0; i < count_; i += 64) {
        const __m512i codes = codes_at(g, i);
        std::uint64_t* const words = &by_column_[i / 64 * width_ + first];
        for (Index bit = 0; bit < n_bits; ++bit)
          words[bit] = _mm512_test_epi8_mask(codes, _mm512_set1_epi8(char(1 << bit)));
      }
    }
  }

  Grouping groups_;
  const std::uint8_t* codes_;
  Index n_rows_, width_, begin_ = 0, count_ = 0;
  bool has_columns_ = false;
  Buffer<std::uint64_t> by_row_, by_column_;
};

#else

// Other instruction sets have no such permutation, and look the groups up in tables.
struct BinaryColumns {
  static constexpr bool kAvailable = false;
  BinaryColumns(const Answers&, Index) {}
  void seek(Index, Index) {}
  void add_products(const Panel<double>&, Panel<double>&) {}
  void add_ones(const Panel<double>&, Index, Index, Panel<double>&) {}
};

#endif

}  // namespace latentx
