#include "io/json.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/fail.h"

namespace ef {
namespace {

constexpr size_t kMaxJsonDepth = 200;
constexpr const char* kJsonKindNames[] = {"null",     "a boolean", "an integer", "a number",
                                          "a string", "an array",  "an object"};

/// Receives the parser's events.
class JsonBuilder {
 public:
  Json result;

  bool null() { return place({}); }
  bool boolean(bool value) { return place(value); }
  bool number_integer(int64_t value) { return place(value); }
  bool number_unsigned(uint64_t value) {
    return value > INT64_MAX ? place(static_cast<double>(value)) : place(value);
  }
  bool number_float(double value, const std::string& /*text*/) { return place(value); }
  bool string(std::string& text) { return place(std::move(text)); }
  static bool binary(nlohmann::json::binary_t& /*bytes*/) { return false; }
  bool start_object(size_t /*size*/) { return open(Json::object()); }
  bool start_array(size_t /*size*/) { return open(Json::array()); }
  bool end_object() { return end_array(); }
  bool end_array() {
    Json finished = std::move(open_.back().container);
    open_.pop_back();
    return place(std::move(finished));
  }
  bool key(std::string& text) {
    open_.back().key = std::move(text);
    return true;
  }
  static bool parse_error(size_t position, const std::string& /*token*/,
                          const std::exception& /*error*/) {
    fail(ErrorKind::DataLoss, "the JSON text is not valid at byte {}.", position);
  }

 private:
  struct Level {
    Json container;
    std::string key;
  };

  bool open(Json container) {
    if (open_.size() == kMaxJsonDepth) {
      fail(ErrorKind::DataLoss, "the JSON text nests deeper than {} levels.", kMaxJsonDepth);
    }
    open_.push_back({std::move(container), {}});
    return true;
  }
  bool place(Json value) {
    if (open_.empty()) {
      result = std::move(value);
    } else if (Level& level = open_.back(); level.container.kind() == Json::Kind::Array) {
      level.container.push(std::move(value));
    } else {
      level.container.add(std::move(level.key), std::move(value));
    }
    return true;
  }

  std::vector<Level> open_;
};

void append_json_string(std::string_view text, std::string& out) {
  out += '"';
  for (const char c : text) {
    if (static_cast<unsigned char>(c) < 0x20) {
      out += fmt::format("\\u{:04x}", static_cast<int>(c));
      continue;
    }
    if (c == '"' || c == '\\') out += '\\';
    out += c;
  }
  out += '"';
}

std::string json_number(double value) {
  if (std::isnan(value)) return "\"nan\"";
  if (std::isinf(value)) return value > 0 ? "\"inf\"" : "\"-inf\"";
  const std::string text = fmt::format("{}", value);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

}  // namespace

Json::Json() = default;
Json::Json(std::string text) : kind_(Kind::Text), text_(std::move(text)) {}
Json::Json(const Json& other) = default;
Json::Json(Json&& other) noexcept = default;
Json::~Json() = default;

Json& Json::operator=(Json other) noexcept {
  kind_ = other.kind_;
  integer_ = other.integer_;
  real_ = other.real_;
  text_.swap(other.text_);
  items_.swap(other.items_);
  keys_.swap(other.keys_);
  return *this;
}

Json Json::array() {
  Json value;
  value.kind_ = Kind::Array;
  return value;
}

Json Json::object() {
  Json value;
  value.kind_ = Kind::Object;
  return value;
}

Json Json::parse(std::string_view text) {
  JsonBuilder builder;
  nlohmann::json::sax_parse(text.data(), text.data() + text.size(), &builder);
  return std::move(builder.result);
}

std::string Json::dump() const {
  std::string text;
  dump_to(text);
  return text;
}

void Json::dump_to(std::string& out) const {
  if (kind_ == Kind::Null) out += "null";
  if (kind_ == Kind::Bool) out += integer_ ? "true" : "false";
  if (kind_ == Kind::Integer) out += std::to_string(integer_);
  if (kind_ == Kind::Real) out += json_number(real_);
  if (kind_ == Kind::Text) append_json_string(text_, out);
  if (kind_ < Kind::Array) return;
  out += kind_ == Kind::Array ? '[' : '{';
  for (size_t i = 0; i < items_.size(); ++i) {
    if (i > 0) out += ',';
    if (kind_ == Kind::Object) {
      append_json_string(keys_[i], out);
      out += ':';
    }
    items_[i].dump_to(out);
  }
  out += kind_ == Kind::Array ? ']' : '}';
}

void Json::expect(Kind kind) const {
  if (kind_ == kind) return;
  fail(ErrorKind::DataLoss, "expected {} in the JSON text, but found {}.",
       kJsonKindNames[static_cast<int>(kind)], kJsonKindNames[static_cast<int>(kind_)]);
}

bool Json::as_bool() const {
  expect(Kind::Bool);
  return integer_ != 0;
}

int64_t Json::as_integer() const {
  expect(Kind::Integer);
  return integer_;
}

double Json::as_real() const {
  if (kind_ == Kind::Integer) return static_cast<double>(integer_);
  if (text_ == "nan") return NAN;
  if (text_ == "inf") return INFINITY;
  if (text_ == "-inf") return -INFINITY;
  expect(Kind::Real);
  return real_;
}

const std::string& Json::as_text() const {
  expect(Kind::Text);
  return text_;
}

const std::vector<Json>& Json::items() const {
  if (kind_ != Kind::Object) expect(Kind::Array);
  return items_;
}

const std::vector<std::string>& Json::keys() const {
  expect(Kind::Object);
  return keys_;
}

const Json* Json::find(std::string_view key) const {
  for (size_t i = 0; i < keys().size(); ++i) {
    if (keys_[i] == key) return &items_[i];
  }
  return nullptr;
}

const Json& Json::at(std::string_view key) const {
  const Json* item = find(key);
  if (!item) fail(ErrorKind::DataLoss, "an object in the JSON text lacks the key '{}'.", key);
  return *item;
}

Json& Json::push(Json item) {
  expect(Kind::Array);
  items_.push_back(std::move(item));
  return *this;
}

Json& Json::add(std::string key, Json item) {
  expect(Kind::Object);
  keys_.push_back(std::move(key));
  items_.push_back(std::move(item));
  return *this;
}

}  // namespace ef
