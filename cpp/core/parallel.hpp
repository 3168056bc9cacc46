// parallel_for and parallel_reduce. The cut into blocks and the order of their sums depend on the
// problem alone, so results are the same to the last bit on any number of threads.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "core/simd.hpp"
#include "core/threads.hpp"

namespace latentx {

// A batch is the run of rows that a kernel holds in cache; a block is the run of batches that a
// thread takes. Costs are rough counts of vectorised multiply-adds, value by value.
class Blocks {
 public:
  Blocks(Index n_rows, Index batch, double row_cost, Index n_sums = 0)
      : n_rows_(n_rows), batch_(std::min(batch, std::max<Index>(n_rows, 1))) {
    // A block must outweigh both handing it out and adding its sums to the total.
    const double worthwhile = std::max(kLeastBlockCost, 256.0 * double(n_sums)) / row_cost;
    const double wanted = std::max(worthwhile, std::min(double(n_rows) / 256, 16384.0));
    rows_per_block_ = round_up(Index(std::min(wanted, double(n_rows))) + 1, batch_);
    // Waking a thread takes about as long as two of the smallest blocks.
    const bool shared = double(n_rows) * row_cost > 3 * kLeastBlockCost;
    team_size_ = shared ? int(std::min<Index>(count(), std::max(thread_count(), 1))) : 1;
  }

  Index count() const { return ceil_div(n_rows_, rows_per_block_); }
  Index batch() const { return batch_; }
  int team_size() const { return team_size_; }

  // Calls f(first_row, n_rows) on each batch of a block.
  template <class F>
  void for_batches(Index block, F&& f) const {
    const Index end = std::min(n_rows_, (block + 1) * rows_per_block_);
    for (Index begin = block * rows_per_block_; begin < end; begin += batch_) {
      checkpoint();
      f(begin, std::min(batch_, end - begin));
    }
  }

 private:
  static constexpr double kLeastBlockCost = 2e6;
  Index n_rows_, batch_, rows_per_block_;
  int team_size_;
};

// Each thread calls make_worker() once, for its own scratch, then worker(first_row, n_rows).
template <class MakeWorker>
void parallel_for(const Blocks& blocks, MakeWorker&& make_worker) {
  std::atomic<Index> next{0};
  run_team(blocks.team_size(), [&] {
    auto worker = make_worker();
    for (Index block; (block = next++) < blocks.count();) blocks.for_batches(block, worker);
  });
}

// Hands out blocks, and passes their partial results to `merge` in block order. A thread that is
// ahead parks its result and goes on, up to a limit that bounds the memory.
template <class Partial, class Merge>
class OrderedMerge {
 public:
  OrderedMerge(const Blocks& blocks, Merge& merge) : blocks_(blocks), merge_(merge) {}

  // The next block, or -1. `partial` gets a used result to recycle, if there is one.
  Index claim(std::optional<Partial>& partial) {
    std::unique_lock lock(mutex_);
    const auto has_room = [&] { return claimed_ - merged_ < 2 * blocks_.team_size(); };
    while (claimed_ < blocks_.count() && !has_room()) {
      progress_.wait_for(lock, std::chrono::milliseconds(10));
      lock.unlock();
      checkpoint();
      lock.lock();
    }
    partial.reset();
    if (claimed_ == blocks_.count()) return -1;
    if (!spare_.empty()) {
      partial = std::move(spare_.back());
      spare_.pop_back();
    }
    return claimed_++;
  }

  void submit(Index block, Partial partial) {
    std::unique_lock lock(mutex_);
    parked_.emplace(block, std::move(partial));
    // Taking the next result out of the map keeps other threads from merging until it is done.
    while (auto next = parked_.extract(merged_)) {
      lock.unlock();
      merge_(next.mapped());
      lock.lock();
      spare_.push_back(std::move(next.mapped()));
      ++merged_;
      progress_.notify_all();
    }
  }

 private:
  const Blocks& blocks_;
  Merge& merge_;
  std::mutex mutex_;
  std::condition_variable progress_;
  std::map<Index, Partial> parked_;
  std::vector<Partial> spare_;
  Index claimed_ = 0, merged_ = 0;
};

// Each thread calls make_worker() once, then worker(block, partial) on a partial result that is
// new or has been through merge(partial), which must leave it ready for use again.
template <class Partial, class MakeWorker, class Merge>
void parallel_reduce(const Blocks& blocks, MakeWorker&& make_worker, Merge merge) {
  OrderedMerge<Partial, Merge> queue(blocks, merge);
  run_team(blocks.team_size(), [&] {
    auto worker = make_worker();
    std::optional<Partial> partial;
    for (Index block; (block = queue.claim(partial)) >= 0;) {
      if (!partial) partial.emplace();
      worker(block, *partial);
      queue.submit(block, std::move(*partial));
    }
  });
}

// Adds `partial` to `total` and zeroes it. An empty total takes the partial's place.
inline void drain(Buffer<double>& partial, Buffer<double>& total) {
  if (total.empty()) return total.swap(partial);
  for (std::size_t i = 0; i < total.size(); ++i) total[i] += std::exchange(partial[i], 0.0);
}

// The usual reduction: worker(block, sums) adds to `size` float64 sums.
template <class MakeWorker>
Buffer<double> parallel_sum(const Blocks& blocks, Index size, MakeWorker&& make_worker) {
  Buffer<double> total;
  parallel_reduce<Buffer<double>>(
      blocks,
      [&] {
        return [size, worker = make_worker()](Index block, Buffer<double>& sums) mutable {
          sums.resize(size);
          worker(block, sums.data());
        };
      },
      [&](Buffer<double>& sums) { drain(sums, total); });
  total.resize(size);
  return total;
}

}  // namespace latentx
