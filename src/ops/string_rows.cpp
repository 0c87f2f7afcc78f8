// String ops that divide strings into rows of pieces, or join such rows.
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/shape.h"
#include "ops/array_support.h"
#include "ops/texts.h"

namespace ef::strings {
namespace {

using Pieces = std::vector<std::string_view>;

/// Outputs: all the pieces, and their row splits.
template <DType Piece>
void infer_pieces(Inputs inputs, const Attrs& /*attrs*/, OutputTypes& outputs) {
  const Shape& shape = inputs[0].shape();
  outputs.emplace_back(Piece, Shape{none});
  outputs.emplace_back(int64, Shape{shape.fully_known() ? shape.size() + 1 : none});
}

template <class Piece, class Divide>
Outputs divide_each(const Tensor& x, const Divide& divide) {
  std::vector<Piece> pieces;
  std::vector<int64_t> splits(1, 0);
  for (std::string_view text : texts_of(x)) {
    divide(text, pieces);
    splits.push_back(static_cast<int64_t>(pieces.size()));
  }
  return {constant(pieces), constant(splits)};
}

void split_at_white_space(std::string_view text, int64_t max_splits, Pieces& pieces) {
  size_t end = 0;
  while (true) {
    size_t begin = end;
    while (begin < text.size() && is_white_space(text[begin])) ++begin;
    if (max_splits-- == 0) return pieces.push_back(text.substr(begin));
    if (begin == text.size()) return;
    end = begin;
    while (end < text.size() && !is_white_space(text[end])) ++end;
    pieces.push_back(text.substr(begin, end - begin));
  }
}

void split_at(std::string_view separator, std::string_view text, int64_t max_splits,
              Pieces& pieces) {
  for (; max_splits != 0; --max_splits) {
    const size_t end = text.find(separator);
    if (end == std::string_view::npos) break;
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + separator.size());
  }
  pieces.push_back(text);
}

constexpr Primitive kSplitStrings{
    .name = "split_strings",
    .infer = infer_pieces<DType::String>,
    .evaluate =
        [](Inputs inputs, const Attrs& attrs) {
          const std::string_view separator = texts_of(inputs[1])[0];
          return divide_each<std::string_view>(inputs[0], [&](std::string_view text, Pieces& out) {
            if (separator.empty()) return split_at_white_space(text, attrs[0], out);
            split_at(separator, text, attrs[0], out);
          });
        },
};

constexpr Primitive kSplitCharacters{
    .name = "split_characters",
    .infer = infer_pieces<DType::String>,
    .evaluate =
        [](Inputs inputs, const Attrs& attrs) {
          return divide_each<std::string_view>(inputs[0], [&](std::string_view text, Pieces& out) {
            while (!text.empty()) {
              const std::string_view before = text;
              if (attrs.as<Unit>(0) == Unit::Byte) {
                text.remove_prefix(1);
              } else if (take_character(text) == kReplacementCharacter) {
                out.emplace_back("\uFFFD");
                continue;
              }
              out.push_back(before.substr(0, before.size() - text.size()));
            }
          });
        },
};

constexpr Primitive kUnicodeDecode{
    .name = "unicode_decode",
    .infer = infer_pieces<int32>,
    .evaluate =
        [](Inputs inputs, const Attrs&) {
          return divide_each<int32_t>(inputs[0], [](std::string_view text, auto& out) {
            while (!text.empty()) out.push_back(static_cast<int32_t>(take_character(text)));
          });
        },
};

constexpr Primitive kUnicodeCharacters{
    .name = "unicode_characters",
    .infer = infer_per_string<DType::String>,
    .evaluate = [](Inputs inputs, const Attrs&) -> Outputs {
      const auto code_points = inputs[0].values<int32_t>();
      return {build_texts(inputs[0].shape(), [&](int64_t i, std::string& out) {
        append_character(out, code_points[i]);
      })};
    },
};

/// Runs a primitive that has infer_pieces on the strings of `x`.
RaggedTensor pieces_of(const RaggedTensor& x, const Primitive& primitive, const Attrs& attrs,
                       const Tensor& argument = Tensor()) {
  const Tensor& flat = checked_strings(primitive.name, x.flat_values());
  const Shape& shape = flat.shape();
  if (shape.has_rank() && shape.rank() > 1) {
    return pieces_of(with_ragged_rank(x, x.ragged_rank() + 1), primitive, attrs, argument);
  }
  const Outputs parts = argument.defined() ? dispatch_all(primitive, {flat, argument}, attrs)
                                           : dispatch_all(primitive, {flat}, attrs);
  if (flat.rank() == 0) return parts[0];
  return x.with_flat_values(RaggedTensor(parts[0], {parts[1]}));
}

void append_joined(std::string& out, std::span<const std::string_view> texts,
                   std::string_view separator) {
  for (size_t i = 0; i < texts.size(); ++i) {
    if (i > 0) out += separator;
    out += texts[i];
  }
}

/// Inputs: a vector of strings, its row splits and the separator.
constexpr Primitive kJoinRows{
    .name = "join_rows",
    .infer =
        [](Inputs inputs, const Attrs&, OutputTypes& outputs) {
          outputs.emplace_back(DType::String, Shape{inputs[1].dim(0) - 1});
        },
    .evaluate = [](Inputs inputs, const Attrs&) -> Outputs {
      const auto texts = texts_of(inputs[0]);
      const auto splits = inputs[1].values<int64_t>();
      const std::string_view separator = texts_of(inputs[2])[0];
      const auto append = [&](int64_t i, std::string& out) {
        append_joined(out, texts.subspan(splits[i], splits[i + 1] - splits[i]), separator);
      };
      return {build_texts({inputs[1].dim(0) - 1}, append, 10)};
    },
};

/// Inputs: tokens, their row splits, and the separator with the two pads. Attrs: the pad width,
/// whether to keep short rows, and the widths.
Outputs evaluate_ngrams(Inputs inputs, const Attrs& attrs) {
  const auto tokens = texts_of(inputs[0]);
  const auto rows = inputs[1].values<int64_t>();
  const auto texts = texts_of(inputs[2]);
  TextBuilder builder;
  std::vector<int64_t> splits(1, 0);
  Pieces padded;
  for (size_t row = 0; row + 1 < rows.size(); ++row) {
    const int64_t length = rows[row + 1] - rows[row];
    const auto add_ngrams = [&](int64_t width) {
      const int64_t pads = attrs[0] < 0 || attrs[0] >= width ? width - 1 : attrs[0];
      padded.assign(pads, texts[1]);
      for (std::string_view token : tokens.subspan(rows[row], length)) padded.push_back(token);
      padded.resize(length + 2 * pads, texts[2]);
      for (size_t i = 0; i + width <= padded.size(); ++i) {
        append_joined(builder.bytes, std::span(padded).subspan(i, width), texts[0]);
        builder.end_element();
      }
    };
    for (int64_t width : attrs.values().subspan(2)) add_ngrams(width);
    if (attrs[1] != 0 && length > 0 && builder.count() == splits.back()) {
      add_ngrams(length + 2 * attrs[0]);
    }
    splits.push_back(builder.count());
  }
  return {builder.finish({builder.count()}), constant(splits)};
}

constexpr Primitive kNgrams{
    .name = "ngrams",
    .infer =
        [](Inputs inputs, const Attrs&, OutputTypes& outputs) {
          outputs.emplace_back(DType::String, Shape{none});
          outputs.push_back(inputs[1].type());
        },
    .evaluate = evaluate_ngrams,
};

/// The last axis of `x` as the rows of a tensor with one ragged axis over a vector.
RaggedTensor innermost_rows(std::string_view op, const RaggedTensor& x) {
  const Tensor& flat = checked_strings(op, x.flat_values());
  if (flat.rank() == 0) fail(ErrorKind::Value, "{}: the input must not be a scalar.", op);
  if (x.ragged_rank() > 0 && flat.rank() == 1) return {flat, {x.nested_row_splits().back()}};
  const Dim rows = flat.shape().subshape(0, flat.rank() - 1).size();
  return RaggedTensor::from_tensor(reshape(flat, {rows, flat.dim(-1)}));
}

/// `x`, with each of its innermost_rows() replaced by a row of `rows`.
RaggedTensor with_innermost_rows(const RaggedTensor& x, const RaggedTensor& rows) {
  const Shape& shape = x.flat_values().shape();
  if (x.ragged_rank() > 0 && shape.rank() == 1) {
    const std::vector<Tensor>& splits = x.nested_row_splits();
    std::vector<Tensor> outer(splits.begin(), splits.end() - 1);
    for (const Tensor& inner : rows.nested_row_splits()) outer.push_back(inner);
    return {rows.flat_values(), std::move(outer)};
  }
  const Tensor dense = rows.to_tensor();
  return x.with_flat_values(
      reshape(dense, replace_axes(dense.shape(), 0, 1, shape.subshape(0, shape.rank() - 1))));
}

}  // namespace

RaggedTensor split(const RaggedTensor& x, const Tensor& separator, int64_t max_splits) {
  const Tensor given = separator.defined() ? separator : constant("");
  return pieces_of(x, kSplitStrings, {max_splits > 0 ? max_splits : -1},
                   checked_text("strings.split", "sep", given));
}

RaggedTensor split_characters(const RaggedTensor& x, Unit unit) {
  return pieces_of(x, kSplitCharacters, {enum_attr(unit)});
}

RaggedTensor unicode_decode(const RaggedTensor& x) { return pieces_of(x, kUnicodeDecode, {}); }

RaggedTensor unicode_encode(const RaggedTensor& code_points) {
  check_dtype("strings.unicode_encode", code_points.dtype(), kIntegerTypes);
  return join_rows(code_points.with_flat_values(
      dispatch(kUnicodeCharacters, {cast(code_points.flat_values(), int32)})));
}

RaggedTensor join_rows(const RaggedTensor& x, std::string_view separator) {
  const RaggedTensor rows = innermost_rows("strings.reduce_join", x);
  return with_innermost_rows(
      x, dispatch(kJoinRows, {rows.flat_values(), rows.row_splits(), constant(separator)}));
}

Tensor reduce_join(const Tensor& x, const Axes& axes, bool keepdims, std::string_view separator) {
  const uint32_t mask = axes.mask("strings.reduce_join", x.rank());
  Shape order, kept, result;
  Dim joined = 1;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const bool reduced = (mask >> axis & 1) != 0;
    if (!reduced || keepdims) result.push_back(reduced ? 1 : x.dim(axis));
    if (reduced) {
      joined = joined * x.dim(axis);
    } else {
      order.push_back(axis);
      kept.push_back(x.dim(axis));
    }
  }
  // The axis that is listed first is joined first, so it has to come last.
  for (int i = 0, count = x.rank() - kept.rank(); i < count; ++i) {
    order.push_back(axes.is_all() ? i : axes.list()[count - 1 - i]);
  }
  const Tensor rows = reshape(transpose(x, order), {kept.size(), joined});
  return reshape(join_rows(rows, separator).flat_values(), result);
}

Tensor join(Inputs parts, std::string_view separator) {
  if (parts.empty()) fail("strings.join: there is nothing to join.");
  Tensor joined = identity(checked_strings("strings.join", parts[0]));
  for (const Tensor& part : parts.subspan(1)) {
    joined = (separator.empty() ? joined : joined + constant(separator)) + part;
  }
  return joined;
}

RaggedTensor ngrams(const RaggedTensor& tokens, const NgramOptions& options) {
  for (int64_t width : options.widths.values()) {
    if (width < 1)
      fail(ErrorKind::Value, "ngrams: the widths {} must be positive.", options.widths);
  }
  const RaggedTensor rows = innermost_rows("strings.ngrams", tokens);
  const Tensor texts = constant(Pieces{options.separator, options.left_pad, options.right_pad});
  const Outputs parts =
      dispatch_all(kNgrams, {rows.flat_values(), rows.row_splits(), texts},
                   attrs_of({options.pad_width, options.keep_short_rows && options.pad_width >= 0},
                            options.widths));
  return with_innermost_rows(tokens, RaggedTensor(parts[0], {parts[1]}));
}

}  // namespace ef::strings
