// AddressSanitizer knows only the bounds of what malloc gave. Code that divides a block tells it
// the rest through these, which do nothing in other builds.
#pragma once

#include <cstddef>

#if defined(__has_feature) && !defined(__SANITIZE_ADDRESS__)
#if __has_feature(address_sanitizer)
#define __SANITIZE_ADDRESS__ 1
#endif
#endif

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace ef {

#ifdef __SANITIZE_ADDRESS__
inline constexpr bool kAddressSanitizer = true;

/// Touching poisoned memory is reported as a fault.
inline void set_poisoned(const void* memory, size_t bytes, bool poisoned) {
  (poisoned ? __asan_poison_memory_region : __asan_unpoison_memory_region)(memory, bytes);
}
#else
inline constexpr bool kAddressSanitizer = false;

inline void set_poisoned(const void*, size_t, bool) {}
#endif

}  // namespace ef
