#include "eagerflow/io/bytes.h"

#include <glob.h>

#include <algorithm>
#include <cstring>

#include "core/fail.h"
#include "eagerflow/core/host.h"
#include "eagerflow/io/file.h"
#include "io/file_error.h"
#include "io/operands.h"

namespace ef::io {
namespace {

/// The memory of a string scalar that knows which file it came from.
class FileContents final : public Buffer {
 public:
  explicit FileContents(const InputFile& file)
      : Buffer(&element), path(file.path()), bytes_(Buffer::allocate(file.size())) {
    file.read(0, file.size(), bytes_->data());
    element = {static_cast<const char*>(bytes_->data()), static_cast<size_t>(file.size())};
  }

  std::string_view element;
  const std::string path;

 private:
  Ref<Buffer> bytes_;
};

constexpr Primitive kReadFile{
    .name = "read_file",
    .infer =
        [](Inputs inputs, const Attrs&, OutputTypes& outputs) {
          require_string_scalar("read_file", "filename", inputs[0]);
          outputs.push_back({DType::String, {}});
        },
    .evaluate = [](Inputs inputs, const Attrs&) -> Outputs {
      const std::string path(only_string(inputs[0]));
      const BlockingRegion region;
      const auto contents = make_ref<FileContents>(InputFile(path));
      return {Tensor::share(DType::String, {}, contents, contents->data())};
    },
    .stateful = true,
};

constexpr Primitive kWriteFile{
    .name = "write_file",
    .infer =
        [](Inputs inputs, const Attrs&, OutputTypes& outputs) {
          require_string_scalar("write_file", "filename", inputs[0]);
          require_string_scalar("write_file", "contents", inputs[1]);
          outputs.push_back({bool_, {}});
        },
    .evaluate = [](Inputs inputs, const Attrs&) -> Outputs {
      const BlockingRegion region;
      write_file_atomically(std::string(only_string(inputs[0])), only_string(inputs[1]));
      return {constant(true)};
    },
    .stateful = true,
};

Outputs find_matching_files(Inputs inputs, const Attrs& /*attrs*/) {
  std::vector<std::string> paths;
  for (const std::string_view pattern : strings_in(inputs[0])) {
    glob_t found{};
    if (::glob(system_path(std::string(pattern)), GLOB_NOSORT, nullptr, &found) == 0) {
      for (const char* path : std::span(found.gl_pathv, found.gl_pathc)) paths.emplace_back(path);
    }
    ::globfree(&found);
  }
  std::vector<std::string_view> sorted(paths.begin(), paths.end());
  std::sort(sorted.begin(), sorted.end());
  return {constant(sorted)};
}

constexpr Primitive kMatchingFiles{
    .name = "matching_files",
    .infer =
        [](Inputs inputs, const Attrs&, OutputTypes& outputs) {
          require_strings("matching_files", "pattern", inputs[0]);
          outputs.push_back({DType::String, {none}});
        },
    .evaluate = find_matching_files,
    .stateful = true,
};

// Attrs: the dtype, whether it is little-endian, whether there is a fixed length, and that length.
void infer_decode_raw(Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
  require_strings("decode_raw", "input_bytes", inputs[0]);
  const auto dtype = attrs.as<DType>(0);
  if (dtype == DType::String) fail("decode_raw: `out_type` must be a type of numbers.");
  const Dim length = attrs[2] != 0 ? attrs.at(3) : none;
  const auto size = static_cast<int64_t>(item_size(dtype));
  if (length.known() && (length.value() <= 0 || length.value() % size != 0)) {
    fail("decode_raw: `fixed_length` must be a positive multiple of {}, but is {}.", size, length);
  }
  const Dim count = length.known() ? length.value() / size : none;
  outputs.push_back({dtype, joined_shape(inputs[0].shape(), {count})});
}

Outputs decode_raw_strings(Inputs inputs, const Attrs& attrs) {
  const auto strings = strings_in(inputs[0]);
  const auto dtype = attrs.as<DType>(0);
  const bool fixed = attrs[2] != 0;
  const int64_t size = item_size(dtype);
  const int64_t length = fixed ? attrs[3] : strings.empty() ? 0 : std::ssize(strings[0]);
  if (length % size != 0) {
    fail("decode_raw: {} bytes are not a whole number of {} values.", length, dtype);
  }
  Tensor result = Tensor::empty(dtype, joined_shape(inputs[0].shape(), {length / size}));
  char* const begin = result.mutable_data<char>();
  char* end = begin;
  for (const std::string_view bytes : strings) {
    if (!fixed && std::ssize(bytes) != length) {
      fail("decode_raw: one string has {} bytes and another {}. Pass `fixed_length`.", length,
           bytes.size());
    }
    std::fill(end + bytes.copy(end, length), end + length, 0);
    end += length;
  }
  for (char* item = begin; attrs[1] == 0 && item < end; item += size)
    std::reverse(item, item + size);
  if (dtype == bool_) normalize_bools({result.mutable_data<uint8_t>(), size_t(end - begin)});
  return {result};
}

constexpr Primitive kDecodeRaw{
    .name = "decode_raw", .infer = infer_decode_raw, .evaluate = decode_raw_strings};

constexpr std::string_view kBase64Digits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

std::string to_base64(std::string_view bytes, bool pad) {
  std::string text;
  uint32_t bits = 0;
  int count = 0;
  for (const unsigned char byte : bytes) {
    bits = bits << 8 | byte;
    for (count += 8; count >= 6; count -= 6) text += kBase64Digits[bits >> (count - 6) & 63];
  }
  if (count > 0) text += kBase64Digits[bits << (6 - count) & 63];
  while (pad && text.size() % 4 != 0) text += '=';
  return text;
}

std::string from_base64(std::string_view text) {
  std::string_view digits = text;
  for (int i = 0; i < 2 && text.size() % 4 == 0 && digits.ends_with('='); ++i) {
    digits.remove_suffix(1);
  }
  std::string bytes;
  uint32_t bits = 0;
  int count = 0;
  for (const char digit : digits) {
    const size_t value = kBase64Digits.find(digit);
    if (value == std::string_view::npos || digits.size() % 4 == 1) {
      fail("decode_base64: {} is not base64 with '-' and '_' in place of '+' and '/'.",
           excerpt_of(text));
    }
    bits = bits << 6 | value;
    count += 6;
    if (count >= 8) bytes += static_cast<char>(bits >> (count -= 8));
  }
  return bytes;
}

// Attrs: whether it encodes, and whether it pads.
constexpr Primitive kBase64{
    .name = "base64",
    .infer =
        [](Inputs inputs, const Attrs& attrs, OutputTypes& outputs) {
          require_strings(attrs[0] != 0 ? "encode_base64" : "decode_base64", "input", inputs[0]);
          outputs.push_back(inputs[0].type());
        },
    .evaluate = [](Inputs inputs, const Attrs& attrs) -> Outputs {
      std::vector<std::string> results;
      for (const std::string_view text : strings_in(inputs[0])) {
        results.push_back(attrs[0] != 0 ? to_base64(text, attrs[1] != 0) : from_base64(text));
      }
      return {constant(results, inputs[0].shape())};
    },
};

}  // namespace

void require_strings(std::string_view op, std::string_view argument, const Tensor& x) {
  if (x.dtype() == DType::String) return;
  fail("{}: `{}` must hold strings, but its dtype is {}.", op, argument, x.dtype());
}

void require_string_scalar(std::string_view op, std::string_view argument, const Tensor& x) {
  require_strings(op, argument, x);
  if (compatible(x.shape(), Shape())) return;
  fail("{}: `{}` must be one string, but its shape is {}.", op, argument, x.shape());
}

Shape joined_shape(const Shape& first, const Shape& second) {
  Shape shape = first;
  if (first.has_rank()) shape.append(second);
  return shape;
}

std::string excerpt_of(std::string_view bytes) {
  constexpr size_t kMostShown = 40;
  std::string text = "'";
  for (const unsigned char byte : bytes.substr(0, kMostShown)) {
    text += byte >= ' ' && byte <= '~' ? std::string(1, byte) : fmt::format("\\x{:02x}", byte);
  }
  return text + (bytes.size() > kMostShown ? "...'" : "'");
}

std::string_view source_file_of(const Tensor& contents) {
  const auto* file = dynamic_cast<const FileContents*>(contents.storage()->buffer.get());
  return file ? file->path : std::string_view();
}

Tensor read_file(const Tensor& path) { return dispatch(kReadFile, {path}); }

Tensor write_file(const Tensor& path, const Tensor& contents) {
  return dispatch(kWriteFile, {path, contents});
}

Tensor matching_files(const Tensor& patterns) { return dispatch(kMatchingFiles, {patterns}); }

Tensor decode_raw(const Tensor& bytes, DType dtype, bool little_endian, const Dim& fixed_length) {
  const bool fixed = fixed_length.known() || fixed_length.expression();
  return dispatch(kDecodeRaw, {bytes},
                  {enum_attr(dtype), little_endian, fixed, fixed ? fixed_length : Dim(0)});
}

Tensor encode_base64(const Tensor& bytes, bool pad) { return dispatch(kBase64, {bytes}, {1, pad}); }

Tensor decode_base64(const Tensor& text) { return dispatch(kBase64, {text}, {0, 0}); }

}  // namespace ef::io
