// A warp's list, in shared memory, of the rows that have work in them. It keeps their order.
#include "warp.cuh"

template <class Entry>
class Queue {
 public:
  static constexpr int kAtOnce = 4, kCapacity = 2 * 32 * kAtOnce;
  using Storage = Entry[WARPS][kCapacity];

  INLINE Queue(Storage& storage, Index begin, Index end)
      : entries_(storage[threadIdx.x / 32]), next_(begin), end_(end) {}

  INLINE bool has_more() const { return next_ < end_; }
  INLINE int size() const { return size_; }
  INLINE Entry operator[](int i) const { return entries_[i]; }

  // Drops the first `used` entries, which must leave under 32, and lists at least half a queue
  // while there are rows. wanted(i, entry) sets the entry of row i, and says whether to list it.
  template <class Wanted>
  INLINE void refill(int used, Wanted wanted) {
    size_ = max(size_ - used, 0);
    Entry kept = {};
    if (lane() < size_) kept = entries_[used + lane()];
    __syncwarp();
    if (lane() < size_) entries_[lane()] = kept;
    for (; has_more() && size_ <= kCapacity / 2; next_ += 32 * kAtOnce) {
      Entry found[kAtOnce];
      bool listed[kAtOnce];
      UNROLL for (int s = 0; s < kAtOnce; ++s) {
        const int i = next_ + 32 * s + lane();
        listed[s] = i < end_ && wanted(i, found[s]);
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
