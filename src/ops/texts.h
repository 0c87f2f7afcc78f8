// Checking, reading and building tensors of strings.
#pragma once

#include <string>
#include <vector>

#include "core/text.h"
#include "eagerflow/ops/strings.h"
#include "ops/support.h"

namespace ef::strings {

inline constexpr DTypeSet kStringType = dtype_bit(DType::String);
inline constexpr char32_t kReplacementCharacter = 0xFFFD;

inline std::span<const std::string_view> texts_of(const Tensor& x) {
  return x.values<std::string_view>();
}
/// `x` itself, which has to hold strings.
inline const Tensor& checked_strings(std::string_view op, const Tensor& x) {
  check_dtype(op, x.dtype(), kStringType);
  return x;
}
/// The same, for a scalar.
inline const Tensor& checked_text(std::string_view op, std::string_view argument, const Tensor& x) {
  check_rank(op, argument, x, 0);
  return checked_strings(op, x);
}

/// A Primitive::infer rule for one output with the shape of input 0.
template <DType Result>
void infer_per_string(Inputs inputs, const Attrs& /*attrs*/, OutputTypes& outputs) {
  outputs.emplace_back(Result, inputs[0].shape());
}

/// Removes the first UTF-8 character from `text`, which is not empty.
char32_t take_character(std::string_view& text);
void append_character(std::string& text, char32_t code_point);

/// Collects new strings in one block of memory.
class TextBuilder {
 public:
  /// The element that is being written is the end of this.
  std::string bytes;

  void end_element() { ends_.push_back(bytes.size()); }
  int64_t count() const { return static_cast<int64_t>(ends_.size()); }
  /// Writes a view of each element.
  void list(std::string_view* texts) const;
  Tensor finish(const Shape& shape) const;

 private:
  std::vector<size_t> ends_;
};

/// A string tensor whose element i is what `append(i, bytes)` adds to `bytes`. Given a cost for
/// an element, it may call that on several threads.
Tensor build_texts(const Shape& shape, FunctionRef<void(int64_t, std::string&)> append,
                   double nanoseconds_each = 0);

}  // namespace ef::strings
