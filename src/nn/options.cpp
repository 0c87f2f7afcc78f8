#include "eagerflow/nn/options.h"

#include "core/fail.h"
#include "eagerflow/nn/object_host.h"
#include "eagerflow/nn/registry.h"

namespace ef {
namespace {

const ClassInfo& class_named(std::string_view family, std::string_view name) {
  const ClassInfo* info = find_class(family, name);
  if (!info) {
    fail(ErrorKind::Value, "'{}' is not among the {}, which are: {}.", name, family,
         class_names(family));
  }
  return *info;
}

AnyHandle object_from_config(const Value& dict, std::string_view family) {
  const Value* name = dict.find("class_name");
  if (!name) fail(ErrorKind::Value, "a config needs a 'class_name', but got {}.", to_string(dict));
  AnyHandle object = AnyHandle::adopt(class_named(family, name->as_text()).construct());
  const Value* config = dict.find("config");
  object.object()->set_options(config ? *config : Value());
  return object;
}

}  // namespace

AnyHandle create_object(std::string_view family, std::string_view name) {
  AnyHandle object = AnyHandle::adopt(class_named(family, name).construct());
  object.object()->configure();
  return object;
}

AnyHandle object_from_value(const Value& value, std::string_view family,
                            bool (*is_instance)(Object*)) {
  if (value.is_none()) return {};
  AnyHandle object = value.is_text()                     ? create_object(family, value.as_text())
                     : value.kind() == Value::Kind::Dict ? object_from_config(value, family)
                                                         : value.object();
  if (object && !is_instance(object.object()) && object.object()->overridden(kCallPeer)) {
    if (const ClassInfo* adapter = find_class(family, "function")) {
      object = object_host().stand_in(adapter->construct(), object.object()->peer());
      object.object()->configure();
    }
  }
  if (!object || !is_instance(object.object())) {
    fail(ErrorKind::Value, "expected one of the {} or its name, but got {}.", family,
         to_string(value));
  }
  return object;
}

Value to_value(DType field) { return name_of(field); }

Value to_value(const Ints& field) {
  return field.empty() ? Value() : Value::tuple({field.begin(), field.end()});
}

Value to_value(const AxisList& field) {
  if (field.size() == 1) return field[0];
  return field.empty() ? Value() : Value::list({field.begin(), field.end()});
}

void from_value(const Value& value, bool& field) { field = value.as_bool(); }
void from_value(const Value& value, int64_t& field) { field = value.as_integer(); }
void from_value(const Value& value, double& field) { field = value.as_real(); }
void from_value(const Value& value, std::string& field) { field = value.as_text(); }
void from_value(const Value& value, DType& field) { field = dtype_named(value.as_text()); }
void from_value(const Value& value, Shape& field) { field = value.as_shape(); }
void from_value(const Value& value, Variable& field) { field = value.as_variable(); }
void from_value(const Value& value, Value& field) { field = value; }

void from_value(const Value& value, int& field) {
  const int64_t number = value.as_integer();
  if (!std::in_range<int>(number)) fail(ErrorKind::Value, "{} is out of range.", number);
  field = static_cast<int>(number);
}

void from_value(const Value& value, Ints& field) {
  if (value.kind() == Value::Kind::Tensors) return from_value(Value(value.as_shape()), field);
  from_value(value, static_cast<std::vector<int64_t>&>(field));
}

void from_value(const Value& value, Tensor& field) {
  field = value.is_none() ? Tensor() : value.as_nest().tensor();
}

void Field::write(const Value& value, const Object& owner) const {
  try {
    type->write(value, address);
  } catch (const Error& error) {
    fail(error.kind(), "{}: `{}`: {}", owner.class_name(), name, error.what());
  }
}

void FieldList::append(std::string_view names, std::initializer_list<Field> fields) {
  for (Field field : fields) {
    names.remove_prefix(names.find_first_not_of(", "));
    field.name = names.substr(0, names.find(','));
    names.remove_prefix(field.name.size());
    if (field.name.ends_with('_')) field.name.remove_suffix(1);
    fields_.push_back(field);
  }
}

const Field* FieldList::find(std::string_view name) const {
  for (const Field& field : fields_) {
    if (field.name == name) return &field;
  }
  return nullptr;
}

}  // namespace ef
