// Random bytes hardly ever keep JSON valid. This works on the text, with no parser, so it reaches
// the JSON that is escaped inside strings as easily as the outer one.
#include <cctype>
#include <cstring>
#include <random>

#include "target.h"

namespace ef::fuzz {
namespace {

constexpr size_t kHeaderLengthBytes = 8;
constexpr const char* kAwkwardValues[] = {"-1",
                                          "-2",
                                          "11",
                                          "65536",
                                          "2147483647",
                                          "-2147483648",
                                          "4294967296",
                                          "4611686018427387904",
                                          "9223372036854775807",
                                          "-9223372036854775807",
                                          "-9223372036854775808",
                                          "1e308",
                                          "0.5",
                                          "null",
                                          "true",
                                          "false",
                                          "[]",
                                          "[0]",
                                          "[null]",
                                          "[1,1,1,1,1,1,1,1,1,1]"};

/// Views of a header's parts.
struct JsonParts {
  explicit JsonParts(std::string_view text) {
    std::vector<size_t> open;
    for (size_t at = 0; at < text.size(); ++at) {
      if (text[at] == '[' || text[at] == '{') open.push_back(at);
      if ((text[at] == ']' || text[at] == '}') && !open.empty()) {
        containers.push_back(text.substr(open.back(), at + 1 - open.back()));
        open.pop_back();
      }
      size_t end = at;
      while (end < text.size() && is_in_token(text[end])) ++end;
      if (end == at || at == 0 || end == text.size()) continue;
      const bool is_key = text.substr(end, 3).find("\":") != std::string_view::npos;
      if (!is_key) (text[at - 1] == '"' ? words : scalars).push_back(text.substr(at, end - at));
      at = end - 1;
    }
  }
  static bool is_in_token(unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.' || c == '/';
  }

  std::vector<std::string_view> scalars, words, containers;
};

std::string_view header_of(std::string_view file) {
  if (file.size() < kHeaderLengthBytes) return {};
  uint64_t length = 0;
  std::memcpy(&length, file.data(), sizeof length);
  return file.substr(kHeaderLengthBytes, length);
}

}  // namespace

std::string mutate_json_header(std::string_view file, std::string_view donor, unsigned seed) {
  std::minstd_rand random(seed);
  const auto any_of = [&](const auto& items) {
    return std::empty(items) ? std::string_view() : items[random() % std::size(items)];
  };
  const std::string_view header = header_of(file);
  const JsonParts own(header), given(header_of(donor));
  std::string_view old;
  std::string replacement;
  switch (random() % 8) {
    case 0:
    case 1:
      old = any_of(own.scalars);
      replacement = std::to_string(random() % 8);
      break;
    case 2:
      old = any_of(own.scalars);
      replacement = any_of(kAwkwardValues);
      break;
    case 3:
    case 4:
      old = any_of(own.words);
      replacement = any_of(given.words);
      break;
    case 5:
      old = any_of(own.containers);
      replacement = random() % 4 == 0 ? any_of(kAwkwardValues) : any_of(given.containers);
      break;
    default:
      // An item of a list is repeated or dropped.
      old = any_of(random() % 2 == 0 ? own.scalars : own.containers);
      if (old.empty() || old.begin() == header.begin() || old.data()[-1] == ':') return {};
      if (old.data()[-1] == ',' && random() % 2 == 0) {
        old = {old.data() - 1, old.size() + 1};
      } else {
        replacement = std::string(old) + "," + std::string(old);
      }
  }
  if (old.empty()) return {};
  std::string result(file);
  result.replace(old.data() - file.data(), old.size(), replacement);
  const uint64_t length = header.size() - old.size() + replacement.size();
  std::memcpy(result.data(), &length, sizeof length);
  return result;
}

}  // namespace ef::fuzz
