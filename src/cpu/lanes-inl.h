// Loads and stores of a vector that may be cut short, for loops where it is usually whole.

#if defined(EF_CPU_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EF_CPU_LANES_INL_H
#undef EF_CPU_LANES_INL_H
#else
#define EF_CPU_LANES_INL_H
#endif

#include "cpu/vector_math-inl.h"

#undef EF_UNROLL
/// Unrolls a loop of constant length, so that the arrays it indexes can live in registers.
#define EF_UNROLL _Pragma("GCC unroll 16")

HWY_BEFORE_NAMESPACE();
namespace ef::cpu::HWY_NAMESPACE {

/// Hides a pointer's history, or the compiler would keep and advance one copy for each offset.
template <class T>
HWY_INLINE void keep_single(T*& pointer) {
  asm("" : "+r"(pointer));
}

template <class T>
class FirstLanes {
 public:
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  static constexpr int64_t kLanes = hn::MaxLanes(D());

  /// All lanes, if `count` is more than there are. It is at least 1.
#if HWY_TARGET == HWY_AVX3
  // A mask costs nothing here, so it is not worth a branch.
  HWY_INLINE explicit FirstLanes(int64_t count) : mask_(hn::FirstN(D(), HWY_MIN(count, kLanes))) {}

  HWY_INLINE V load(const T* from) const { return hn::MaskedLoad(mask_, D(), from); }
  HWY_INLINE void store(V v, T* to) const { hn::BlendedStore(v, mask_, D(), to); }

 private:
  hn::Mask<D> mask_;
#else
  HWY_INLINE explicit FirstLanes(int64_t count) : count_(HWY_MIN(count, kLanes)) {}

  HWY_INLINE V load(const T* from) const {
    return is_whole() ? hn::LoadU(D(), from) : load_partial(D(), from, count_);
  }
  HWY_INLINE void store(V v, T* to) const {
    if (is_whole()) {
      hn::StoreU(v, D(), to);
    } else {
      store_partial(v, D(), to, count_);
    }
  }

 private:
  HWY_INLINE bool is_whole() const { return kLanes == 1 || count_ == kLanes; }

  int64_t count_;
#endif
};

}  // namespace ef::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
