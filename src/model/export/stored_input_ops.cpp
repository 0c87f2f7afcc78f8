// The stored ops that prepare a model's inputs: text, vocabularies, ragged rows and images.
#include "eagerflow/graph/host_call.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/image.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/segments.h"
#include "eagerflow/ops/shape.h"
#include "eagerflow/ops/strings.h"
#include "model/export/stored_arguments.h"

namespace ef::stored {
namespace {

strings::Unit unit_of(const Call& c) {
  return static_cast<strings::Unit>(c.choice("unit", kTextUnits));
}

Outputs values_and_splits(const RaggedTensor& x) {
  Outputs parts{x.flat_values()};
  for (const Tensor& splits : x.nested_row_splits()) parts.push_back(splits);
  return parts;
}

/// Kernels trust a ragged tensor's splits, so those from a file are checked.
RaggedTensor rows_of(const Call& c) { return RaggedTensor::from_row_splits(c[0], c[1]); }

std::string text_in(const Call& c, int position) {
  const Tensor& texts =
      c.resources.constants[position_below(c.resources.constants.size(), c.argument("texts"))];
  const auto values = texts.values<std::string_view>();
  return std::string(values[position_below(values.size(), position)]);
}

Outputs run_ngrams(const Call& c) {
  return values_and_splits(
      strings::ngrams(rows_of(c), {c.sizes("widths"), text_in(c, 0), c.integer("pad_width"),
                                   text_in(c, 1), text_in(c, 2), c.flag("keep_short_rows")}));
}

Outputs run_checked_row_ids(const Call& c) {
  const Tensor earlier = strided_slice(pad(c[0], {1}, {0}), {Slice{0, -1}});
  assert_that(earlier <= c[0], Outputs{constant("the row ids must be sorted and not negative")});
  return {identity(c[0])};
}

/// Where each distinct value first appears, then the indices and the counts.
Outputs run_unique_positions(const Call& c) {
  const Unique found = unique(c[0]);
  const Tensor firsts = unsorted_segment_reduce(SegmentOp::Min, range(c[0].dim(0)), found.indices,
                                                found.counts.dim(0));
  return {firsts, found.indices, found.counts};
}

image::Alignment alignment_of(const Call& c) {
  return static_cast<image::Alignment>(c.choice("alignment", kAlignments));
}

Outputs run_resize(const Call& c) {
  return {
      image::resize(c[0], c.size("height"), c.size("width"),
                    {.method = static_cast<image::ResizeMethod>(c.choice("method", kResizeMethods)),
                     .antialias = c.flag("antialias"),
                     .alignment = alignment_of(c)})};
}

Outputs run_nearest_positions(const Call& c) {
  const Dim inputs = c.size("inputs");
  const Tensor positions = reshape(range(0, inputs, 1, int64), {1, inputs, 1, 1});
  const image::ResizeOptions nearest{.method = image::ResizeMethod::Nearest,
                                     .alignment = alignment_of(c)};
  return {reshape(image::resize(positions, c.size("outputs"), 1, nearest), {c.size("outputs")})};
}

constexpr OpKind kInputOpKinds[] = {
    EF_STORED("lower", 1, strings::lower(c[0], unit_of(c))),
    EF_STORED("upper", 1, strings::upper(c[0], unit_of(c))),
    EF_STORED("strip_strings", 1, strings::strip(c[0])),
    EF_STORED("string_length", 1, strings::length(c[0], unit_of(c))),
    EF_STORED("substr", 3, strings::substr(c[0], c[1], c[2], unit_of(c))),
    EF_STORED("regex_replace", 3, strings::regex_replace(c[0], c[1], c[2], c.flag("replace_all"))),
    EF_STORED("regex_full_match", 2, strings::regex_full_match(c[0], c[1])),
    EF_STORED("string_to_number", 1, strings::to_number(c[0], c.dtype())),
    EF_STORED("hash_bucket", 1,
              strings::to_hash_bucket_fast(c[0], c.argument("buckets").as_integer())),
    EF_STORED("split_strings", 2,
              values_and_splits(strings::split(c[0], c[1], c.argument("max_splits").as_integer()))),
    EF_STORED("split_characters", 1,
              values_and_splits(strings::split_characters(c[0], unit_of(c)))),
    EF_STORED("unicode_decode", 1, values_and_splits(strings::unicode_decode(c[0]))),
    EF_STORED("join_rows", 2, strings::join_rows(rows_of(c), text_in(c, 0)).flat_values()),
    {"ngrams", 2, 2, run_ngrams},
    EF_STORED("checked_row_splits", 1,
              RaggedTensor::from_row_splits(zeros({c.size("values"), 0}), c[0]).row_splits()),
    {"checked_row_ids", 1, 1, run_checked_row_ids},
    EF_STORED("in_same_rows", 3, flat_values_in_rows_of({c[0], {c[1]}}, {c[0], {c[2]}})),
    EF_STORED("find_keys", 1, resource(c.resources.key_indexes, c).find(c[0])),
    EF_STORED("searchsorted", 2, searchsorted(c[0], c[1], c.flag("right"), int64)),
    {"unique_positions", 1, 1, run_unique_positions},
    {"resize", 1, 1, run_resize},
    {"nearest_positions", 0, 0, run_nearest_positions},
};

}  // namespace

std::span<const OpKind> input_op_kinds() { return kInputOpKinds; }

}  // namespace ef::stored
