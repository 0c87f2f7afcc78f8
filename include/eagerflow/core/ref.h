// Intrusive reference counting: one allocation per object and a handle of one pointer.
#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

namespace ef {

class RefCounted {
 public:
  RefCounted() = default;
  RefCounted(const RefCounted&) = delete;
  RefCounted& operator=(const RefCounted&) = delete;

  void retain() const noexcept { count_.fetch_add(1, std::memory_order_relaxed); }
  /// retain() without the atomic update, for an object that no other thread can reach yet.
  void retain_unpublished() const noexcept {
    count_.store(count_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }
  [[gnu::noinline]] void release() const noexcept {
    // The last owner has nobody to race with, and a load is cheaper than an atomic update.
    if (use_count() == 1 || count_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;
  }
  int32_t use_count() const noexcept { return count_.load(std::memory_order_acquire); }

 protected:
  virtual ~RefCounted() = default;

 private:
  mutable std::atomic<int32_t> count_{1};
};

/// An owning pointer to a RefCounted object. T may be incomplete where it is not dereferenced.
template <class T>
class Ref {
 public:
  Ref() = default;
  /// Takes over the reference that a new object starts with.
  static Ref adopt(T* object) noexcept {
    Ref ref;
    ref.object_ = object;
    return ref;
  }
  /// Adds a reference to an object that something else owns.
  static Ref share(T* object) noexcept {
    if (object) object->retain();
    return adopt(object);
  }
  Ref(const Ref& other) noexcept : object_(other.object_) {
    if (object_) object_->retain();
  }
  Ref(Ref&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  template <class Derived>
  Ref(Ref<Derived> other) noexcept : Ref(share(other.get())) {}
  /// A copy, for an object that no other thread can reach yet.
  Ref share_unpublished() const noexcept {
    object_->retain_unpublished();
    return adopt(get());
  }
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  [[gnu::always_inline]] ~Ref() {
    if (object_) object_->release();
  }

  T* get() const noexcept { return static_cast<T*>(const_cast<RefCounted*>(object_)); }
  T* operator->() const noexcept { return get(); }
  T& operator*() const noexcept { return *get(); }
  explicit operator bool() const noexcept { return object_ != nullptr; }
  bool operator==(const Ref&) const = default;

 private:
  friend class BorrowedTensor;
  const RefCounted* object_ = nullptr;
};

template <class T, class... Args>
Ref<T> make_ref(Args&&... args) {
  return Ref<T>::adopt(new T(std::forward<Args>(args)...));
}

}  // namespace ef
