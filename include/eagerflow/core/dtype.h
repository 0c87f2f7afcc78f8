// Element types, and the C++ types that store them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace ef {

enum class DType : uint8_t {
  Bool,
  Int8,
  Int16,
  Int32,
  Int64,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Float16,
  BFloat16,
  Float32,
  Float64,
  String,
};
inline constexpr int kDTypeCount = 14;

inline constexpr DType bool_ = DType::Bool;
inline constexpr DType int8 = DType::Int8;
inline constexpr DType int16 = DType::Int16;
inline constexpr DType int32 = DType::Int32;
inline constexpr DType int64 = DType::Int64;
inline constexpr DType uint8 = DType::UInt8;
inline constexpr DType uint16 = DType::UInt16;
inline constexpr DType uint32 = DType::UInt32;
inline constexpr DType uint64 = DType::UInt64;
inline constexpr DType float16 = DType::Float16;
inline constexpr DType bfloat16 = DType::BFloat16;
inline constexpr DType float32 = DType::Float32;
inline constexpr DType float64 = DType::Float64;

/// IEEE binary16 storage. Conversion from float rounds to nearest even.
struct Half {
  uint16_t bits;
  Half() = default;
  explicit Half(float value);
  operator float() const;
};

/// The upper half of a float. Conversion from float rounds to nearest even.
struct BFloat {
  uint16_t bits;
  BFloat() = default;
  explicit BFloat(float value);
  operator float() const;
};

constexpr bool is_floating(DType t) { return t >= float16 && t <= float64; }
constexpr bool is_half(DType t) { return t == float16 || t == bfloat16; }
constexpr bool is_integer(DType t) { return t >= int8 && t <= uint64; }
constexpr bool is_unsigned(DType t) { return t >= uint8 && t <= uint64; }
constexpr bool is_numeric(DType t) { return is_integer(t) || is_floating(t); }

/// Bytes per element. A string element is a std::string_view into bytes that its tensor owns, so
/// kernels move strings like any other element, and zeroed memory holds empty strings.
constexpr size_t item_size(DType t) {
  constexpr size_t kSizes[kDTypeCount] = {1, 1, 2, 4, 8, 1, 2,
                                          4, 8, 2, 2, 4, 8, sizeof(std::string_view)};
  return kSizes[static_cast<int>(t)];
}

/// TensorFlow's name for the type, such as "float32".
std::string_view name_of(DType dtype);
/// The inverse of name_of; also takes "half", "float" and "double". Throws a Type error.
DType dtype_named(std::string_view name);

template <class T>
consteval DType dtype_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return bool_;
  } else if constexpr (std::is_integral_v<T>) {
    const int step = sizeof(T) == 8 ? 3 : sizeof(T) / 2;
    return static_cast<DType>(static_cast<int>(std::is_signed_v<T> ? int8 : uint8) + step);
  } else if constexpr (std::is_same_v<T, Half>) {
    return float16;
  } else if constexpr (std::is_same_v<T, BFloat>) {
    return bfloat16;
  } else if constexpr (std::is_same_v<T, float>) {
    return float32;
  } else if constexpr (std::is_same_v<T, double>) {
    return float64;
  } else {
    static_assert(std::is_same_v<T, std::string_view>, "not an element type");
    return DType::String;
  }
}

[[noreturn]] void fail_on_string_arithmetic();

/// Calls `visitor(T{})` with the C++ type of a bool or numeric dtype.
template <class Visitor>
decltype(auto) visit_dtype(DType dtype, const Visitor& visitor) {
  // clang-format off
  switch (dtype) {
    case bool_: return visitor(bool{});
    case int8: return visitor(int8_t{});
    case int16: return visitor(int16_t{});
    case int32: return visitor(int32_t{});
    case int64: return visitor(int64_t{});
    case uint8: return visitor(uint8_t{});
    case uint16: return visitor(uint16_t{});
    case uint32: return visitor(uint32_t{});
    case uint64: return visitor(uint64_t{});
    case float16: return visitor(Half{});
    case bfloat16: return visitor(BFloat{});
    case float32: return visitor(float{});
    case float64: return visitor(double{});
    case DType::String: break;
  }
  // clang-format on
  fail_on_string_arithmetic();
}

}  // namespace ef
