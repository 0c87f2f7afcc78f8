#include "eagerflow/ops/strings.h"

#include "composite.h"
#include "core/fail.h"
#include "eagerflow/ops/lookup.h"
#include "operands.h"

namespace ef::python {
namespace {

using strings::Unit;

Unit unit_named(std::string_view name) {
  if (name == "BYTE") return Unit::Byte;
  if (name == "UTF8_CHAR") return Unit::Utf8;
  fail("strings: the unit must be 'BYTE' or 'UTF8_CHAR', but is '{}'.", name);
}

Unit unit_of_encoding(std::string_view name) {
  if (name.empty()) return Unit::Byte;
  if (name == "utf-8" || name == "UTF-8" || name == "utf8" || name == "UTF8") return Unit::Utf8;
  fail(ErrorKind::NotImplemented, "strings: the encoding '{}' is not implemented.", name);
}

void require_utf8(std::string_view name) {
  if (unit_of_encoding(name) != Unit::Utf8) fail("strings: an encoding is needed.");
}

RaggedTensor ngrams_of(const RaggedTensor& data, const Shape& widths, std::string_view separator,
                       nb::handle pads, std::optional<int64_t> pad_width, bool keep_short_rows) {
  strings::NgramOptions options{widths, std::string(separator)};
  options.keep_short_rows = keep_short_rows;
  if (pad_width && (pads.is_none() || *pad_width < 1)) {
    fail(ErrorKind::Value, "ngrams: padding_width must be positive, and needs pad_values.");
  }
  if (!pads.is_none()) {
    const bool pair = PyTuple_Check(pads.ptr()) || PyList_Check(pads.ptr());
    options.left_pad = to_text(pair ? nb::object(pads[0]) : nb::borrow(pads));
    options.right_pad = to_text(pair ? nb::object(pads[1]) : nb::borrow(pads));
    options.pad_width = pad_width.value_or(-1);
  }
  return strings::ngrams(data, options);
}

void bind_string_rows(nb::module_& m) {
  def(m, "strings_split(input, sep=None, maxsplit=-1, name=None)",
      "Adds a ragged axis of the pieces between separators, by default runs of white space.",
      &strings::split);
  def(m, "bytes_split(input, name=None)", "Adds a ragged axis of each string's bytes.",
      [](const RaggedTensor& x) { return strings::split_characters(x); });
  def(m,
      "unicode_split(input, input_encoding, !errors='replace', !replacement_char=65533, name=None)",
      "Adds a ragged axis of each string's characters.",
      [](const RaggedTensor& x, std::string_view encoding) {
        require_utf8(encoding);
        return strings::split_characters(x, Unit::Utf8);
      });
  def(m,
      "unicode_decode(input, input_encoding, !errors='replace', !replacement_char=65533, "
      "!replace_control_characters=False, name=None)",
      "Adds a ragged axis of each string's code points.",
      [](const RaggedTensor& x, std::string_view encoding) {
        require_utf8(encoding);
        return strings::unicode_decode(x);
      });
  def(m,
      "unicode_encode(input, output_encoding, !errors='replace', !replacement_char=65533, "
      "name=None)",
      "The strings whose code points lie along the last axis.",
      [](const RaggedTensor& x, std::string_view encoding) {
        require_utf8(encoding);
        return strings::unicode_encode(x);
      });
  def(m,
      "ngrams(data, ngram_width, separator=' ', pad_values=None, padding_width=None, "
      "preserve_short_sequences=False, name=None)",
      "Joins each run of `ngram_width` neighbours along the last axis.", &ngrams_of);
  def(m, "strings_join(inputs, separator='', name=None)", "Joins corresponding elements.",
      &strings::join);
  def(m, "reduce_join(inputs, axis=None, keepdims=False, separator='', name=None)",
      "Joins the strings along `axis`, by default all of them.", &strings::reduce_join);
  def(m, "join_rows(x, separator)", "Joins along the last axis.", &strings::join_rows);
}

}  // namespace

EF_BINDINGS(strings) {
  bind_string_rows(m);
  def(m, "strings_lower(input, encoding='', name=None)",
      "Lower case: of ASCII letters, or with `encoding='utf-8'` of all.",
      [](const Tensor& x, std::string_view name) {
        return strings::lower(x, unit_of_encoding(name));
      });
  def(m, "strings_upper(input, encoding='', name=None)",
      "Upper case: of ASCII letters, or with `encoding='utf-8'` of all.",
      [](const Tensor& x, std::string_view name) {
        return strings::upper(x, unit_of_encoding(name));
      });
  def(m, "strings_strip(input, name=None)", "Without white space at either end.", &strings::strip);
  def(m, "strings_length(input, unit='BYTE', name=None)",
      "The number of bytes, or with `unit='UTF8_CHAR'` of characters.",
      [](const Tensor& x, std::string_view unit) { return strings::length(x, unit_named(unit)); });
  def(m, "substr(input, pos, len, unit='BYTE', name=None)",
      "At most `len` characters from `pos`, which counts from the end if it is negative.",
      [](const Tensor& x, const Tensor& position, const Tensor& count, std::string_view unit) {
        return strings::substr(x, position, count, unit_named(unit));
      });
  def(m, "regex_replace(input, pattern, rewrite, replace_global=True, name=None)",
      "Replaces the matches of an RE2 pattern.", &strings::regex_replace);
  def(m, "regex_full_match(input, pattern, name=None)",
      "Whether an RE2 pattern matches the whole of each string.", &strings::regex_full_match);
  def(m, "to_number(input, out_type=float32, name=None)", "The number that each string spells.",
      &strings::to_number);
  def(m,
      "as_string(input, precision=-1, scientific=False, shortest=False, width=-1, fill='', "
      "name=None)",
      "Each number or bool as a string.",
      [](const Tensor& x, int64_t precision, bool scientific, bool shortest, int64_t width,
         std::string_view fill) {
        if (fill.size() > 1) fail("as_string: the fill '{}' must be one character.", fill);
        return strings::as_string(
            x, {precision, scientific, shortest, width, fill.empty() ? '\0' : fill[0]});
      });
  def(m, "strings_format(template, inputs, placeholder='{}', summarize=3, name=None)",
      "A scalar: `template`, with each placeholder replaced by the next tensor's elements.",
      [](std::string_view text, nb::handle inputs, std::string_view placeholder, int edge_items) {
        std::vector<Tensor> values;
        const bool alone = is_tensor(inputs) || is_variable(inputs);
        for (nb::handle item : alone ? nb::make_tuple(inputs) : nb::tuple(inputs)) {
          values.push_back(to_tensor(item));
        }
        return strings::format(text, values, placeholder, edge_items);
      });
  def(m, "to_hash_bucket_fast(input, num_buckets, name=None)",
      "A number below `num_buckets` for each string, which is the same in every process.",
      &strings::to_hash_bucket_fast);
  def(m, "to_hash_bucket_strong(input, num_buckets, key, name=None)",
      "A number below `num_buckets` for each string, which depends on a `key` of two integers.",
      &strings::to_hash_bucket_strong);
}

EF_BINDINGS(lookup) {
  auto table = nb::class_<StaticHashTable>(m, "HashTable", "Maps keys to values.");
  def(m, "hash_table(keys, values, default_value)", "A table that does not change.",
      [](const Tensor& keys, const Tensor& values, const Tensor& default_value) {
        return StaticHashTable(keys, values, default_value);
      });
  def(table, "lookup(self, keys)", "The value of each key.",
      [](const StaticHashTable& self, const Tensor& keys) { return self.lookup(keys); });
  def(m, "_unique(x, out_idx)", "The distinct values, each element's index, and the counts.",
      [](const Tensor& x, DType index_type) {
        const Unique found = unique(x, index_type);
        return std::vector{found.values, found.indices, found.counts};
      });
  def(m, "searchsorted(~sorted_sequence, ~values, side='left', out_type=int32, name=None)",
      "Where each value would go in its row of `sorted_sequence`, on that side of its equals.",
      [](const Tensor& sorted, const Tensor& values, std::string_view side, DType index_type) {
        if (side != "left" && side != "right") {
          fail(ErrorKind::Value, "searchsorted: the side must be 'left' or 'right', not '{}'.",
               side);
        }
        return searchsorted(sorted, values, side == "right", index_type);
      });
}

}  // namespace ef::python
