#pragma once

#include <thread>
#include <vector>

#include "eagerflow/core/function_ref.h"

namespace ef {

/// Calls `work(0)` to `work(count - 1)`, each on a new thread, and waits for them.
inline void concurrently(int count, FunctionRef<void(int)> work) {
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (int number = 0; number < count; ++number) threads.emplace_back(work, number);
  for (std::thread& thread : threads) thread.join();
}

}  // namespace ef
