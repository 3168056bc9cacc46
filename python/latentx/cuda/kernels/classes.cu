// The pass of a latent-class model, as exact products of whole numbers. One side is indicators,
// with a slot for each digit of each column but its 0. The other is a class's log odds, or its
// shares, in fixed point: the 8 columns of a product are the 8 signed bytes of one number.
#include "panel.cuh"
#include "tensor.cuh"

using Word = unsigned long long;

// The indicators of a chunk: a byte has 8 slots of one row. The last plane's first slot is all
// ones.
struct Planes {
  unsigned char* bytes;
  Index count, step;
};

struct Slots {
  // For each plane: its group of columns, and its byte for each of that group's codes.
  const Index* groups;
  const unsigned char* bytes;
  Index n_codes;
  // For each slot: its level and its column's first level, where −1 is none.
  const int (*levels)[2];
  // For each column: where its levels start, its first slot and its radix.
  const Index *offsets, *firsts, *radices;
  Index n_columns;
};

struct alignas(8) Pair {
  unsigned words[2];
};

INLINE Word signed_bytes(double whole) {
  constexpr Word kHalves = 0x8080808080808080;
  return (Word(llrint(whole)) + kHalves) ^ kHalves;
}

// This lane's part of a sum, from its two bytes.
INLINE double part_of(int low, int high) {
  return (low + 256.0 * high) * double(1ull << 16 * place());
}

// Makes 8 numbers into 8 words, each with one byte of them all.
INLINE void transpose(const Word (&numbers)[8], Word* words, int step) {
  UNROLL for (int byte = 0; byte < 8; ++byte) {
    Word word = 0;
    UNROLL for (int s = 0; s < 8; ++s)
      word |= (numbers[s] >> 8 * byte & 255) << 8 * s;
    words[byte * step] = word;
  }
}

// A thread makes four bytes. The planes and the rows are padded with zeros.
KERNEL expand_codes(const CODE* codes, Index code_step, Index n, Slots slots, Planes planes) {
  const Index n_words = (n + 63) / 64 * 16;
  const Index plane = thread_index() / n_words, first = thread_index() % n_words * 4;
  if (plane >= planes.count) return;
  const CODE* const own = codes + slots.groups[plane] * code_step;
  unsigned word = 0;
  UNROLL for (int r = 0; r < 4; ++r) {
    if (first + r >= n) break;
    const Index code = min(Index(own[first + r]), slots.n_codes - 1);
    word |= unsigned(slots.bytes[plane * slots.n_codes + code]) << 8 * r;
  }
  *reinterpret_cast<unsigned*>(planes.bytes + plane * planes.step + first) = word;
}

INLINE double log_probability(const double* probabilities, Index level) {
  return level < 0 ? 0 : log(fmax(probabilities[level], 2.2250738585072014e-308));
}

// A thread makes one plane's log odds under one class, and the sum of its columns' log p(digit 0).
KERNEL arrange_odds(const double* table, Index K, Index n_levels, Slots slots, Index n_planes,
                  Word* odds, double* zeros) {
  const Index k = thread_index() / n_planes, plane = thread_index() % n_planes;
  if (k >= K) return;
  const double* const probabilities = table + k * n_levels;
  Word numbers[8];
  UNROLL for (int s = 0; s < 8; ++s) {
    const int* const levels = slots.levels[8 * plane + s];
    numbers[s] = signed_bytes(0x1p53 * (log_probability(probabilities, levels[0]) -
                                        log_probability(probabilities, levels[1])));
  }
  transpose(numbers, odds + (k * n_planes + plane / 4 * 4) * 8 + plane % 4, 4);
  double sum = 0;
  for (Index j = plane; j < slots.n_columns; j += n_planes)
    sum += log_probability(probabilities, slots.offsets[j]);
  zeros[plane * K + k] = sum;
}

// A warp takes 64 rows, and GROUP classes at a time. A place has a plane, and a quad 8 rows.
KERNEL log_joints(Planes planes, const Pair* odds, const double* log_weights, const double* zeros,
                Panel panel, Index per_warp, Outputs out) {
  const Portion portion(panel, 64, per_warp);
  const Index own = portion.first_row + 8 * quad() + place();
  const unsigned char* const bytes = planes.bytes + place() * planes.step + own - place();
  for (int first = portion.begin; first < portion.end; first += GROUP) {
    int sums[GROUP][4][4] = {};
#pragma unroll 2
    for (int plane = 0; plane < planes.count; plane += 4) {
      const Pair rows = *reinterpret_cast<const Pair*>(bytes + plane * planes.step);
      unsigned indicators[4][4];
      UNROLL for (int e = 0; e < 16; ++e) {
        const int row = e / 4 * 2 + e % 2, half = e / 2 % 2;
        const unsigned nibbles = rows.words[row / 4] >> 4 * half & 0x0f0f0f0f;
        indicators[e / 4][e % 4] =
            __byte_perm(nibbles, 0, 0x4440 + row % 4) * 0x204081 & 0x01010101;
      }
      UNROLL for (int c = 0; c < GROUP; ++c) {
        const Index k = min(first + c, portion.end - 1);
        const Pair numbers = odds[(k * planes.count + plane) * 8 + lane()];
        UNROLL for (int m = 0; m < 4; ++m)
          tensor_add(sums[c][m], indicators[m], numbers.words);
      }
    }
    UNROLL for (int e = 0; e < 2 * GROUP; ++e) {
      const int c = e / 2, half = e % 2, k = first + c;
      double parts[4];
      UNROLL for (int r = 0; r < 4; ++r) {
        const int (&pair)[4] = sums[c][2 * half + r / 2];
        parts[r] = part_of(pair[r % 2 * 2], pair[r % 2 * 2 + 1]);
      }
      const double sum = quad_sums(parts);
      if (k < portion.end && own + 4 * half < panel.n_rows)
        panel.at(k, own + 4 * half) = sum * 0x1p-53 + zeros[k] + log_weights[k];
    }
  }
  if (!portion.is_whole) return;
  __syncwarp();
  double total = 0;
#pragma unroll 1
  for (int half = 0; half < 2; ++half)
    total += conclude_row<1>(panel, out, portion.first_row + 32 * half + lane());
  out.add_total(total);
}

// A thread turns the shares of 8 rows into bytes, in their place.
KERNEL slice_shares(Panel panel, double scale) {
  const Index n_runs = (panel.n_rows + 31) / 32 * 4;
  const Index k = thread_index() / n_runs, first = thread_index() % n_runs * 8;
  if (k >= panel.n_components) return;
  struct alignas(16) Run {
    Word words[8];
  };
  Run& run = *reinterpret_cast<Run*>(&panel.at(k, first));
  Run numbers = {};
  if (first + 8 <= panel.n_rows) {
    numbers = run;
  } else {
    UNROLL for (int s = 0; s < 8; ++s)
      if (first + s < panel.n_rows) numbers.words[s] = run.words[s];
  }
  UNROLL for (int s = 0; s < 8; ++s)
    numbers.words[s] = signed_bytes(__longlong_as_double(numbers.words[s]) * scale);
  Run bytes;
  transpose(numbers.words, bytes.words, 1);
  run = bytes;
}

// A warp takes 8 planes, GROUP classes and a slice of the rows. A quad has a slot, and a place 8
// rows.
KERNEL count_slots(Planes planes, Panel panel, Index per_slice, double* parts) {
  const Index K = panel.n_components, n_groups = (K + GROUP - 1) / GROUP;
  const Index n_blocks = (planes.count + 7) / 8, slice = warp_index() / n_blocks / n_groups;
  const Index plane = warp_index() % n_blocks * 8;
  const Index first = warp_index() / n_blocks % n_groups * GROUP;
  const Index end = min((slice + 1) * per_slice, panel.n_rows);
  if (slice * per_slice >= end) return;
  int sums[GROUP][4][4] = {};
#pragma unroll 2
  for (Index i = slice * per_slice + 8 * place(); i - 8 * place() < end; i += 32) {
    unsigned indicators[4][4];
    UNROLL for (int p = 0; p < 8; ++p) {
      const Index at = min(plane + p, planes.count - 1) * planes.step + i;
      const Pair rows = *reinterpret_cast<const Pair*>(planes.bytes + at);
      UNROLL for (int half = 0; half < 2; ++half)
        indicators[p / 2][p % 2 + 2 * half] = rows.words[half] >> quad() & 0x01010101;
    }
    UNROLL for (int c = 0; c < GROUP; ++c) {
      const Pair shares =
          reinterpret_cast<const Pair*>(&panel.at(min(first + c, K - 1), i))[quad()];
      UNROLL for (int m = 0; m < 4; ++m)
        tensor_add(sums[c][m], indicators[m], shares.words);
    }
  }
  UNROLL for (int e = 0; e < 2 * GROUP; ++e) {
    const int c = e / 2, half = e % 2;
    double own[4];
    UNROLL for (int r = 0; r < 4; ++r) {
      const int (&pair)[4] = sums[c][2 * half + r / 2];
      own[r] = part_of(pair[r % 2 * 2], pair[r % 2 * 2 + 1]);
    }
    const double sum = quad_sums(own);
    const Index p = plane + 4 * half + place();
    if (first + c < K && p < planes.count)
      atomicAdd(&parts[((slice * K + first + c) * planes.count + p) * 8 + quad()], sum);
  }
}

// A thread takes a class and a column. Digit 0 has what the others leave.
KERNEL count_levels(const double* sums, Index K, Slots slots, Index n_planes, double scale,
                  double* totals, double* counts) {
  const Index k = thread_index() / slots.n_columns, j = thread_index() % slots.n_columns;
  if (k >= K) return;
  const double* const own = sums + k * n_planes * 8;
  double* const levels = counts + k * slots.offsets[slots.n_columns];
  double rest = own[8 * (n_planes - 1)];
  if (j == 0) totals[k] = rest / scale;
  for (Index digit = 1; digit < slots.radices[j]; ++digit) {
    const double sum = own[slots.firsts[j] + digit - 1];
    if (slots.offsets[j] + digit < slots.offsets[j + 1])
      levels[slots.offsets[j] + digit] = sum / scale;
    rest -= sum;
  }
  levels[slots.offsets[j]] = fmax(rest, 0.0) / scale;
}
