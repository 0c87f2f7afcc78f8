// A dynamically typed value: what options, configs and calls into the host language carry.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "eagerflow/core/nest.h"
#include "eagerflow/nn/object.h"
#include "eagerflow/runtime/variable.h"

namespace ef {

class Value {
 public:
  enum class Kind : uint8_t {
    None,
    Bool,
    Integer,
    Real,
    Text,
    List,
    Tuple,
    Dict,
    Shape,     // its items are integers or None
    Tensors,   // a tensor or a nest of them
    Variable,  //
    Object,    // also any value of the host that has no other kind, such as a function
  };

  Value() = default;
  template <class T>
  requires std::is_arithmetic_v<T> Value(T number) {
    if constexpr (std::is_floating_point_v<T>) {
      kind_ = Kind::Real;
      real_ = number;
    } else {
      kind_ = std::is_same_v<T, bool> ? Kind::Bool : Kind::Integer;
      integer_ = static_cast<int64_t>(number);
    }
  }
  Value(std::string text);
  Value(std::string_view text) : Value(std::string(text)) {}
  Value(const char* text) : Value(std::string(text)) {}
  /// An unknown rank gives None.
  Value(const Shape& shape);
  /// Each of these gives None if it is undefined or null.
  Value(Nest tensors);
  Value(Tensor tensor) : Value(Nest(std::move(tensor))) {}
  Value(const Variable& variable);
  Value(AnyHandle object);
  template <class T>
  Value(Handle<T> object) : Value(AnyHandle(std::move(object))) {}
  static Value list(std::vector<Value> items);
  static Value tuple(std::vector<Value> items);
  static Value dict(std::vector<std::pair<std::string, Value>> items);

  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(Value other) noexcept;
  ~Value();

  Kind kind() const { return kind_; }
  bool is_none() const { return kind_ == Kind::None; }
  bool is_text() const { return kind_ == Kind::Text; }
  bool is_number() const { return kind_ >= Kind::Bool && kind_ <= Kind::Real; }
  bool is_sequence() const {
    return kind_ == Kind::List || kind_ == Kind::Tuple || kind_ == Kind::Shape;
  }

  // Each conversion throws a Value error if it does not apply. A scalar tensor counts as a number.
  bool as_bool() const;
  int64_t as_integer() const;
  double as_real() const;
  const std::string& as_text() const;
  Shape as_shape() const;
  /// Numbers become tensors, variables are read, and containers become nests.
  Nest as_nest() const;
  /// A number, a tensor or nested lists of them, as one tensor.
  Tensor as_tensor(DType dtype) const;
  Variable as_variable() const;
  /// Null unless the kind is Object.
  const AnyHandle& object() const { return object_; }

  /// The items of a sequence or a dict; empty for other kinds.
  std::span<const Value> items() const;
  /// A dict's keys, parallel to items().
  std::span<const std::string> keys() const;
  /// A dict's item, or null.
  const Value* find(std::string_view key) const;

  /// The same value with each tensor replaced.
  Value map(FunctionRef<Nest(const Tensor&)> transform) const;
  void visit_handles(HandleVisitor visit);

 private:
  struct Contents;
  [[noreturn]] void fail_expecting(std::string_view expected) const;

  Kind kind_ = Kind::None;
  union {
    int64_t integer_ = 0;
    double real_;
  };
  Nest tensors_;
  AnyHandle object_;
  Contents* contents_ = nullptr;  // owned; text, items or a variable
};

/// As Python would print it, for messages.
std::string to_string(const Value& value);

}  // namespace ef
