// Which features each row lacks.
#pragma once

#include "core/parallel.hpp"
#include "core/rows.hpp"

namespace latentx {

// 0 for a complete row, and otherwise 1 + Σ 2^j over its holes j, modulo the prime 65371, of which
// 2 is a primitive root. Rows with the same holes have the same key, and a radix sort groups them.
template <class T>
void hole_patterns(const Dense<T>& X, std::uint16_t* keys) {
  constexpr std::uint64_t kPrime = 65371;
  parallel_for(Blocks(X.rows, 256, 16.0 * double(X.cols + 8)), [&] {
    return [&, reader = RowReader<T>(X)](Index begin, Index count) mutable {
      const Rows<T> rows = reader.read(begin, count);
      for (Index i = 0; i < count; ++i) {
        std::uint64_t key = 0, any = 0;
        for (Index first = (X.cols - 1) / 32 * 32; first >= 0; first -= 32) {
          std::uint64_t bits = 0;
          for_packs<T>(std::min<Index>(32, X.cols - first), [&](auto, Index j, auto lanes) {
            bits |= std::uint64_t(nan_bits(Pack<T>::load(rows[i] + first + j, lanes))) << j;
          });
          key = (key << 32 | bits) % kPrime;
          any |= bits;
        }
        keys[begin + i] = std::uint16_t(key + (any != 0));
      }
    };
  });
}

}  // namespace latentx
