// Asks for the next rows while the arithmetic on these runs, which the hardware does not do.
#pragma once

#include "core/simd.hpp"

namespace latentx {

inline constexpr Index kCacheLine = 64;

// Into the second-level cache, to leave the first to the rows in hand.
EIGEN_ALWAYS_INLINE void prefetch_line([[maybe_unused]] const char* address) {
#if defined(__GNUC__)
  __builtin_prefetch(address, 0, 2);
  // Without this, GCC deletes a loop that only prefetches.
  __asm__ volatile("");
#elif EIGEN_ARCH_x86_64
  _mm_prefetch(address, _MM_HINT_T1);
#endif
}

// A stretch of memory, which an inner loop fetches a little at a time.
class Lookahead {
 public:
  Lookahead() = default;
  template <class T>
  Lookahead(const T* first, Index count)
      : next_(reinterpret_cast<const char*>(first)), end_(next_ + count * Index(sizeof(T))) {}

  // Splits off a share of what is left, for a loop of `n_steps`. Requests that come in a burst
  // stall the loop, so they are spread evenly, and at most two lines a step.
  Lookahead take(double share, Index n_steps) {
    Lookahead part = *this;
    const Index wanted = Index(share * double(end_ - next_));
    part.stride_ = std::min(wanted / std::max<Index>(n_steps, 1), 2 * kCacheLine);
    part.end_ = next_ += part.stride_ * n_steps;
    return part;
  }

  EIGEN_ALWAYS_INLINE void step() {
    if (next_ == end_) return;
    prefetch_line(next_);
    if (stride_ > kCacheLine) prefetch_line(next_ + kCacheLine);
    next_ += stride_;
  }

 private:
  const char *next_ = nullptr, *end_ = nullptr;
  Index stride_ = 0;
};

inline constexpr Index kRowStart = 512;

// Up to kRowStart bytes of a row.
template <class T>
EIGEN_ALWAYS_INLINE void prefetch_row(const T* row, Index width) {
  const char* const first = reinterpret_cast<const char*>(row);
  const Index last = std::min<Index>(width * Index(sizeof(T)), kRowStart) - 1;
  for (Index offset = 0; offset < last; offset += kCacheLine) prefetch_line(first + offset);
  prefetch_line(first + last);
}

}  // namespace latentx
