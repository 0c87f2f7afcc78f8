#include "eagerflow/core/dtype.h"

#include <bit>
#include <cmath>

#include "core/fail.h"

namespace ef {
namespace {

constexpr std::string_view kDTypeNames[kDTypeCount] = {
    "bool",   "int8",   "int16",   "int32",    "int64",   "uint8",   "uint16",
    "uint32", "uint64", "float16", "bfloat16", "float32", "float64", "string"};

constexpr uint32_t kFloatInfinity = 0x7f800000;
constexpr uint32_t kHalfExponentShift = (127 - 15) << 23;

/// Drops `count` low bits, rounding to nearest even.
uint32_t round_off_bits(uint32_t bits, int count) {
  return (bits + (1U << (count - 1)) - 1 + ((bits >> count) & 1)) >> count;
}

}  // namespace

Half::Half(float value) {
  const auto all = std::bit_cast<uint32_t>(value);
  const uint32_t magnitude = all & 0x7fffffff;
  uint32_t result = 0;
  if (magnitude > kFloatInfinity) {
    result = 0x7e00;
  } else if (std::fabs(value) >= 65520.0F) {
    result = 0x7c00;
  } else if (std::fabs(value) < 0x1p-14F) {
    result = static_cast<uint32_t>(std::nearbyint(std::fabs(value) * 0x1p24F));
  } else {
    result = round_off_bits(magnitude - kHalfExponentShift, 13);
  }
  bits = static_cast<uint16_t>(result | ((all >> 16) & 0x8000));
}

Half::operator float() const {
  const uint32_t rest = bits & 0x7fffU;
  float magnitude = 0;
  if (rest >= 0x7c00) {
    magnitude = std::bit_cast<float>(kFloatInfinity | (rest << 13));
  } else if (rest < 0x400) {
    magnitude = static_cast<float>(rest) * 0x1p-24F;
  } else {
    magnitude = std::bit_cast<float>((rest << 13) + kHalfExponentShift);
  }
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

BFloat::BFloat(float value)
    : bits(std::isnan(value) ? 0x7fc0 : round_off_bits(std::bit_cast<uint32_t>(value), 16)) {}

BFloat::operator float() const { return std::bit_cast<float>(static_cast<uint32_t>(bits) << 16); }

std::string_view name_of(DType dtype) { return kDTypeNames[static_cast<int>(dtype)]; }

DType dtype_named(std::string_view name) {
  for (int i = 0; i < kDTypeCount; ++i) {
    if (name == kDTypeNames[i]) return static_cast<DType>(i);
  }
  if (name == "half") return float16;
  if (name == "float") return float32;
  if (name == "double") return float64;
  fail(ErrorKind::Type, "'{}' is not the name of a dtype that Eagerflow has.", name);
}

void fail_on_string_arithmetic() { fail("expected numbers, but the tensor holds strings."); }

}  // namespace ef
