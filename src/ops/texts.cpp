#include "ops/texts.h"

#include "core/allocator.h"
#include "eagerflow/core/threads.h"

namespace ef::strings {

char32_t take_character(std::string_view& text) {
  const auto first = static_cast<uint8_t>(text.front());
  text.remove_prefix(1);
  if (first < 0x80) return first;
  if (first < 0xC2 || first > 0xF4) return kReplacementCharacter;
  const int following = first < 0xE0 ? 1 : first < 0xF0 ? 2 : 3;
  char32_t code_point = first & (0x3F >> following);
  for (int i = 0; i < following; ++i) {
    if (text.empty() || (text.front() & 0xC0) != 0x80) return kReplacementCharacter;
    code_point = code_point << 6 | (text.front() & 0x3F);
    text.remove_prefix(1);
  }
  constexpr char32_t kLeast[] = {0, 0x80, 0x800, 0x10000};
  const bool surrogate = code_point >> 11 == 0x1B;
  const bool valid = code_point >= kLeast[following] && code_point <= 0x10FFFF && !surrogate;
  return valid ? code_point : kReplacementCharacter;
}

void append_character(std::string& text, char32_t code_point) {
  if (code_point > 0x10FFFF || code_point >> 11 == 0x1B) code_point = kReplacementCharacter;
  const int following = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
  constexpr uint8_t kLead[] = {0, 0xC0, 0xE0, 0xF0};
  text += static_cast<char>(kLead[following] | code_point >> 6 * following);
  for (int i = following - 1; i >= 0; --i) {
    text += static_cast<char>(0x80 | (code_point >> 6 * i & 0x3F));
  }
}

void TextBuilder::list(std::string_view* texts) const {
  for (size_t i = 0, begin = 0; i < ends_.size(); begin = ends_[i++]) {
    texts[i] = {bytes.data() + begin, ends_[i] - begin};
  }
}

Tensor TextBuilder::finish(const Shape& shape) const {
  const Scratch<std::string_view> texts(count());
  list(texts.data());
  return Tensor::copy_of(DType::String, shape, texts.data());
}

Tensor build_texts(const Shape& shape, FunctionRef<void(int64_t, std::string&)> append,
                   double nanoseconds_each) {
  const int64_t count = shape.size().value();
  const int parts = worthwhile_parts(nanoseconds_each * static_cast<double>(count));
  std::vector<TextBuilder> builders(parts);
  run_tasks(parts, [&](int part) {
    // Neighbours in the vector share a cache line.
    TextBuilder builder;
    for (int64_t i = count * part / parts, end = count * (part + 1) / parts; i < end; ++i) {
      append(i, builder.bytes);
      builder.end_element();
    }
    builders[part] = std::move(builder);
  });
  const Scratch<std::string_view> texts(count);
  for (int part = 0; part < parts; ++part) builders[part].list(texts.data() + count * part / parts);
  return Tensor::copy_of(DType::String, shape, texts.data());
}

}  // namespace ef::strings
