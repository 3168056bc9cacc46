// Numbers ids of a fixed size in the order in which they first appear, by hashing their bytes.
#pragma once

#include <cstring>
#include <utility>

#include "core/simd.hpp"
#include "core/threads.hpp"

namespace latentx {

struct Keys {
  const char* bytes;
  Index count, size, stride;
};

// Writes each key's number, and returns where each number first appears. kSize is 0 or keys.size.
template <Index kSize>
std::vector<std::int64_t> number_ids(const Keys keys, std::int32_t* codes) {
  const Index size = kSize ? kSize : keys.size;
  const auto hash_of = [&](const char* key) {
    std::uint64_t hash = 0;
    for (Index at = 0; at < size; at += 8) {
      std::uint64_t word = 0;
      std::memcpy(&word, key + at, std::min<Index>(8, size - at));
      // Each step is one to one, so keys of up to 8 bytes are equal if their hashes are.
      hash = (hash ^ word) * 0x9E3779B97F4A7C15;
      hash = (hash ^ hash >> 32) * 0xBF58476D1CE4E5B9;
    }
    return hash;
  };
  struct Slot {
    std::uint64_t hash = 0;
    std::int32_t code = -1;
  };
  int shift = 64 - 8;
  std::vector<Slot> slots(256);
  std::vector<std::int64_t> firsts;
  const auto find = [&](std::uint64_t hash, auto&& is_it) -> Slot& {
    for (std::size_t at = hash >> shift;; at = (at + 1) & (slots.size() - 1))
      if (slots[at].code < 0 || (slots[at].hash == hash && is_it(slots[at].code))) return slots[at];
  };
  for (Index i = 0; i < keys.count; ++i) {
    if (i % 65536 == 0) checkpoint();
    const char* const key = keys.bytes + i * keys.stride;
    const std::uint64_t hash = hash_of(key);
    Slot& slot = find(hash, [&](std::int32_t code) {
      return size <= 8 || std::memcmp(key, keys.bytes + firsts[code] * keys.stride, size) == 0;
    });
    if (slot.code >= 0) {
      codes[i] = slot.code;
      continue;
    }
    slot = {hash, codes[i] = std::int32_t(firsts.size())};
    firsts.push_back(i);
    // Small tables are kept emptier, since a second probe costs more than their memory.
    if (firsts.size() * (slots.size() < 65536 ? 8 : 2) > slots.size()) {
      --shift;
      for (const Slot& old : std::exchange(slots, std::vector<Slot>(2 * slots.size())))
        if (old.code >= 0) find(old.hash, [](std::int32_t) { return false; }) = old;
    }
  }
  return firsts;
}

}  // namespace latentx
