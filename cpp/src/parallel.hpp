// The one way that drivers use threads.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <exception>
#include <functional>
#include <mutex>
#include <utility>

#include "pollenfast/execution.hpp"
#include "team.hpp"

namespace pollenfast {

inline unsigned thread_count(const Execution& execution) {
  return execution.threads ? execution.threads : available_threads();
}

/// Lets the caller cancel. Call it only on the thread that entered the library.
inline void poll(const Execution& execution) {
  if (execution.poll) execution.poll();
}

/// Cuts [0, count) into chunks of `grain`, handed out in order. Each thread calls make_worker()
/// once, for a callable that owns its scratch memory, then worker(begin, end) for each chunk that
/// it takes. If chunks throw, the earliest one's exception is rethrown, whatever the threads.
template <class MakeWorker>
void parallel_workers(Team& team, std::size_t count, std::size_t grain, const Execution& execution,
                      MakeWorker make_worker) {
  if (count == 0) return;
  const std::size_t chunks = (count + grain - 1) / grain;
  std::atomic<std::size_t> next{0};
  std::mutex failure_lock;
  std::exception_ptr failure;
  std::size_t failed_chunk = 0;

  const auto work = [&](bool is_caller) {
    std::size_t chunk = 0;
    try {
      auto worker = make_worker();
      while ((chunk = next++) < chunks) {
        worker(chunk * grain, std::min(count, (chunk + 1) * grain));
        if (is_caller) poll(execution);
      }
    } catch (...) {
      next = chunks;
      const std::lock_guard lock(failure_lock);
      if (!failure || chunk < failed_chunk) {
        failure = std::current_exception();
        failed_chunk = chunk;
      }
    }
  };
  if (chunks == 1) {
    work(true);
  } else {
    team.run(std::min<std::size_t>(chunks, thread_count(execution)), std::ref(work));
  }
  if (failure) std::rethrow_exception(failure);
}

/// The same for a step that is long enough to pay for starting its own threads.
template <class MakeWorker>
void parallel_workers(std::size_t count, std::size_t grain, const Execution& execution,
                      MakeWorker make_worker) {
  Team team;
  parallel_workers(team, count, grain, execution, std::move(make_worker));
}

/// The same for a body(begin, end) that needs no scratch memory.
template <class Body>
void parallel_for(std::size_t count, std::size_t grain, const Execution& execution, Body body) {
  parallel_workers(count, grain, execution, [&] { return std::ref(body); });
}

}  // namespace pollenfast
