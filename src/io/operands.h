// What the ops on byte strings share.
#pragma once

#include "eagerflow/runtime/primitive.h"

namespace ef::io {

/// These throw InvalidArgument.
void require_strings(std::string_view op, std::string_view argument, const Tensor& x);
void require_string_scalar(std::string_view op, std::string_view argument, const Tensor& x);

inline std::span<const std::string_view> strings_in(const Tensor& x) {
  return x.values<std::string_view>();
}
inline std::string_view only_string(const Tensor& x) { return strings_in(x)[0]; }

/// `first`'s axes and then `second`'s, or an unknown rank if `first` has one.
Shape joined_shape(const Shape& first, const Shape& second);
/// The start of `bytes` in quotes, with what is not printable ASCII escaped.
std::string excerpt_of(std::string_view bytes);
/// The file from which read_file() took these bytes, or "".
std::string_view source_file_of(const Tensor& contents);

/// Kernels take a bool to be 0 or 1, but a file may hold any byte.
inline void normalize_bools(std::span<uint8_t> bytes) {
  for (uint8_t& byte : bytes) byte = byte != 0 ? 1 : 0;
}

}  // namespace ef::io
