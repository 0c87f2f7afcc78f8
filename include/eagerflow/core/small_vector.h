#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <new>
#include <span>
#include <utility>

namespace ef {

/// A vector that keeps its first N elements inline, so that an op call does not touch the heap.
template <class T, size_t N>
class SmallVector {
 public:
  using value_type = T;

  SmallVector() noexcept : data_(inline_data()) {}
  explicit SmallVector(size_t count) : SmallVector() { resize(count); }
  SmallVector(std::span<const T> items) : SmallVector() {
    reserve(items.size());
    for (const T& item : items) push_back(item);
  }
  SmallVector(std::initializer_list<T> items)
      : SmallVector(std::span<const T>(items.begin(), items.size())) {}
  SmallVector(const SmallVector& other) : SmallVector(std::span<const T>(other)) {}
  SmallVector(SmallVector&& other) noexcept : SmallVector() { take(other); }
  SmallVector& operator=(SmallVector other) noexcept {
    reset();
    take(other);
    return *this;
  }
  ~SmallVector() { reset(); }

  size_t size() const { return size_; }
  size_t capacity() const { return capacity_; }
  bool empty() const { return size_ == 0; }
  T* data() { return data_; }
  const T* data() const { return data_; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  T& operator[](size_t i) { return data_[i]; }
  const T& operator[](size_t i) const { return data_[i]; }
  T& back() { return data_[size_ - 1]; }
  const T& back() const { return data_[size_ - 1]; }

  /// The arguments must not refer to an element of this vector.
  template <class... Args>
  T& emplace_back(Args&&... args) {
    if (size_ == capacity_) reserve(2 * capacity_);
    T* item = new (data_ + size_) T{std::forward<Args>(args)...};
    ++size_;
    return *item;
  }
  void push_back(T item) { emplace_back(std::move(item)); }
  /// Appends `count` elements of a trivial type, for the caller to write.
  T* extend(size_t count) {
    make_room(count);
    return data_ + std::exchange(size_, size_ + count);
  }
  void pop_back() { data_[--size_].~T(); }
  void resize(size_t count) {
    reserve(count);
    while (size_ > count) pop_back();
    for (T *item = end(), *const last = data_ + count; item != last; ++item) new (item) T{};
    size_ = count;
  }
  void clear() {
    for (T *const first = data_, *item = first + std::exchange(size_, 0); item != first;) {
      (--item)->~T();
    }
  }
  void reserve(size_t capacity) {
    if (capacity > capacity_) grow(capacity);
  }
  /// After this, appending `count` elements cannot run out of memory.
  void make_room(size_t count) {
    if (size_ + count > capacity_) grow(2 * (size_ + count));
  }

 private:
  T* inline_data() { return reinterpret_cast<T*>(storage_); }

  [[gnu::noinline]] void grow(size_t capacity) {
    T* grown = static_cast<T*>(::operator new(capacity * sizeof(T)));
    const size_t count = size_;
    for (size_t i = 0; i < count; ++i) new (grown + i) T(std::move(data_[i]));
    reset();
    data_ = grown;
    size_ = count;
    capacity_ = capacity;
  }
  void reset() {
    clear();
    if (data_ != inline_data()) ::operator delete(data_);
    data_ = inline_data();
    capacity_ = N;
  }
  void take(SmallVector& other) {
    if (other.data_ == other.inline_data()) {
      for (T& item : other) new (data_ + size_++) T(std::move(item));
      other.clear();
      return;
    }
    data_ = std::exchange(other.data_, other.inline_data());
    size_ = std::exchange(other.size_, 0);
    capacity_ = std::exchange(other.capacity_, N);
  }

  T* data_;
  size_t size_ = 0;
  size_t capacity_ = N;
  alignas(T) std::byte storage_[N * sizeof(T)];
};

}  // namespace ef
