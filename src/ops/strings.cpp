// String ops that treat each element on its own.
#include <farmhash.h>
#include <locale.h>  // NOLINT(modernize-deprecated-headers): newlocale is POSIX's
#include <re2/re2.h>
#include <wctype.h>  // NOLINT(modernize-deprecated-headers): so is towlower_l

#include <charconv>
#include <cstdio>
#include <memory>

#include "cpu/sip_hash.h"
#include "eagerflow/core/threads.h"
#include "eagerflow/ops/create.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/shape.h"
#include "ops/parse_number.h"
#include "ops/texts.h"

namespace ef::strings {
namespace {

void append_in_case(std::string& out, std::string_view text, bool upper, Unit unit) {
  if (unit == Unit::Byte) {
    const size_t begin = out.size();
    out += text;
    const char first = upper ? 'a' : 'A';
    // Compilers vectorise a loop that leaves no remainder.
    const size_t padded = (text.size() + 15) & -16;
    out.resize(begin + padded);
    char* letters = out.data() + begin;
    for (size_t i = 0; i < padded; ++i) {
      const char c = letters[i];
      letters[i] = static_cast<char>(static_cast<uint8_t>(c - first) < 26 ? c ^ 0x20 : c);
    }
    out.resize(begin + text.size());
    return;
  }
  static const locale_t locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (!locale) fail(ErrorKind::Unimplemented, "strings: the system has no C.UTF-8 locale.");
  while (!text.empty()) {
    const char32_t c = take_character(text);
    append_character(out, upper ? towupper_l(c, locale) : towlower_l(c, locale));
  }
}

/// Attrs: whether to upper case, and the Unit.
constexpr Primitive kChangeCase{
    .name = "change_case",
    .infer = infer_per_string<DType::String>,
    .evaluate = [](Inputs inputs, const Attrs& attrs) -> Outputs {
      const auto texts = texts_of(inputs[0]);
      return {build_texts(inputs[0].shape(), [&](int64_t i, std::string& out) {
        append_in_case(out, texts[i], attrs[0] != 0, attrs.as<Unit>(1));
      })};
    },
};

template <class Result, class Function>
void transform_strings(const KernelCall& call, const Function& function) {
  const auto* texts = call.inputs[0].as<const std::string_view>();
  auto* out = call.outputs[0].as<Result>();
  parallel_for(call.outputs[0].count(), 2, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) out[i] = function(texts[i]);
  });
}

constexpr Primitive kStripStrings{
    .name = "strip_strings",
    .infer = infer_per_string<DType::String>,
    .kernel = [](const KernelCall& call) { transform_strings<std::string_view>(call, stripped); },
};

bool continues_character(char byte) { return (byte & 0xC0) == 0x80; }

int64_t length_in(std::string_view text, Unit unit) {
  auto count = static_cast<int64_t>(text.size());
  if (unit == Unit::Utf8) {
    for (char byte : text) count -= continues_character(byte);
  }
  return count;
}

/// How many bytes the first `count` characters take, if there are as many.
size_t bytes_of_first(std::string_view text, uint64_t count, Unit unit) {
  if (unit == Unit::Byte) return count < text.size() ? count : text.size();
  size_t end = 0;
  while (end < text.size() && (continues_character(text[end]) || count-- > 0)) ++end;
  return end;
}

constexpr Primitive kStringLength{
    .name = "string_length",
    .infer = infer_per_string<int32>,
    .kernel =
        [](const KernelCall& call) {
          transform_strings<int32_t>(call, [&](std::string_view text) {
            return static_cast<int32_t>(length_in(text, call.attrs.as<Unit>(0)));
          });
        },
};

/// Inputs: strings, positions and counts, all of one shape.
constexpr Primitive kSubstr{
    .name = "substr",
    .infer = infer_per_string<DType::String>,
    .evaluate = [](Inputs inputs, const Attrs& attrs) -> Outputs {
      const auto texts = texts_of(inputs[0]);
      const auto positions = inputs[1].values<int64_t>();
      const auto counts = inputs[2].values<int64_t>();
      const auto unit = attrs.as<Unit>(0);
      return {build_texts(inputs[0].shape(), [&](int64_t i, std::string& out) {
        const int64_t size = length_in(texts[i], unit);
        const int64_t begin = positions[i] < 0 ? positions[i] + size : positions[i];
        if (begin < 0 || begin > size) {
          fail("strings.substr: the position {} lies outside '{}'.", positions[i], texts[i]);
        }
        const std::string_view rest = texts[i].substr(bytes_of_first(texts[i], begin, unit));
        out += rest.substr(0, bytes_of_first(rest, counts[i], unit));
      })};
    },
};

re2::StringPiece piece_of(std::string_view text) { return {text.data(), text.size()}; }

/// Each thread keeps its latest patterns, since compiling one costs as much as many matches.
const RE2& compiled_pattern(std::string_view text) {
  constexpr int kKept = 16;
  thread_local std::unique_ptr<RE2> kept[kKept];
  thread_local int next = 0;
  for (const auto& expression : kept) {
    if (expression && expression->pattern() == text) return *expression;
  }
  auto fresh = std::make_unique<RE2>(piece_of(text), RE2::Quiet);
  if (!fresh->ok()) fail("strings: the pattern '{}' is invalid: {}.", text, fresh->error());
  next = (next + 1) % kKept;
  kept[next] = std::move(fresh);
  return *kept[next];
}

constexpr Primitive kRegexReplace{
    .name = "regex_replace",
    .infer = infer_per_string<DType::String>,
    .evaluate = [](Inputs inputs, const Attrs& attrs) -> Outputs {
      const auto texts = texts_of(inputs[0]);
      const std::string_view source = texts_of(inputs[1])[0];
      compiled_pattern(source);  // an invalid one is an error even without texts
      const re2::StringPiece rewrite = piece_of(texts_of(inputs[2])[0]);
      const auto append = [&](int64_t i, std::string& out) {
        const RE2& pattern = compiled_pattern(source);
        std::string text(texts[i]);
        if (attrs[0] != 0) {
          RE2::GlobalReplace(&text, pattern, rewrite);
        } else {
          RE2::Replace(&text, pattern, rewrite);
        }
        out += text;
      };
      return {build_texts(inputs[0].shape(), append, 100)};
    },
};

constexpr Primitive kRegexFullMatch{
    .name = "regex_full_match",
    .infer = infer_per_string<bool_>,
    .evaluate = [](Inputs inputs, const Attrs&) -> Outputs {
      const RE2& pattern = compiled_pattern(texts_of(inputs[1])[0]);
      Tensor matches = Tensor::empty(bool_, inputs[0].shape());
      bool* out = matches.mutable_data<bool>();
      for (std::string_view text : texts_of(inputs[0])) {
        *out++ = RE2::FullMatch(piece_of(text), pattern);
      }
      return {matches};
    },
};

template <class T>
Tensor parsed_numbers(const Tensor& x) {
  Tensor numbers = Tensor::empty(dtype_of<T>(), x.shape());
  T* out = numbers.mutable_data<T>();
  for (std::string_view given : texts_of(x)) {
    if (!parse_number(given, *out)) {
      fail("strings.to_number: '{}' is not a number of dtype {}.", given, dtype_of<T>());
    }
    ++out;
  }
  return numbers;
}

constexpr Primitive kStringToNumber{
    .name = "string_to_number",
    .infer =
        [](Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
          outputs.emplace_back(attrs.as<DType>(0), inputs[0].shape());
        },
    .evaluate = [](Inputs inputs, const Attrs& attrs) -> Outputs {
      const auto dtype = attrs.as<DType>(0);
      const auto parse = dtype == float32   ? parsed_numbers<float>
                         : dtype == float64 ? parsed_numbers<double>
                         : dtype == int32   ? parsed_numbers<int32_t>
                                            : parsed_numbers<int64_t>;
      return {parse(inputs[0])};
    },
};

/// Inputs: bools or numbers of 64 bits, and printf's format for one.
constexpr Primitive kNumberToString{
    .name = "number_to_string",
    .infer = infer_per_string<DType::String>,
    .evaluate = [](Inputs inputs, const Attrs&) -> Outputs {
      const View x = inputs[0].view();
      const std::string format(texts_of(inputs[1])[0]);
      const bool plain = format == "%f" || format == "%lld";
      const auto print = [&](int64_t i, char* to, size_t room) {
        if (x.dtype == bool_) return std::snprintf(to, room, x.as<bool>()[i] ? "true" : "false");
        if (plain) {
          const auto [end, error] =
              x.dtype == float64
                  ? std::to_chars(to, to + room - 1, x.as<double>()[i], std::chars_format::fixed, 6)
                  : std::to_chars(to, to + room - 1, x.as<int64_t>()[i]);
          if (error == std::errc()) return static_cast<int>(end - to);
        }
        if (x.dtype == float64) return std::snprintf(to, room, format.c_str(), x.as<double>()[i]);
        return std::snprintf(to, room, format.c_str(), x.as<long long>()[i]);
      };
      std::string text(32, 0);
      return {build_texts(inputs[0].shape(), [&](int64_t i, std::string& out) {
        const auto size = static_cast<size_t>(print(i, text.data(), text.size()));
        if (size >= text.size()) {
          text.resize(size + 1);
          print(i, text.data(), text.size());
        }
        out.append(text, 0, size);
      })};
    },
};

/// Inputs: the texts around the values, then the values. Attrs: the edge items.
constexpr Primitive kFormatStrings{
    .name = "format_strings",
    .infer = [](Inputs, const Attrs&,
                OutputTypes& outputs) { outputs.emplace_back(DType::String, Shape()); },
    .evaluate = [](Inputs inputs, const Attrs& attrs) -> Outputs {
      const auto around = texts_of(inputs[0]);
      std::string text(around[0]);
      for (size_t i = 1; i < inputs.size(); ++i) {
        text += format_elements(inputs[i], static_cast<int>(attrs[0]));
        text += around[i];
      }
      return {constant(text)};
    },
};

constexpr Primitive kHashBucket{
    .name = "hash_bucket",
    .infer = infer_per_string<int64>,
    .kernel =
        [](const KernelCall& call) {
          transform_strings<uint64_t>(call, [&](std::string_view text) {
            return util::Fingerprint64(text.data(), text.size()) % call.attrs[0];
          });
        },
};

/// Attrs: the number of buckets, and the two words of the key.
constexpr Primitive kKeyedHashBucket{
    .name = "keyed_hash_bucket",
    .infer = infer_per_string<int64>,
    .kernel =
        [](const KernelCall& call) {
          transform_strings<uint64_t>(call, [&](std::string_view text) {
            return cpu::sip_hash(text, call.attrs[1], call.attrs[2]) % call.attrs[0];
          });
        },
};

}  // namespace

Tensor lower(const Tensor& x, Unit unit) {
  return dispatch(kChangeCase, {checked_strings("strings.lower", x)}, {false, enum_attr(unit)});
}

Tensor upper(const Tensor& x, Unit unit) {
  return dispatch(kChangeCase, {checked_strings("strings.upper", x)}, {true, enum_attr(unit)});
}

Tensor strip(const Tensor& x) {
  return dispatch(kStripStrings, {checked_strings("strings.strip", x)});
}

Tensor length(const Tensor& x, Unit unit) {
  return dispatch(kStringLength, {checked_strings("strings.length", x)}, {enum_attr(unit)});
}

Tensor substr(const Tensor& x, const Tensor& position, const Tensor& count, Unit unit) {
  check_dtype("strings.substr", position.dtype(), kIndexTypes);
  check_dtype("strings.substr", count.dtype(), kIndexTypes);
  const Tensor positions = cast(position, int64) + zeros_like(x, int64) + zeros_like(count, int64);
  return dispatch(kSubstr,
                  {broadcast_to(checked_strings("strings.substr", x), positions.shape()), positions,
                   broadcast_to(cast(count, int64), positions.shape())},
                  {enum_attr(unit)});
}

Tensor regex_replace(const Tensor& x, const Tensor& pattern, const Tensor& rewrite,
                     bool replace_all) {
  constexpr std::string_view kOp = "strings.regex_replace";
  return dispatch(kRegexReplace,
                  {checked_strings(kOp, x), checked_text(kOp, "pattern", pattern),
                   checked_text(kOp, "rewrite", rewrite)},
                  {replace_all});
}

Tensor regex_full_match(const Tensor& x, const Tensor& pattern) {
  constexpr std::string_view kOp = "strings.regex_full_match";
  return dispatch(kRegexFullMatch,
                  {checked_strings(kOp, x), checked_text(kOp, "pattern", pattern)});
}

Tensor to_number(const Tensor& x, DType dtype) {
  check_dtype("strings.to_number", dtype, kIndexTypes | dtype_range(float32, float64));
  return dispatch(kStringToNumber, {checked_strings("strings.to_number", x)}, {enum_attr(dtype)});
}

Tensor as_string(const Tensor& x, const NumberFormat& format) {
  if (x.dtype() == DType::String) return identity(x);
  const bool real = is_floating(x.dtype());
  if (!real && (format.precision >= 0 || format.scientific || format.shortest)) {
    fail("as_string: a precision or a notation does not apply to {}.", x.dtype());
  }
  if (format.scientific && format.shortest) fail("as_string: choose scientific or shortest.");
  constexpr int64_t kWidest = 1 << 20;
  if (format.width > kWidest || format.precision > kWidest) {
    fail("as_string: the width {} or the precision {} is too large.", format.width,
         format.precision);
  }
  std::string text = "%";
  if (format.fill != 0) {
    if (std::string_view(" +-0#").find(format.fill) == std::string_view::npos) {
      fail("as_string: the fill must be one of ' +-0#', but is '{}'.", format.fill);
    }
    text += format.fill;
  }
  if (format.width > 0) text += std::to_string(format.width);
  if (format.precision >= 0) text += fmt::format(".{}", format.precision);
  text += !real               ? (x.dtype() == uint64 ? "llu" : "lld")
          : format.scientific ? "e"
          : format.shortest   ? "g"
                              : "f";
  const DType wide = real ? float64 : x.dtype() == bool_ ? bool_ : int64;
  return dispatch(kNumberToString, {cast(x, wide), constant(text)});
}

Tensor format(std::string_view text, Inputs values, std::string_view placeholder, int edge_items) {
  if (placeholder.empty()) fail(ErrorKind::Value, "strings.format: the placeholder is empty.");
  std::vector<std::string_view> around;
  for (size_t end = 0; end != std::string_view::npos;) {
    end = text.find(placeholder);
    around.push_back(text.substr(0, end));
    if (end != std::string_view::npos) text.remove_prefix(end + placeholder.size());
  }
  if (around.size() != values.size() + 1) {
    fail(ErrorKind::Value, "strings.format: there are {} placeholders for {} tensors.",
         around.size() - 1, values.size());
  }
  std::vector<Tensor> inputs(1, constant(around));
  inputs.insert(inputs.end(), values.begin(), values.end());
  return dispatch(kFormatStrings, inputs, {edge_items});
}

Tensor to_hash_bucket_fast(const Tensor& x, int64_t buckets) {
  if (buckets < 1) fail("to_hash_bucket_fast: there must be a bucket, but there are {}.", buckets);
  return dispatch(kHashBucket, {checked_strings("to_hash_bucket_fast", x)}, {buckets});
}

Tensor to_hash_bucket_strong(const Tensor& x, int64_t buckets, const std::vector<int64_t>& key) {
  if (buckets < 1 || key.size() != 2) {
    fail("to_hash_bucket_strong: expected some buckets and a key of 2 numbers, but got {} and {}.",
         buckets, key.size());
  }
  return dispatch(kKeyedHashBucket, {checked_strings("to_hash_bucket_strong", x)},
                  {buckets, key[0], key[1]});
}

}  // namespace ef::strings
