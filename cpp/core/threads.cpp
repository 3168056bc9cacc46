#include "core/threads.hpp"

#include <Eigen/ThreadPool>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#if defined(_WIN32)
#include <process.h>
#else
#include <unistd.h>
#endif

namespace latentx {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

struct Pool {
  explicit Pool(int size) : threads(size) {}
  const int process = getpid();
  Eigen::ThreadPool threads;
};

// A pool that is too small, or whose threads stayed behind in the parent of a fork, is replaced.
// Published pools are never destroyed: joining could hang in a child or at exit. No lock is held
// here, since a fork would copy it locked.
Eigen::ThreadPool& pool_of(int size) {
  static constinit std::atomic<Pool*> shared{nullptr};
  Pool* pool = shared.load();
  while (!pool || pool->process != getpid() || pool->threads.NumThreads() < size) {
    auto fresh = std::make_unique<Pool>(std::max(size, thread_count() - 1));
    if (shared.compare_exchange_strong(pool, fresh.get())) return fresh.release()->threads;
  }
  return pool->threads;
}

struct Team {
  std::mutex mutex;
  std::condition_variable helper_left;
  bool open = true;
  std::atomic<int> helpers{0};
  std::atomic<bool> failed{false};
  std::exception_ptr error;
};

struct Abandoned {};

std::atomic<int> n_threads{0};
thread_local bool is_alone = false;
thread_local Team* current_team = nullptr;
thread_local void (*current_poll)() = nullptr;
thread_local Clock::time_point next_poll;
constexpr auto kPollPeriod = 100ms;

template <class Work>
void work_for(Team& team, const Work& work) {
  Team* const outer = std::exchange(current_team, &team);
  try {
    work();
  } catch (...) {
    const std::lock_guard lock(team.mutex);
    if (!team.error) team.error = std::current_exception();
    team.failed = true;
  }
  current_team = outer;
}

void help(Team& team, const std::function<void()>* work) {
  {
    const std::lock_guard lock(team.mutex);
    if (!team.open) return;  // The caller has left, and `work` with it.
    ++team.helpers;
  }
  work_for(team, *work);
  const std::lock_guard lock(team.mutex);
  --team.helpers;
  team.helper_left.notify_one();
}

void wait_for_helpers(Team& team) {
  // The last block usually ends sooner than a sleeping thread wakes.
  for (const auto limit = Clock::now() + 200us; team.helpers > 0 && Clock::now() < limit;)
    std::this_thread::yield();
  std::unique_lock lock(team.mutex);
  team.open = false;
  while (!team.helper_left.wait_for(lock, kPollPeriod, [&] { return team.helpers == 0; })) {
    lock.unlock();
    work_for(team, checkpoint);
    lock.lock();
  }
}

}  // namespace

int thread_count() { return is_alone ? 1 : n_threads.load(); }
void work_alone(bool alone) { is_alone = alone; }
void set_thread_count(int count) { n_threads = std::clamp(count, 1, 1024); }

InterruptPoll::InterruptPoll(void (*poll)()) : outer_(std::exchange(current_poll, poll)) {
  next_poll = Clock::now() + kPollPeriod;
}

InterruptPoll::~InterruptPoll() { current_poll = outer_; }

void checkpoint() {
  if (current_team && current_team->failed.load(std::memory_order_relaxed)) throw Abandoned{};
  // Reading the clock costs as much as a small batch's setup, so most calls skip it.
  thread_local unsigned calls = 0;
  if (current_poll && ++calls % 4 == 0 && Clock::now() > next_poll) {
    current_poll();
    next_poll = Clock::now() + kPollPeriod;
  }
}

void run_team(int size, const std::function<void()>& work) {
  if (size <= 1) return work();
  Eigen::ThreadPool& pool = pool_of(size - 1);
  const auto team = std::make_shared<Team>();
  work_for(*team, [&] {
    for (int i = 1; i < size; ++i) pool.Schedule([team, job = &work] { help(*team, job); });
    work();
  });
  wait_for_helpers(*team);
  if (team->error) std::rethrow_exception(std::exchange(team->error, nullptr));
}

}  // namespace latentx
