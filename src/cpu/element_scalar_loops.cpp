// Element-wise loops in plain C++. Where speed matters, element_loops.cpp replaces them.
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/conversion.h"
#include "cpu/element_op.h"
#include "cpu/special_functions.h"

namespace ef::cpu {
namespace {

using enum ElementOp;

template <class T, class Function>
void scalar_loop(LoopOperands operands, void* out, size_t count) {
  constexpr bool kUnary = std::is_invocable_v<Function, T>;
  const auto result = [](const T* a, const T* b, size_t i) {
    if constexpr (kUnary) {
      return Function()(a[i]);
    } else {
      return Function()(a[i], b[i]);
    }
  };
  using Result = decltype(result(nullptr, nullptr, 0));
  constexpr size_t kBlock = kMaxVectorBytes / sizeof(T);
  const LoopOperand a = operands[0], b = operands[kUnary ? 0 : 1];
  auto* results = static_cast<Result*>(out);
  size_t begin = 0;
  // Compilers vectorise blocks of a fixed length whose results go to a local array. The baseline
  // has too few instructions on 64-bit lanes for those to gain.
  for (; sizeof(T) < 8 && begin + kBlock <= count; begin += kBlock) {
    Result block[kBlock];
    for (size_t i = 0; i < kBlock; ++i) block[i] = result(a.at<T>(begin), b.at<T>(begin), i);
    std::memcpy(results + begin, block, sizeof(block));
  }
  for (size_t i = begin; i < count; ++i) results[i] = result(a.at<T>(i), b.at<T>(i), 0);
}

template <class T>
struct LoopSetter {
  template <class Function>
  void operator()(ElementOp op, Function /*function*/) const {
    loops.of(op, dtype_of<T>()) = scalar_loop<T, Function>;
  }
  ElementLoops& loops;
};

template <class T>
bool signs_differ(T a, T b) {
  return std::is_unsigned_v<T> ? false : (a < T(0)) != (b < T(0));
}

// Integer arithmetic wraps. A divisor of zero is rejected earlier, but must not trap here.
template <class T>
T integer_quotient(T a, T b) {
  if (std::is_signed_v<T> && b == T(-1)) return T(uint64_t{0} - a);
  return b == 0 ? 0 : a / b;
}
template <class T>
T integer_remainder(T a, T b) {
  return b == 0 || (std::is_signed_v<T> && b == T(-1)) ? 0 : a % b;
}

uint64_t integer_power(uint64_t base, uint64_t exponent) {
  uint64_t result = 1;
  for (; exponent != 0; exponent >>= 1, base *= base) {
    if (exponent & 1) result *= base;
  }
  return result;
}

template <class T>
void add_integer_loops(ElementLoops& loops) {
  using U = std::make_unsigned_t<T>;
  constexpr int kShiftMask = 8 * sizeof(T) - 1;
  const LoopSetter<T> set{loops};
  set(Add, [](T a, T b) -> T { return U(a) + U(b); });
  set(Subtract, [](T a, T b) -> T { return U(a) - U(b); });
  set(Multiply, [](T a, T b) -> T { return U(a) * U(b); });
  set(TruncateDivide, [](T a, T b) { return integer_quotient(a, b); });
  set(TruncateMod, [](T a, T b) { return integer_remainder(a, b); });
  set(FloorDivide, [](T a, T b) -> T {
    return integer_quotient(a, b) - (signs_differ(a, b) && integer_remainder(a, b) != 0);
  });
  set(FloorMod, [](T a, T b) -> T {
    const T rest = integer_remainder(a, b);
    return rest != 0 && signs_differ(rest, b) ? rest + b : rest;
  });
  set(Pow, [](T a, T b) -> T { return integer_power(a, b); });
  set(Maximum, [](T a, T b) { return a > b ? a : b; });
  set(Minimum, [](T a, T b) { return a < b ? a : b; });
  set(SquaredDifference, [](T a, T b) -> T { return (U(a) - U(b)) * (U(a) - U(b)); });
  set(Negative, [](T a) -> T { return U(0) - U(a); });
  set(Abs, [](T a) -> T { return a > 0 ? U(a) : U(0) - U(a); });
  set(Sign, [](T a) -> T { return a > 0 ? 1 : a == 0 ? 0 : -1; });
  set(Square, [](T a) -> T { return U(a) * U(a); });
  set(Equal, [](T a, T b) { return a == b; });
  set(NotEqual, [](T a, T b) { return a != b; });
  set(Less, [](T a, T b) { return a < b; });
  set(LessEqual, [](T a, T b) { return a <= b; });
  set(And, [](T a, T b) { return a & b; });
  set(Or, [](T a, T b) { return a | b; });
  set(Xor, [](T a, T b) { return a ^ b; });
  set(LeftShift, [](T a, T b) -> T { return U(a) << (b & kShiftMask); });
  set(RightShift, [](T a, T b) { return a >> (b & kShiftMask); });
}

template <class T>
void add_rare_float_loops(ElementLoops& loops) {
  const LoopSetter<T> set{loops};
  set(TruncateDivide, [](T a, T b) { return std::trunc(a / b); });
  set(TruncateMod, [](T a, T b) { return std::fmod(a, b); });
  set(FloorMod, [](T a, T b) {
    const T rest = std::fmod(a, b);
    return rest != 0 && signs_differ(rest, b) ? rest + b : rest;
  });
  set(Pow, [](T a, T b) { return std::pow(a, b); });
  set(Atan2, [](T a, T b) { return std::atan2(a, b); });
  set(Polygamma, [](T order, T a) -> T { return polygamma(order, a); });
  set(Tan, [](T a) { return std::tan(a); });
  set(Asin, [](T a) { return std::asin(a); });
  set(Acos, [](T a) { return std::acos(a); });
  set(Atan, [](T a) { return std::atan(a); });
  set(Sinh, [](T a) { return std::sinh(a); });
  set(Cosh, [](T a) { return std::cosh(a); });
  set(Asinh, [](T a) { return std::asinh(a); });
  set(Acosh, [](T a) { return std::acosh(a); });
  set(Atanh, [](T a) { return std::atanh(a); });
  set(Erfc, [](T a) { return std::erfc(a); });
  set(Erfinv, [](T a) -> T { return inverse_erf(a); });
  set(Ndtri, [](T a) -> T { return normal_quantile(a); });
  set(Lgamma, [](T a) -> T { return log_gamma(a); });
}

template <class T>
void scalar_select(LoopOperands operands, void* out, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    static_cast<T*>(out)[i] = *operands[*operands[0].at<bool>(i) ? 1 : 2].at<T>(i);
  }
}

template <class T>
void scalar_repeat_row(const void* from, void* to, size_t rows, size_t width) {
  for (size_t row = 0; row < rows; ++row) {
    std::memcpy(static_cast<T*>(to) + row * width, from, width * sizeof(T));
  }
}

template <class T>
void scalar_repeat_items(const void* from, void* to, size_t rows, size_t width) {
  for (size_t row = 0; row < rows; ++row) {
    const T item = static_cast<const T*>(from)[row];
    for (size_t i = 0; i < width; ++i) static_cast<T*>(to)[row * width + i] = item;
  }
}

/// The loops that move items of T's size without looking at them.
template <class T>
void add_moving_loops(ElementLoops& loops) {
  loops.repeat_row[std::countr_zero(sizeof(T))] = scalar_repeat_row<T>;
  loops.repeat_items[std::countr_zero(sizeof(T))] = scalar_repeat_items<T>;
  for (int dtype = 0; dtype < kDTypeCount; ++dtype) {
    if (item_size(DType(dtype)) == sizeof(T)) loops.of(Select, DType(dtype)) = scalar_select<T>;
  }
}

template <class... Types>
struct CastTable {
  template <class From>
  static void add_from(ElementLoops& loops) {
    ((loops.cast(dtype_of<From>(), dtype_of<Types>()) = scalar_loop<From, Conversion<From, Types>>),
     ...);
  }
  static void add(ElementLoops& loops) { (add_from<Types>(loops), ...); }
};

}  // namespace

void add_scalar_loops(ElementLoops& loops) {
  CastTable<bool, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t, Half,
            BFloat, float, double>::add(loops);
  add_integer_loops<int32_t>(loops);
  add_integer_loops<int64_t>(loops);
  add_integer_loops<uint64_t>(loops);
  add_rare_float_loops<float>(loops);
  add_rare_float_loops<double>(loops);
  add_moving_loops<uint8_t>(loops);
  add_moving_loops<uint16_t>(loops);
}

}  // namespace ef::cpu
