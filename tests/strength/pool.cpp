// Drives the thread pool from several callers, for ThreadSanitizer: `make sanitize-threads`.
#include <cstdio>
#include <stdexcept>
#include <thread>

#include "core/parallel.hpp"

using namespace latentx;

namespace {

constexpr Index kRows = 5000;
std::atomic<int> n_wrong{0};

// With `faulty` a row, its batch throws.
double sum_of_rows(Index faulty) {
  const Blocks blocks(kRows, 16, 1e5);
  return parallel_sum(blocks, 1, [&] {
    return [&](Index block, double* sum) {
      blocks.for_batches(block, [&](Index first, Index count) {
        if (first <= faulty && faulty < first + count) throw std::overflow_error("faulty");
        for (Index i = first; i < first + count; ++i) *sum += double(i);
      });
    };
  })[0];
}

void call(int caller) {
  for (int round = 0; round < 200; ++round) {
    if (round % 20 == caller) set_thread_count(2 + (round + caller) % 7);
    n_wrong += sum_of_rows(-1) != kRows * (kRows - 1) / 2;
    try {
      sum_of_rows(round * 23);
      ++n_wrong;
    } catch (const std::overflow_error&) {
    }
    std::vector<int> visits(kRows);
    parallel_for(Blocks(kRows, 16, 1e5), [&] {
      return [&](Index first, Index count) {
        for (Index i = first; i < first + count; ++i) ++visits[i];
      };
    });
    n_wrong += std::count(visits.begin(), visits.end(), 1) != kRows;
  }
}

// The poll throws while the helpers are still at work.
void interrupt() {
  const InterruptPoll poll([] { throw std::runtime_error("interrupted"); });
  try {
    run_team(4, [] {
      for (;;) checkpoint();
    });
  } catch (const std::runtime_error&) {
  }
}

}  // namespace

int main() {
  set_thread_count(4);
  std::vector<std::thread> callers;
  for (int caller = 0; caller < 4; ++caller) callers.emplace_back(call, caller);
  interrupt();
  for (auto& caller : callers) caller.join();
  std::printf("%d wrong results\n", n_wrong.load());
  return n_wrong != 0;
}
