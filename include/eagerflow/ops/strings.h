// Ops on tensors of byte strings. Patterns have RE2's syntax. For an element-wise op on a ragged
// tensor, write `x.with_flat_values(strings::lower(x.flat_values()))`.
#pragma once

#include <string_view>

#include "eagerflow/ops/ragged.h"
#include "eagerflow/ops/reduce.h"

namespace ef::strings {

/// What counts as a character. With Unit::Byte, only ASCII letters have a case.
enum class Unit : uint8_t { Byte, Utf8 };

Tensor lower(const Tensor& x, Unit unit = Unit::Byte);
Tensor upper(const Tensor& x, Unit unit = Unit::Byte);
/// Without ASCII white space at either end.
Tensor strip(const Tensor& x);
/// As int32.
Tensor length(const Tensor& x, Unit unit = Unit::Byte);
/// At most `count` characters from `position`; the three broadcast. A negative position counts from
/// the end, and a negative count takes all the rest.
Tensor substr(const Tensor& x, const Tensor& position, const Tensor& count, Unit unit = Unit::Byte);

/// `pattern` and `rewrite` are scalars. In `rewrite`, \1 to \9 stand for the pattern's groups.
Tensor regex_replace(const Tensor& x, const Tensor& pattern, const Tensor& rewrite,
                     bool replace_all = true);
Tensor regex_full_match(const Tensor& x, const Tensor& pattern);

/// Joins corresponding elements.
Tensor join(Inputs parts, std::string_view separator = "");
Tensor reduce_join(const Tensor& x, const Axes& axes = {}, bool keepdims = false,
                   std::string_view separator = "");
/// Joins along the last axis.
RaggedTensor join_rows(const RaggedTensor& x, std::string_view separator = "");

/// Adds a ragged last axis of the pieces between separators; a scalar gives a plain vector. With no
/// `separator`, or an empty one, any run of white space separates, and no piece is empty.
RaggedTensor split(const RaggedTensor& x, const Tensor& separator = Tensor(),
                   int64_t max_splits = -1);
/// Likewise, with each character as a piece. A malformed sequence becomes U+FFFD.
RaggedTensor split_characters(const RaggedTensor& x, Unit unit = Unit::Byte);
/// Likewise, with each UTF-8 character's int32 code point.
RaggedTensor unicode_decode(const RaggedTensor& x);
/// The inverse of unicode_decode.
RaggedTensor unicode_encode(const RaggedTensor& code_points);

struct NgramOptions {
  Shape widths = {2};
  std::string separator = " ";
  /// How many of `left_pad` and `right_pad` surround a row. -1 is one less than each width.
  int64_t pad_width = 0;
  std::string left_pad, right_pad;
  /// Whether a row that is too short for any n-gram gives one of all its tokens.
  bool keep_short_rows = false;
};
/// The runs of neighbours along the last axis, joined: all of the first width, then of the next.
/// A plain tensor gives a plain one.
RaggedTensor ngrams(const RaggedTensor& tokens, const NgramOptions& options = {});

/// Throws InvalidArgument for a string that is not a number of that dtype.
Tensor to_number(const Tensor& x, DType dtype = float32);

struct NumberFormat {
  int64_t precision = -1;
  bool scientific = false;
  bool shortest = false;
  int64_t width = -1;
  /// One of printf's flags, or zero.
  char fill = 0;
};
Tensor as_string(const Tensor& x, const NumberFormat& format = {});
/// A scalar: `text`, with each `placeholder` replaced by the elements of the next of `values`.
Tensor format(std::string_view text, Inputs values, std::string_view placeholder = "{}",
              int edge_items = 3);

/// FarmHash's Fingerprint64 modulo `buckets`, as int64.
Tensor to_hash_bucket_fast(const Tensor& x, int64_t buckets);
/// The same by SipHash, whose collisions cannot be found without the two numbers of `key`.
Tensor to_hash_bucket_strong(const Tensor& x, int64_t buckets, const std::vector<int64_t>& key);

}  // namespace ef::strings
