// JSON values. The parser is slow to compile, so it stays behind this header.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace ef {

/// Whatever is not as the caller expects (a syntax error, a missing key, another kind) is a
/// DataLoss error, since JSON comes from files.
class Json {
 public:
  enum class Kind : uint8_t { Null, Bool, Integer, Real, Text, Array, Object };

  Json();
  template <class T>
  requires std::is_arithmetic_v<T> Json(T number) : Json() {
    if constexpr (std::is_floating_point_v<T>) {
      kind_ = Kind::Real;
      real_ = number;
    } else {
      kind_ = std::is_same_v<T, bool> ? Kind::Bool : Kind::Integer;
      integer_ = static_cast<int64_t>(number);
    }
  }
  /// The text must be UTF-8.
  Json(std::string text);
  Json(std::string_view text) : Json(std::string(text)) {}
  Json(const char* text) : Json(std::string(text)) {}
  static Json array();
  static Json object();
  Json(const Json& other);
  Json(Json&& other) noexcept;
  Json& operator=(Json other) noexcept;
  ~Json();

  /// Refuses nesting deeper than 200 levels.
  static Json parse(std::string_view text);
  /// On one line. NaN and infinities become the strings "nan", "inf" and "-inf".
  std::string dump() const;

  Kind kind() const { return kind_; }
  bool is_null() const { return kind_ == Kind::Null; }
  bool as_bool() const;
  int64_t as_integer() const;
  /// Also takes an integer, and the strings that dump() writes.
  double as_real() const;
  const std::string& as_text() const;

  /// The items of an array or an object, in order.
  const std::vector<Json>& items() const;
  /// An object's keys, parallel to items().
  const std::vector<std::string>& keys() const;
  /// An object's item, or null. It takes linear time.
  const Json* find(std::string_view key) const;
  const Json& at(std::string_view key) const;

  /// Appends to an array, and returns the array.
  Json& push(Json item);
  /// Appends to an object that does not have `key` yet, and returns the object.
  Json& add(std::string key, Json item);

 private:
  void expect(Kind kind) const;
  void dump_to(std::string& out) const;

  Kind kind_ = Kind::Null;
  int64_t integer_ = 0;
  double real_ = 0;
  std::string text_;
  std::vector<Json> items_;
  std::vector<std::string> keys_;
};

}  // namespace ef
