// Small operations on ASCII text.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace ef {

inline bool is_white_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

inline std::string_view stripped(std::string_view text) {
  while (!text.empty() && is_white_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_white_space(text.back())) text.remove_suffix(1);
  return text;
}

inline char lower_cased(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c; }

inline std::string lower_cased(std::string_view text) {
  std::string lowered(text);
  for (char& c : lowered) c = lower_cased(c);
  return lowered;
}

/// Adds to a list whose items have commas between them.
inline void append_item(std::string& list, std::string_view item) {
  list.append(list.empty() ? "" : ", ").append(item);
}

/// The first of "stem", "stem_1", "stem_2" and so on that is not among `taken`.
inline std::string unused_name(const std::string& stem, std::span<const std::string> taken) {
  for (int repeat = 0;; ++repeat) {
    const std::string name = repeat == 0 ? stem : stem + "_" + std::to_string(repeat);
    bool is_free = true;
    for (const std::string& other : taken) is_free = is_free && other != name;
    if (is_free) return name;
  }
}

}  // namespace ef
