#pragma once

#include "core/allocator.h"
#include "cpu/elementwise.h"
#include "cpu/tiles.h"
#include "eagerflow/core/threads.h"

namespace ef::cpu {

/// Runs `body(part, sum)` for each part, on the pool. Each fills a `sum` of `size` elements, and
/// `total` gets them added up in order. Part 0's `sum` is `total` itself.
template <class T>
void sum_parts(int parts, int64_t size, T* total, FunctionRef<void(int part, T* sum)> body) {
  if (parts == 1) return body(0, total);
  const int64_t step = round_up(size, kRowMultiple);
  const Scratch<T> others((parts - 1) * step);
  run_tasks(parts, [&](int part) { body(part, part == 0 ? total : &others[(part - 1) * step]); });
  parallel_for(size, 0.1 * (parts - 1), [&](int64_t begin, int64_t end) {
    for (int other = 0; other + 1 < parts; ++other) {
      accumulate(dtype_of<T>(), total + begin, &others[other * step + begin], end - begin);
    }
  });
}

}  // namespace ef::cpu
