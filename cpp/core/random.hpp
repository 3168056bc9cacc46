// Counter-based random numbers: draw i of a seed needs no earlier draw, so any thread can make it.
#pragma once

#include <bit>
#include <numeric>

#include "core/exp_log.hpp"

namespace latentx {

// Output `counter` of SplitMix64. It can seed a stream of its own.
inline std::uint64_t bits_at(std::uint64_t seed, std::uint64_t counter) {
  std::uint64_t z = seed + (counter + 1) * 0x9E3779B97F4A7C15;
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
  return z ^ (z >> 31);
}

// The high bits, as a number strictly between 0 and 1.
inline double as_uniform(std::uint64_t bits) {
  return std::bit_cast<double>(bits >> 12 | std::bit_cast<std::uint64_t>(1.0)) - (1 - 0x1p-53);
}

inline double uniform_at(std::uint64_t seed, std::uint64_t counter) {
  return as_uniform(bits_at(seed, counter));
}

// Those numbers in turn, for a search that is sequential by nature.
class Draws {
 public:
  explicit Draws(std::uint64_t seed) : seed_(seed) {}

  double uniform() { return uniform_at(seed_, counter_++); }
  Index below(Index n) { return Index(uniform() * double(n)); }

 private:
  std::uint64_t seed_, counter_ = 0;
};

// The index that a uniform number picks from cumulative weights, by a search with no branches.
inline Index draw_index(const double* cumulative, Index count, double uniform) {
  const double level = uniform * cumulative[count - 1];
  Index first = 0;
  for (Index n = count; n > 1; n -= n / 2)
    first += Index(cumulative[first + n / 2 - 1] <= level) * (n / 2);
  return first;
}

// The component of each row of a sample. These draws count down from the far end of the stream.
class ComponentDraws {
 public:
  ComponentDraws(const double* weights, Index count, std::uint64_t seed)
      : seed_(seed), cumulative_(count) {
    std::partial_sum(weights, weights + count, cumulative_.begin());
  }

  Index at(std::uint64_t row) const {
    return draw_index(cumulative_.data(), Index(cumulative_.size()), uniform_at(seed_, ~row));
  }

 private:
  std::uint64_t seed_;
  std::vector<double> cumulative_;
};

// Normal numbers come in groups: uniforms i and i + 32 of each 64 give, by Box and Muller's
// transform, normals i and i + 32.
inline constexpr Index kNormalGroup = 64;

// Normal numbers first, first + 1, ... of a seed, where `first` starts a group.
inline void fill_normal(std::uint64_t seed, Index first, Index count, double* out) {
  using P = Pack<double>;
  constexpr Index kHalf = kNormalGroup / 2;
  for (Index done = 0; done < count; done += kNormalGroup) {
    double group[kNormalGroup];
    for (Index i = 0; i < kNormalGroup; ++i) group[i] = uniform_at(seed, first + done + i);
    for (Index i = 0; i < kHalf; i += P::size) {
      const P radius = sqrt(P::all(-2) * log(P::load(group + i)));
      const P angle = P::all(2 * std::numbers::pi) * P::load(group + kHalf + i);
      (radius * P{packets::pcos(angle.v)}).store(group + i);
      (radius * P{packets::psin(angle.v)}).store(group + kHalf + i);
    }
    std::copy_n(group, std::min(kNormalGroup, count - done), out + done);
  }
}

}  // namespace latentx
