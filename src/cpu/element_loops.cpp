// The vectorised element-wise loops, and the table of loops for each instruction set.
#include "cpu/target.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/element_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <bit>

#include "cpu/element_functions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ef::cpu::HWY_NAMESPACE {
namespace {

using enum ElementOp;

template <bool Whole, class D>
HWY_INLINE hn::Vec<D> load_operand(D d, const LoopOperand& operand, size_t index, size_t count) {
  const auto* from = operand.at<hn::TFromD<D>>(index);
  if constexpr (Whole) {
    return hn::LoadU(d, from);
  } else {
    return load_partial(d, from, count);
  }
}

template <bool Whole, class D>
HWY_INLINE void store_result(hn::Vec<D> v, D d, void* out, size_t index, size_t count) {
  auto* to = static_cast<hn::TFromD<D>*>(out) + index;
  if constexpr (Whole) {
    hn::StoreU(v, d, to);
  } else {
    store_partial(v, d, to, count);
  }
}

/// A mask is stored as bools.
template <bool Whole, class D>
HWY_INLINE void store_result(hn::Mask<D> mask, D /*d*/, void* out, size_t index, size_t count) {
  const hn::RebindToUnsigned<D> du;
  const hn::Rebind<uint8_t, D> d8;
  const auto ones = hn::IfThenElseZero(hn::RebindMask(du, mask), hn::Set(du, 1));
  store_result<Whole>(hn::TruncateTo(d8, ones), d8, out, index, count);
}

/// A Body has a lane type, a number of operands, and a function that computes one vector of
/// results, or with `Whole` false its first `count` lanes.
template <class Body>
void vector_loop(LoopOperands operands, void* out, size_t count) {
  // A local copy stays in registers, since no store can alias it.
  constexpr int kLast = Body::kOperands - 1;
  const LoopOperand in[] = {operands[0], operands[kLast > 0 ? 1 : 0], operands[kLast]};
  const hn::ScalableTag<typename Body::Lane> d;
  const size_t lanes = hn::Lanes(d);
  size_t i = 0;
  if constexpr (requires { requires Body::kInterleaves; }) {
    if (count >= 4 * lanes) i = Body::run_in_fours(d, in, out, count);
  }
  for (; i + lanes <= count; i += lanes) Body::template run<true>(d, in, out, i, lanes);
  if constexpr (hn::MaxLanes(decltype(d)()) > 1) {
    if (i < count) Body::template run<false>(d, in, out, i, count - i);
  }
}

template <ElementOp Op, class T, int OperandCount>
struct FunctionBody {
  using Lane = T;
  static constexpr int kOperands = OperandCount;
  static constexpr bool kInterleaves = HWY_NATIVE_FMA && evaluates_polynomial(Op);

  template <bool Whole, class D>
  static HWY_INLINE auto result(D d, const LoopOperand* in, size_t i, size_t count) {
    const auto a = load_operand<Whole>(d, in[0], i, count);
    if constexpr (kOperands == 1) {
      return element_function<Op>(d, a);
    } else if constexpr (kOperands == 2) {
      return element_function<Op>(d, a, load_operand<Whole>(d, in[1], i, count));
    } else {
      const auto b = load_operand<Whole>(d, in[1], i, count);
      return element_function<Op>(d, a, b, load_operand<Whole>(d, in[2], i, count));
    }
  }

  template <bool Whole, class D>
  static HWY_INLINE void run(D d, const LoopOperand* in, void* out, size_t i, size_t count) {
    store_result<Whole>(result<Whole>(d, in, i, count), d, out, i, count);
  }

  /// A polynomial's terms wait for one another, so four vectors at a time keep a core busier.
  /// Returns how many elements it did.
  template <class D>
  static EF_INTERLEAVED size_t run_in_fours(D d, const LoopOperand* operands, void* out,
                                            size_t count) {
    const LoopOperand in[] = {operands[0], operands[1], operands[2]};
    const size_t lanes = hn::Lanes(d);
    size_t i = 0;
    for (; i + 4 * lanes <= count; i += 4 * lanes) {
      const auto first = result<true>(d, in, i, lanes);
      const auto second = result<true>(d, in, i + lanes, lanes);
      const auto third = result<true>(d, in, i + 2 * lanes, lanes);
      const auto fourth = result<true>(d, in, i + 3 * lanes, lanes);
      store_result<true>(first, d, out, i, lanes);
      store_result<true>(second, d, out, i + lanes, lanes);
      store_result<true>(third, d, out, i + 2 * lanes, lanes);
      store_result<true>(fourth, d, out, i + 3 * lanes, lanes);
    }
    return i;
  }
};

template <class T>
struct SelectBody {
  using Lane = T;
  static constexpr int kOperands = 3;

  template <bool Whole, class D>
  static HWY_INLINE void run(D d, const LoopOperand* in, void* out, size_t i, size_t count) {
    const auto bytes = load_operand<Whole>(hn::Rebind<uint8_t, D>(), in[0], i, count);
    hn::Vec<D> flags;
    if constexpr (sizeof(T) == 1) {
      flags = bytes;
    } else if constexpr (sizeof(T) == 8) {
      flags = hn::PromoteTo(d, hn::PromoteTo(hn::Rebind<uint32_t, D>(), bytes));
    } else {
      flags = hn::PromoteTo(d, bytes);
    }
    const auto chosen =
        hn::IfThenElse(hn::Eq(flags, hn::Zero(d)), load_operand<Whole>(d, in[2], i, count),
                       load_operand<Whole>(d, in[1], i, count));
    store_result<Whole>(chosen, d, out, i, count);
  }
};

/// As in the scalar loop, whatever is out of range becomes the lowest integer.
template <class D>
HWY_INLINE auto to_int32(D d, hn::Vec<D> x) {
  const auto fits = hn::Lt(hn::Abs(x), hn::Set(d, 0x1p31F));
  return converted(hn::Rebind<int32_t, D>(), hn::IfThenElse(fits, x, hn::Set(d, -0x1p31F)));
}

template <class From, class To>
struct CastBody {
  using Wider = std::conditional_t<(sizeof(From) >= sizeof(To)), From, To>;
  using Lane = std::conditional_t<(sizeof(Wider) >= sizeof(float)), Wider, float>;
  static constexpr int kOperands = 1;

  template <bool Whole, class D>
  static HWY_INLINE void run(D /*d*/, const LoopOperand* in, void* out, size_t i, size_t count) {
    const hn::Rebind<To, D> to;
    const auto x = load_operand<Whole>(hn::Rebind<From, D>(), in[0], i, count);
    hn::Vec<decltype(to)> result;
    if constexpr (sizeof(From) == 1) {
      result = converted(to, hn::PromoteTo(hn::Rebind<int32_t, D>(), x));
    } else if constexpr (std::is_same_v<To, uint8_t>) {
      result = hn::TruncateTo(
          to, hn::BitCast(hn::Rebind<uint32_t, D>(), to_int32(D(), converted(D(), x))));
    } else if constexpr (sizeof(From) == 4 * sizeof(To)) {
      result = converted(to, converted(hn::Rebind<float, D>(), x));
    } else if constexpr (std::is_same_v<To, hwy::bfloat16_t>) {
      // Highway drops the lower half, so round to nearest even first.
      const hn::RebindToUnsigned<D> du;
      const auto bits = hn::BitCast(du, x);
      const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(du, 1));
      const auto rounded =
          hn::And(hn::Add(bits, hn::Add(odd, hn::Set(du, 0x7FFF))), hn::Set(du, 0xFFFF0000));
      const auto nan = hn::Set(D(), std::numeric_limits<float>::quiet_NaN());
      result = hn::DemoteTo(to, hn::IfThenElse(hn::Eq(x, x), hn::BitCast(D(), rounded), nan));
    } else if constexpr (std::is_same_v<To, int32_t>) {
      result = to_int32(D(), x);
    } else {
      result = converted(to, x);
    }
    store_result<Whole>(result, to, out, i, count);
  }
};

template <class T>
struct NonzeroBody {
  using Lane = T;
  static constexpr int kOperands = 1;

  template <bool Whole, class D>
  static HWY_INLINE void run(D d, const LoopOperand* in, void* out, size_t i, size_t count) {
    const auto x = load_operand<Whole>(d, in[0], i, count);
    store_result<Whole>(element_function<NotEqual>(d, x, hn::Zero(d)), d, out, i, count);
  }
};

// In these two, what a row's last vector writes too much, the next row writes over.
template <class T>
void repeat_row(const void* from, void* to, size_t rows, size_t width) {
  const hn::ScalableTag<T> d;
  const size_t lanes = hn::Lanes(d);
  const size_t last = (width - 1) / lanes * lanes;
  const T* source = static_cast<const T*>(from);
  const auto tail = load_partial(d, source + last, width - last);
  T* const end = static_cast<T*>(to) + rows * width;
  for (T* row = static_cast<T*>(to); row != end; row += width) {
    for (size_t i = 0; i < last; i += lanes) hn::StoreU(hn::LoadU(d, source + i), d, row + i);
    hn::StoreU(tail, d, row + last);
  }
}

template <class T>
void repeat_items(const void* from, void* to, size_t rows, size_t width) {
  const hn::ScalableTag<T> d;
  for (size_t row = 0; row < rows; ++row) {
    T item;
    std::memcpy(&item, static_cast<const T*>(from) + row, sizeof(T));
    for (size_t i = 0; i < width; i += hn::Lanes(d)) {
      hn::StoreU(hn::Set(d, item), d, static_cast<T*>(to) + row * width + i);
    }
  }
}

template <class T>
void add_moving_loops(ElementLoops& loops) {
  loops.repeat_row[std::countr_zero(sizeof(T))] = repeat_row<T>;
  loops.repeat_items[std::countr_zero(sizeof(T))] = repeat_items<T>;
  for (int dtype = 0; dtype < kDTypeCount; ++dtype) {
    if (item_size(DType(dtype)) != sizeof(T)) continue;
    loops.of(Select, DType(dtype)) = vector_loop<SelectBody<T>>;
  }
}

template <class T, int OperandCount, ElementOp... Ops>
void add_loops(ElementLoops& loops) {
  // Highway has no bool lanes, so bytes stand for them.
  constexpr DType kDType = std::is_same_v<T, uint8_t> ? bool_ : dtype_of<T>();
  ((loops.of(Ops, kDType) = vector_loop<FunctionBody<Ops, T, OperandCount>>), ...);
}

template <class T>
void add_common_loops(ElementLoops& loops) {
  add_loops<T, 1, Negative, Abs, Square, Reciprocal, Sqrt, Exp, Tanh, Sigmoid, Relu>(loops);
  add_loops<T, 2, Add, Subtract, Multiply, Divide, Maximum, Minimum, SquaredDifference, Equal,
            NotEqual, Less, LessEqual, ReluGrad, SigmoidGrad, TanhGrad>(loops);
}

template <class T>
void add_other_float_loops(ElementLoops& loops) {
  add_loops<T, 1, Sign, Rsqrt, Expm1, Log, Log1p, Sin, Cos, Erf, Floor, Ceil, Round, Relu6,
            Softplus, Silu, Gelu, GeluTanh>(loops);
  add_loops<T, 2, DivideNoNan, MultiplyNoNan, FloorDivide, LeakyRelu, Elu, Relu6Grad, SoftplusGrad,
            SiluGrad, GeluGrad, GeluTanhGrad>(loops);
  add_loops<T, 3, LeakyReluGrad, EluGrad>(loops);
}

}  // namespace

/// In element_special_loops.cpp.
void add_special_loops(ElementLoops& loops);

/// Each instruction set starts from the baseline's table, and replaces the loops that gain most.
ElementLoops make_loops();
const ElementLoops& target_loops() {
  static const ElementLoops loops = make_loops();
  return loops;
}

ElementLoops make_loops() {
#if HWY_TARGET == HWY_STATIC_TARGET
  ElementLoops loops{};
  add_scalar_loops(loops);
#else
  ElementLoops loops = baseline_element_loops();
#endif
  add_common_loops<float>(loops);
  add_common_loops<double>(loops);
  add_other_float_loops<float>(loops);
  add_other_float_loops<double>(loops);
  add_moving_loops<uint8_t>(loops);
  add_moving_loops<uint16_t>(loops);
  add_moving_loops<uint32_t>(loops);
  add_moving_loops<uint64_t>(loops);
  add_loops<uint8_t, 2, And, Or, Xor>(loops);
#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
  add_special_loops(loops);
  add_loops<float, 2, Pow>(loops);
  add_loops<int32_t, 2, Add, Subtract, Multiply, Maximum, Minimum, Equal, NotEqual, Less>(loops);
  add_loops<int64_t, 2, Add, Subtract, Maximum, Minimum, Equal, NotEqual, Less>(loops);
  loops.cast(bool_, float32) = loops.cast(uint8, float32) = vector_loop<CastBody<uint8_t, float>>;
  loops.cast(bool_, int32) = loops.cast(uint8, int32) = vector_loop<CastBody<uint8_t, int32_t>>;
  loops.cast(bool_, int64) = loops.cast(uint8, int64) = vector_loop<CastBody<uint8_t, int64_t>>;
  loops.cast(int32, float32) = vector_loop<CastBody<int32_t, float>>;
  loops.cast(float32, int32) = vector_loop<CastBody<float, int32_t>>;
  loops.cast(float32, uint8) = vector_loop<CastBody<float, uint8_t>>;
  loops.cast(float64, uint8) = vector_loop<CastBody<double, uint8_t>>;
  loops.cast(float16, uint8) = vector_loop<CastBody<hwy::float16_t, uint8_t>>;
  loops.cast(float32, bfloat16) = vector_loop<CastBody<float, hwy::bfloat16_t>>;
  loops.cast(bool_, float64) = loops.cast(uint8, float64) = vector_loop<CastBody<uint8_t, double>>;
  loops.cast(int32, float64) = vector_loop<CastBody<int32_t, double>>;
  loops.cast(float64, int32) = vector_loop<CastBody<double, int32_t>>;
  loops.cast(float64, float16) = vector_loop<CastBody<double, hwy::float16_t>>;
  loops.cast(float32, bool_) = vector_loop<NonzeroBody<float>>;
  loops.cast(float64, bool_) = vector_loop<NonzeroBody<double>>;
  loops.cast(int32, int64) = vector_loop<CastBody<int32_t, int64_t>>;
  loops.cast(float32, float64) = vector_loop<CastBody<float, double>>;
  loops.cast(float64, float32) = vector_loop<CastBody<double, float>>;
  loops.cast(float16, float32) = vector_loop<CastBody<hwy::float16_t, float>>;
  loops.cast(float32, float16) = vector_loop<CastBody<float, hwy::float16_t>>;
  loops.cast(bfloat16, float32) = vector_loop<CastBody<hwy::bfloat16_t, float>>;
#endif
  return loops;
}

}  // namespace ef::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ef::cpu {

HWY_EXPORT(target_loops);

const ElementLoops& baseline_element_loops() { return HWY_STATIC_DISPATCH(target_loops)(); }
const ElementLoops& element_loops() { return HWY_DYNAMIC_DISPATCH(target_loops)(); }

}  // namespace ef::cpu
#endif
