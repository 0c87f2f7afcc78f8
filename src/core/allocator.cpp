// Small blocks are cached per thread, with no lock. Large ones share one cache, which is bounded
// by the most that the program has had in use at once.
#include "core/allocator.h"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <mutex>
#include <vector>

#include "core/fail.h"
#include "core/poison.h"

namespace ef {
namespace {

constexpr size_t kLargestSmallBlock = size_t{16} << 10;
constexpr size_t kThreadCacheBytes = size_t{4} << 20;
constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kLargestCachedBlock = size_t{512} << 20;
constexpr size_t kLargestBlock = size_t{1} << 46;

struct SizeClass {
  int index;
  size_t bytes;
};

/// Multiples of 64 bytes up to 1024, then eight classes for each doubling.
constexpr SizeClass size_class_of(size_t bytes) {
  const size_t last = std::max<size_t>(bytes, 1) - 1;
  const int shift = last < 1024 ? 6 : static_cast<int>(std::bit_width(last)) - 4;
  const size_t steps = last >> shift;
  return {(shift - 6) * 8 + static_cast<int>(steps), (steps + 1) << shift};
}

/// A small block gains little by waiting, and one that is not kept would never get them.
bool can_wait_for_huge_pages(size_t bytes) {
  return bytes > (size_t{32} << 20) && bytes <= kLargestCachedBlock;
}

void ask_for_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] size_t bytes) {
#ifdef MADV_HUGEPAGE
  madvise(memory, bytes, MADV_HUGEPAGE);
#endif
}

/// Null on failure. Blocks of a huge page or more are aligned to one, which saves TLB misses.
void* system_allocate(size_t bytes, HugePages huge_pages = HugePages::AtOnce) {
  if (bytes < kHugePage) return std::aligned_alloc(kAlignment, bytes);
  void* mapped =
      mmap(nullptr, bytes + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  const size_t skipped = -reinterpret_cast<uintptr_t>(mapped) % kHugePage;
  char* start = static_cast<char*>(mapped) + skipped;
  if (skipped > 0) munmap(mapped, skipped);
  munmap(start + bytes, kHugePage - skipped);
  if (huge_pages == HugePages::AtOnce || !can_wait_for_huge_pages(bytes)) {
    ask_for_huge_pages(start, bytes);
  }
  return start;
}

void system_free(void* memory, size_t bytes) {
  if (bytes < kHugePage) {
    std::free(memory);
  } else {
    munmap(memory, bytes);
  }
}

[[noreturn]] void fail_to_allocate(size_t bytes) {
  fail(ErrorKind::ResourceExhausted, "out of memory: {} bytes could not be allocated.", bytes);
}

/// Rounding sizes up and reusing blocks would hide faults from AddressSanitizer.
void* allocate_exactly(size_t bytes) {
  void* memory = nullptr;
  if (posix_memalign(&memory, kAlignment, bytes) != 0) fail_to_allocate(bytes);
  return memory;
}

class LargeBlockCache {
 public:
  static LargeBlockCache& instance() {
    static LargeBlockCache* const cache = new LargeBlockCache();  // outlives static tensors
    return *cache;
  }

  void* take(size_t bytes, HugePages huge_pages) {
    const std::lock_guard lock(mutex_);
    void* memory = take_cached(bytes);
    if (!memory) {
      // Size classes do not share blocks, so a steady loop needs more than its peak.
      const size_t allowed = 2 * std::max(peak_in_use_, in_use_ + bytes);
      shrink_to(allowed - in_use_ - bytes);
      memory = system_allocate(bytes, huge_pages);
    }
    if (!memory) {
      shrink_to(0);
      memory = system_allocate(bytes, huge_pages);
    }
    if (!memory) fail_to_allocate(bytes);
    in_use_ += bytes;
    peak_in_use_ = std::max(peak_in_use_, in_use_);
    return memory;
  }

  void give(void* memory, size_t bytes) noexcept {
    const std::lock_guard lock(mutex_);
    in_use_ -= bytes;
    if (bytes > kLargestCachedBlock) return system_free(memory, bytes);
    if (can_wait_for_huge_pages(bytes)) ask_for_huge_pages(memory, bytes);
    if (blocks_.size() == kMostBlocks) free_oldest();
    blocks_.push_back({memory, bytes});
    cached_ += bytes;
  }

 private:
  struct Block {
    void* memory;
    size_t bytes;
  };
  static constexpr size_t kMostBlocks = 1024;

  LargeBlockCache() {
    blocks_.reserve(kMostBlocks);
    const auto unlock = [] { instance().mutex_.unlock(); };
    pthread_atfork([] { instance().mutex_.lock(); }, unlock, unlock);
  }

  /// The block that was freed last is the likeliest to be in a CPU cache.
  void* take_cached(size_t bytes) {
    for (auto block = blocks_.rbegin(); block != blocks_.rend(); ++block) {
      if (block->bytes != bytes) continue;
      void* memory = block->memory;
      blocks_.erase(std::next(block).base());
      cached_ -= bytes;
      return memory;
    }
    return nullptr;
  }
  void free_oldest() {
    system_free(blocks_.front().memory, blocks_.front().bytes);
    cached_ -= blocks_.front().bytes;
    blocks_.erase(blocks_.begin());
  }
  void shrink_to(size_t bytes) {
    while (cached_ > bytes) free_oldest();
  }

  std::mutex mutex_;
  std::vector<Block> blocks_;  // oldest first
  size_t cached_ = 0;
  size_t in_use_ = 0;
  size_t peak_in_use_ = 0;
};

/// Made at load time, so that fork() takes its lock after those whose holders allocate.
[[maybe_unused]] const LargeBlockCache& early_block_cache = LargeBlockCache::instance();

struct FreeBlock {
  FreeBlock* next;
};

/// Trivial, so that using it costs no initialisation check.
struct SmallBlockCache {
  FreeBlock* lists[size_class_of(kLargestSmallBlock).index + 1];
  size_t room;  // zero until the thread's exit has been arranged for, and again after it
  bool opened;
};
constinit thread_local SmallBlockCache small_blocks{};

struct SmallBlockCacheCloser {
  ~SmallBlockCacheCloser() {
    for (FreeBlock*& list : small_blocks.lists) {
      while (list) std::free(std::exchange(list, list->next));
    }
    small_blocks.room = 0;
  }
};

[[gnu::noinline]] void free_small_block(void* memory) {
  if (!std::exchange(small_blocks.opened, true)) {
    static thread_local const SmallBlockCacheCloser closer;
    small_blocks.room = kThreadCacheBytes;
  }
  std::free(memory);
}

struct ScratchStack {
  static constexpr size_t kBytes = size_t{8} << 20;  // only the pages that are touched cost memory
  static size_t padded(size_t bytes) { return (bytes / kAlignment + 1) * kAlignment; }

  ~ScratchStack() {
    if (base) system_free(std::exchange(base, nullptr), kBytes);
    top = kBytes;  // a later destructor's ops use the allocator
  }

  char* base = nullptr;
  size_t top = 0;
  int blocks = 0;
};
thread_local ScratchStack scratch_stack;

}  // namespace

void* allocate_scratch(size_t bytes) {
  ScratchStack& stack = scratch_stack;
  if (kAddressSanitizer || bytes >= ScratchStack::kBytes - stack.top) return allocate(bytes);
  if (!stack.base) stack.base = static_cast<char*>(system_allocate(ScratchStack::kBytes));
  if (!stack.base) fail_to_allocate(ScratchStack::kBytes);
  ++stack.blocks;
  return stack.base + std::exchange(stack.top, stack.top + ScratchStack::padded(bytes));
}

void deallocate_scratch(void* memory, size_t bytes) noexcept {
  ScratchStack& stack = scratch_stack;
  const size_t offset =
      reinterpret_cast<uintptr_t>(memory) - reinterpret_cast<uintptr_t>(stack.base);
  if (!stack.base || offset >= ScratchStack::kBytes) return deallocate(memory, bytes);
  if (offset + ScratchStack::padded(bytes) == stack.top) stack.top = offset;
  if (--stack.blocks == 0) stack.top = 0;
}

void* allocate(size_t bytes, HugePages huge_pages) {
  if (bytes > kLargestBlock) fail_to_allocate(bytes);
  if (kAddressSanitizer) return allocate_exactly(bytes);
  const SizeClass size = size_class_of(bytes);
  if (bytes > kLargestSmallBlock) return LargeBlockCache::instance().take(size.bytes, huge_pages);
  SmallBlockCache& cache = small_blocks;
  if (FreeBlock* block = cache.lists[size.index]) {
    cache.lists[size.index] = block->next;
    cache.room += size.bytes;
    return block;
  }
  void* memory = system_allocate(size.bytes);
  if (!memory) fail_to_allocate(bytes);
  return memory;
}

void deallocate(void* memory, size_t bytes) noexcept {
  if (kAddressSanitizer) return std::free(memory);
  const SizeClass size = size_class_of(bytes);
  if (bytes > kLargestSmallBlock) return LargeBlockCache::instance().give(memory, size.bytes);
  SmallBlockCache& cache = small_blocks;
  if (cache.room < size.bytes) return free_small_block(memory);
  cache.room -= size.bytes;
  cache.lists[size.index] = new (memory) FreeBlock{cache.lists[size.index]};
}

}  // namespace ef
