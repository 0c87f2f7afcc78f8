// One description of a class's options serves C++ (designated initializers) and the host language
// (keywords, positional order, defaults, attributes, signatures and configs):
//
//   struct ScaleOptions {
//     double factor = 1;
//     Handle<Initializer> initializer = "ones";
//     EF_OPTIONS(factor, initializer)
//   };
//   class Scale : public Configured<ScaleOptions, Layer> { ... options_.factor ... };
//
// A field may have any type T for which to_value(const T&) and from_value(const Value&, T&) exist.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "eagerflow/nn/value.h"

namespace ef {

/// An integer for each spatial axis, or one for all of them: `3` or `{3, 5}`.
struct Ints : std::vector<int64_t> {
  Ints() = default;
  Ints(int64_t value) : vector{value} {}
  Ints(std::initializer_list<int64_t> values) : vector(values) {}
};

/// One axis or several. A single one reads back as an integer.
struct AxisList : Ints {
  using Ints::Ints;
};

/// Makes the object that `value` describes: itself, a name, or a dict with "class_name" and
/// "config". A function of the host becomes the peer of a new object of the class that is
/// registered in `family` as "function". The result is null for None, and otherwise passes
/// `is_instance`.
AnyHandle object_from_value(const Value& value, std::string_view family,
                            bool (*is_instance)(Object*));

template <class T>
requires std::is_constructible_v<Value, const T&> Value to_value(const T& field) {
  return Value(field);
}
Value to_value(DType field);
Value to_value(const Ints& field);
Value to_value(const AxisList& field);
template <class T>
Value to_value(const std::vector<T>& field);
template <class T>
Value to_value(const std::optional<T>& field) {
  return field ? to_value(*field) : Value();
}
template <class T>
Value to_value(const std::vector<T>& field) {
  std::vector<Value> items;
  for (const T& item : field) items.push_back(to_value(item));
  return Value::list(std::move(items));
}

void from_value(const Value& value, bool& field);
void from_value(const Value& value, int& field);
void from_value(const Value& value, int64_t& field);
void from_value(const Value& value, double& field);
void from_value(const Value& value, std::string& field);
void from_value(const Value& value, DType& field);
void from_value(const Value& value, Shape& field);
void from_value(const Value& value, Ints& field);
void from_value(const Value& value, Tensor& field);
void from_value(const Value& value, Variable& field);
void from_value(const Value& value, Value& field);
template <class T>
void from_value(const Value& value, Handle<T>& field) {
  field = Handle<T>::unchecked(object_from_value(
      value, T::kFamily, [](Object* object) { return dynamic_cast<T*>(object) != nullptr; }));
}
template <class T>
void from_value(const Value& value, std::vector<T>& field);
template <class T>
void from_value(const Value& value, std::optional<T>& field) {
  if (value.is_none()) return field.reset();
  T converted{};
  from_value(value, converted);
  field = std::move(converted);
}
/// A single item counts as a list of one, and None as an empty list.
template <class T>
void from_value(const Value& value, std::vector<T>& field) {
  const bool single = !value.is_sequence() && !value.is_none();
  std::vector<T> converted;
  for (const Value& item : single ? std::span(&value, 1) : value.items()) {
    from_value(item, converted.emplace_back());
  }
  field = std::move(converted);
}

/// Visits the Handles in a field. A type of your own that holds some has a visit_handles() member.
template <class T>
void visit_field(T& field, HandleVisitor visit) {
  if constexpr (std::is_base_of_v<AnyHandle, T>) {
    visit(field);
  } else if constexpr (requires { field.visit_handles(visit); }) {
    field.visit_handles(visit);
  }
}
template <class T>
void visit_field(std::vector<T>& field, HandleVisitor visit) {
  for (T& item : field) visit_field(item, visit);
}

/// A member of an object, by name.
struct Field {
  struct Type {
    Value (*read)(const void* address);
    void (*write)(const Value& value, void* address);
    void (*visit)(void* address, HandleVisitor visit);
  };
  template <class T>
  static constexpr Type kTypeOf{
      [](const void* address) { return to_value(*static_cast<const T*>(address)); },
      [](const Value& value, void* address) { from_value(value, *static_cast<T*>(address)); },
      [](void* address, HandleVisitor visit) { visit_field(*static_cast<T*>(address), visit); }};

  const Type* type;
  void* address;
  std::string_view name;

  Value read() const { return type->read(address); }
  /// An error names `owner` and the field.
  void write(const Value& value, const Object& owner) const;
};

class FieldList {
 public:
  /// `names` lists the members, separated by commas. A trailing underscore is dropped.
  template <class... T>
  void add(std::string_view names, T&... members) {
    append(names, {Field{&Field::kTypeOf<T>, &members, {}}...});
  }
  const Field* find(std::string_view name) const;
  std::span<const Field> fields() const { return fields_; }

 private:
  void append(std::string_view names, std::initializer_list<Field> fields);

  std::vector<Field> fields_;
};

/// Ends an options struct. It names every member, in order; leaving one out does not compile.
#define EF_OPTIONS(...)                        \
  void list_fields(::ef::FieldList& fields_) { \
    auto& [__VA_ARGS__] = *this;               \
    fields_.add(#__VA_ARGS__, __VA_ARGS__);    \
  }

/// Inside a class derived from `Base`: shows members, such as weights, to the host by name.
#define EF_ATTRIBUTES(Base, ...)                            \
  void list_attributes(::ef::FieldList& fields_) override { \
    fields_.add(#__VA_ARGS__, __VA_ARGS__);                 \
    Base::list_attributes(fields_);                         \
  }

/// `Base` with options of its own, which come before the base's in positional order. If the first
/// few have no default, the struct says how many: `static constexpr int kRequired = 1;`.
template <class OwnOptions, class Base>
class Configured : public Base {
 public:
  using Options = OwnOptions;

  Configured() = default;
  template <class... BaseArgs>
  explicit Configured(Options options, BaseArgs&&... base)
      : Base(std::forward<BaseArgs>(base)...), options_(std::move(options)) {}

  const Options& options() const { return options_; }
  void list_options(FieldList& fields) override {
    options_.list_fields(fields);
    Base::list_options(fields);
  }

 protected:
  Options options_;
};

}  // namespace ef
