// The caching allocator. A freed block is kept for the next request of its size class, so a
// training loop stops calling the system, and stops faulting pages in, after its first step.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ef {

inline constexpr size_t kAlignment = 64;

/// When a new, large block gets huge pages, which make passes over it a few percent faster.
enum class HugePages : uint8_t {
  /// On most machines they are also the quickest to fault in.
  AtOnce,
  /// If it is over 32 MiB, in the background after its first use. This is for memory that every
  /// step uses again. A virtual machine that has returned free huge pages to its host may take 2 ms
  /// for each megabyte of them, which would make the first step last as long as seven.
  Gradually,
};

/// Aligned to kAlignment. Throws ResourceExhausted.
void* allocate(size_t bytes, HugePages huge_pages = HugePages::AtOnce);
/// `bytes` is what was asked for. Any thread may free any block.
void deallocate(void* memory, size_t bytes) noexcept;

/// Temporary memory, to be given back by the same thread. It comes from a stack that belongs to the
/// thread, so it is usually in that core's cache already, and never in another's.
void* allocate_scratch(size_t bytes);
void deallocate_scratch(void* memory, size_t bytes) noexcept;

/// A kernel's uninitialised temporary array.
template <class T>
class Scratch {
 public:
  explicit Scratch(int64_t count)
      : bytes_(count * sizeof(T)), data_(static_cast<T*>(allocate_scratch(bytes_))) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { deallocate_scratch(data_, bytes_); }

  T* data() const { return data_; }
  T& operator[](int64_t index) const { return data_[index]; }

 private:
  size_t bytes_;
  T* data_;
};

}  // namespace ef
