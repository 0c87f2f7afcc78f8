#include "core/machine.h"

#include <sched.h>

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <thread>

namespace ef {
namespace {

/// The first two integers of a small file; 0 for each that is missing, as in "max 100000".
std::pair<long long, long long> read_integers(const char* path) {
  std::pair<long long, long long> numbers;
  if (std::FILE* file = std::fopen(path, "re")) {
    if (std::fscanf(file, "%lld %lld", &numbers.first, &numbers.second) < 1) numbers = {};
    std::fclose(file);
  }
  return numbers;
}

/// Rounded up; 0 if there is no quota.
int cgroup_core_quota() {
  auto [quota, period] = read_integers("/sys/fs/cgroup/cpu.max");
  if (quota <= 0) {
    quota = read_integers("/sys/fs/cgroup/cpu/cpu.cfs_quota_us").first;
    period = read_integers("/sys/fs/cgroup/cpu/cpu.cfs_period_us").first;
  }
  return quota > 0 && period > 0 ? static_cast<int>((quota + period - 1) / period) : 0;
}

}  // namespace

int usable_cores() {
  int cores = static_cast<int>(std::thread::hardware_concurrency());
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) cores = CPU_COUNT(&allowed);
#endif
  if (const int quota = cgroup_core_quota(); quota > 0) cores = std::min(cores, quota);
  return std::max(cores, 1);
}

int64_t core_cache_bytes() {
  static const int64_t bytes = [] {
    constexpr int64_t kKibibyte = 1024;
    const int64_t listed = read_integers("/sys/devices/system/cpu/cpu0/cache/index2/size").first;
    return (listed > 0 ? listed : 512) * kKibibyte;
  }();
  return bytes;
}

int64_t now_nanoseconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

}  // namespace ef
