// A warp's list, in shared memory, of the rows that have work in them. It keeps their order.
#include "warp.cuh"

template <class Entry>
class Queue {
 public:
  static constexpr int kAtOnce = 4, kCapacity = 2 * 32 * kAtOnce;
  using Storage = Entry[WARPS][kCapacity + 32];

  INLINE Queue(Storage& storage, Index begin, Index end)
      : entries_(storage[threadIdx.x / 32]), next_(begin), end_(end) {}

  INLINE bool has_more() const { return next_ < end_; }
  INLINE int size() const { return size_; }
  INLINE Entry operator[](int i) const { return entries_[i]; }

  // Follows the list with 32 of these.
  INLINE void pad(Entry entry) {
    entries_[size_ + lane()] = entry;
    __syncwarp();
  }

  // Drops the first `used` entries, which must leave under 32, and lists at least half a queue
  // while there are rows. wanted(i, is_real, entry) sets the entry of row i, and says whether to
  // list it. Past the end it gets the last row, which is then not real.
  template <class Wanted>
  INLINE void refill(int used, Wanted wanted) {
    size_ = max(size_ - used, 0);
    Entry kept = {};
    if (lane() < size_) kept = entries_[used + lane()];
    __syncwarp();
    if (lane() < size_) entries_[lane()] = kept;
#pragma unroll 1
    for (; has_more() && size_ <= kCapacity / 2; next_ += 32 * kAtOnce) {
      Entry found[kAtOnce];
      bool listed[kAtOnce];
      UNROLL for (int s = 0; s < kAtOnce; ++s) {
        const int i = next_ + 32 * s + lane();
        listed[s] = wanted(min(i, end_ - 1), i < end_, found[s]) && i < end_;
      }
      UNROLL for (int s = 0; s < kAtOnce; ++s) {
        const unsigned votes = __ballot_sync(kWarp, listed[s]);
        if (listed[s]) entries_[size_ + __popc(votes & ((1u << lane()) - 1))] = found[s];
        size_ += __popc(votes);
      }
    }
    __syncwarp();
  }

 private:
  Entry* entries_;
  int next_, end_, size_ = 0;
};
