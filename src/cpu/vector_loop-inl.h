// Loops over arrays of any length, with one body for whole vectors and for the last, partial one:
//
//   for_each_vector(d, count, [&](int64_t i, auto part) EF_LOOP_BODY {
//     part.store(hn::Neg(part.load(x + i)), y + i);
//   });

#if defined(EF_CPU_VECTOR_LOOP_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EF_CPU_VECTOR_LOOP_INL_H
#undef EF_CPU_VECTOR_LOOP_INL_H
#else
#define EF_CPU_VECTOR_LOOP_INL_H
#endif

#include "cpu/vector_math-inl.h"

#ifndef EF_LOOP_BODY
#define EF_LOOP_BODY HWY_ATTR __attribute__((always_inline))
#endif

HWY_BEFORE_NAMESPACE();
namespace ef::cpu::HWY_NAMESPACE {

template <class T>
inline constexpr int64_t kLanesOf = hn::MaxLanes(hn::ScalableTag<T>());

template <class D>
struct AllLanes {
  using T = hn::TFromD<D>;
  using V = hn::Vec<D>;

  HWY_INLINE V load(const T* from) const { return hn::LoadU(D(), from); }
  HWY_INLINE void store(V v, T* to) const { hn::StoreU(v, D(), to); }
  HWY_INLINE V or_else(V v, V /*fill*/) const { return v; }
  HWY_INLINE V or_zero(V v) const { return v; }
};

template <class D>
struct FirstLanes {
  using T = hn::TFromD<D>;
  using V = hn::Vec<D>;

  /// The other lanes are zero.
  HWY_INLINE V load(const T* from) const { return load_partial(D(), from, count); }
  HWY_INLINE void store(V v, T* to) const { store_partial(v, D(), to, count); }
  /// Replaces the other lanes.
  HWY_INLINE V or_else(V v, V fill) const {
    return hn::IfThenElse(hn::FirstN(D(), count), v, fill);
  }
  HWY_INLINE V or_zero(V v) const { return hn::IfThenElseZero(hn::FirstN(D(), count), v); }

  size_t count;
};

template <class D, class Body>
HWY_INLINE void for_each_vector(D /*d*/, int64_t count, const Body& body) {
  constexpr int64_t kLanes = hn::MaxLanes(D());
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) body(i, AllLanes<D>());
  if constexpr (kLanes > 1) {
    if (i < count) body(i, FirstLanes<D>{static_cast<size_t>(count - i)});
  }
}

/// for_each_vector() for a body that adds to `sums`. In a long loop they are set aside now and
/// then, so that no term is added to a total that dwarfs it.
template <class D, class Body, class... V>
HWY_INLINE void sum_over_vectors(D d, int64_t count, const Body& body, V&... sums) {
  constexpr int64_t kBlock = 512 * hn::MaxLanes(D()), kGroup = 512 * kBlock;
  hn::Vec<D> of_blocks[] = {(static_cast<void>(sums), hn::Zero(d))...};
  hn::Vec<D> of_groups[] = {(static_cast<void>(sums), hn::Zero(d))...};
  const auto move = [&](auto& from, auto& to) EF_LOOP_BODY {
    to = hn::Add(to, from);
    from = hn::Zero(d);
  };
  for (int64_t first = 0;; first += kBlock) {
    for_each_vector(d, HWY_MIN(kBlock, count - first),
                    [&](int64_t i, auto part) EF_LOOP_BODY { body(first + i, part); });
    if (first + kBlock >= count) break;
    size_t index = 0;
    (move(sums, of_blocks[index++]), ...);
    if (first % kGroup != 0) continue;
    for (size_t i = 0; i < sizeof...(V); ++i) move(of_blocks[i], of_groups[i]);
  }
  if (count <= kBlock) return;
  size_t index = 0;
  ((sums = hn::Add(hn::Add(sums, of_blocks[index]), of_groups[index]), ++index), ...);
}

}  // namespace ef::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
