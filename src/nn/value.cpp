#include "eagerflow/nn/value.h"

#include <cmath>

#include "core/fail.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/shape.h"

namespace ef {

struct Value::Contents {
  std::string text;
  std::vector<Value> items;
  std::vector<std::string> keys;
  Variable variable;
};

Value::Value(std::string text) : kind_(Kind::Text), contents_(new Contents{std::move(text)}) {}

Value::Value(const Shape& shape) {
  if (!shape.has_rank()) return;
  std::vector<Value> sizes;
  for (int64_t size : shape.values()) sizes.push_back(size == Dim::kUnknown ? Value() : size);
  *this = list(std::move(sizes));
  kind_ = Kind::Shape;
}

Value::Value(Nest tensors)
    : kind_(tensors.is_none() ? Kind::None : Kind::Tensors), tensors_(std::move(tensors)) {}

Value::Value(const Variable& variable) {
  if (!variable.defined()) return;
  contents_ = new Contents{.variable = variable};
  kind_ = Kind::Variable;
}

Value::Value(AnyHandle object)
    : kind_(object ? Kind::Object : Kind::None), object_(std::move(object)) {}

Value Value::list(std::vector<Value> items) {
  Value value;
  value.contents_ = new Contents{.items = std::move(items)};
  value.kind_ = Kind::List;
  return value;
}

Value Value::tuple(std::vector<Value> items) {
  Value value = list(std::move(items));
  value.kind_ = Kind::Tuple;
  return value;
}

Value Value::dict(std::vector<std::pair<std::string, Value>> items) {
  Value value = list({});
  value.kind_ = Kind::Dict;
  for (auto& [key, item] : items) {
    value.contents_->keys.push_back(std::move(key));
    value.contents_->items.push_back(std::move(item));
  }
  return value;
}

// Copies share no contents, so that each Handle has one owner, as the host's collector needs.
Value::Value(const Value& other)
    : kind_(other.kind_),
      integer_(other.integer_),
      tensors_(other.tensors_),
      object_(other.object_),
      contents_(other.contents_ ? new Contents(*other.contents_) : nullptr) {}

Value::Value(Value&& other) noexcept
    : kind_(std::exchange(other.kind_, Kind::None)),
      integer_(other.integer_),
      tensors_(std::move(other.tensors_)),
      object_(std::move(other.object_)),
      contents_(std::exchange(other.contents_, nullptr)) {}

Value& Value::operator=(Value other) noexcept {
  kind_ = other.kind_;
  integer_ = other.integer_;
  tensors_ = std::move(other.tensors_);
  object_ = std::move(other.object_);
  std::swap(contents_, other.contents_);
  return *this;
}

Value::~Value() { delete contents_; }

void Value::fail_expecting(std::string_view expected) const {
  fail(ErrorKind::Value, "expected {}, but got {}.", expected, to_string(*this));
}

bool Value::as_bool() const { return !is_none() && as_real() != 0; }

int64_t Value::as_integer() const {
  if (kind_ == Kind::Bool || kind_ == Kind::Integer) return integer_;
  if (kind_ == Kind::Real || kind_ == Kind::Tensors || kind_ == Kind::Variable) {
    const double number = as_real();
    if (number == std::floor(number) && std::abs(number) < 0x1p63) return int64_t(number);
  }
  fail_expecting("an integer");
}

double Value::as_real() const {
  if (is_number()) return kind_ == Kind::Real ? real_ : static_cast<double>(integer_);
  if (kind_ == Kind::Variable) return contents_->variable.snapshot().item();
  if (!tensors_.is_tensor()) fail_expecting("a number");
  return tensors_.tensor().item();
}

const std::string& Value::as_text() const {
  if (!is_text()) fail_expecting("a string");
  return contents_->text;
}

Shape Value::as_shape() const {
  if (is_none()) return Shape::unknown_rank();
  if (tensors_.is_tensor()) return tensors_.tensor().as_shape();
  if (kind_ == Kind::Integer) return {integer_};
  if (!is_sequence()) fail_expecting("a shape");
  Shape shape;
  for (const Value& size : items()) {
    if (size.is_sequence()) fail_expecting("one shape");
    shape.push_back(size.is_none() ? none : Dim(size.as_integer()));
  }
  return shape;
}

Nest Value::as_nest() const {
  switch (kind_) {
    case Kind::None:
    case Kind::Tensors:
      return tensors_;
    case Kind::Bool:
      return constant(integer_ != 0);
    case Kind::Integer:
      return Tensor::integer(integer_, integer_ == int32_t(integer_) ? int32 : int64);
    case Kind::Real:
      return Tensor::scalar(real_);
    case Kind::Text:
      return constant(std::string_view(contents_->text));
    case Kind::Variable:
      return contents_->variable.value();
    case Kind::Object:
      fail_expecting("tensors");
    case Kind::Dict: {
      std::vector<std::pair<std::string, Nest>> nests;
      for (size_t i = 0; i < keys().size(); ++i)
        nests.emplace_back(keys()[i], items()[i].as_nest());
      return Nest::dict(std::move(nests));
    }
    default: {
      std::vector<Nest> nests;
      for (const Value& item : items()) nests.push_back(item.as_nest());
      return kind_ == Kind::List ? Nest::list(std::move(nests)) : Nest::tuple(std::move(nests));
    }
  }
}

Tensor Value::as_tensor(DType dtype) const {
  if (kind_ == Kind::Integer && is_integer(dtype)) return Tensor::integer(as_integer(), dtype);
  if (is_number()) return Tensor::scalar(as_real(), dtype);
  if (!is_sequence()) return cast(as_nest().tensor(), dtype);
  std::vector<Tensor> rows;
  for (const Value& item : items()) rows.push_back(item.as_tensor(dtype));
  return rows.empty() ? Tensor::empty(dtype, {0}) : stack(rows);
}

Variable Value::as_variable() const {
  if (is_none()) return {};
  if (kind_ != Kind::Variable) fail_expecting("a variable");
  return contents_->variable;
}

std::span<const Value> Value::items() const {
  return contents_ ? contents_->items : std::span<const Value>();
}

std::span<const std::string> Value::keys() const {
  return contents_ ? contents_->keys : std::span<const std::string>();
}

const Value* Value::find(std::string_view key) const {
  for (size_t i = 0; i < keys().size(); ++i) {
    if (keys()[i] == key) return &items()[i];
  }
  return nullptr;
}

Value Value::map(FunctionRef<Nest(const Tensor&)> transform) const {
  if (kind_ == Kind::Tensors) return tensors_.map(transform);
  Value result = *this;
  if (result.contents_) {
    for (Value& item : result.contents_->items) item = item.map(transform);
  }
  return result;
}

void Value::visit_handles(HandleVisitor visit) {
  if (object_) visit(object_);
  if (!contents_) return;
  for (Value& item : contents_->items) item.visit_handles(visit);
}

std::string to_string(const Value& value) {
  using Kind = Value::Kind;
  switch (value.kind()) {
    case Kind::None:
      return "None";
    case Kind::Bool:
      return value.as_bool() ? "True" : "False";
    case Kind::Integer:
      return std::to_string(value.as_integer());
    case Kind::Real:
      return fmt::format("{}", value.as_real());
    case Kind::Text:
      return "'" + value.as_text() + "'";
    case Kind::Shape:
      return to_string(value.as_shape());
    case Kind::Tensors:
      return to_string(value.as_nest());
    case Kind::Variable:
      return "the variable '" + value.as_variable().name() + "'";
    case Kind::Object:
      return value.object() ? "a " + value.object().object()->class_name() : "None";
    default:
      break;
  }
  const char* brackets = value.kind() == Kind::List ? "[]" : value.is_sequence() ? "()" : "{}";
  std::string text(1, brackets[0]);
  for (size_t i = 0; i < value.items().size(); ++i) {
    if (i > 0) text += ", ";
    if (value.kind() == Kind::Dict) text += "'" + value.keys()[i] + "': ";
    text += to_string(value.items()[i]);
  }
  return text + brackets[1];
}

}  // namespace ef
