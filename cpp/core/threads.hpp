// The thread pool: how many threads work, and how their work is stopped.
#pragma once

#include <functional>

namespace latentx {

// 0 until someone sets it, which counts as one thread.
int thread_count();
void set_thread_count(int count);
// While set, the calling thread takes no helpers.
void work_alone(bool alone);

// While it lives, checkpoint() on this thread calls `poll` now and then, which may throw.
class InterruptPoll {
 public:
  explicit InterruptPoll(void (*poll)());
  ~InterruptPoll();
  InterruptPoll(const InterruptPoll&) = delete;

 private:
  void (*outer_)();
};

// Throws if the work should stop: on Ctrl-C, or because another thread of the team has failed.
// Long loops call it at least every few milliseconds.
void checkpoint();

// Runs `work` on the calling thread, and on up to size − 1 pool threads that come free before the
// caller is done. Returns when all of them have left it, and rethrows the first exception.
void run_team(int size, const std::function<void()>& work);

}  // namespace latentx
