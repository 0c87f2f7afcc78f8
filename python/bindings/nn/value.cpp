// Python's values as ef::Value, and back.
#include "nn/peer.h"

namespace ef::python {
namespace {

/// What lies deeper is carried as it is, which also ends a container that holds itself.
constexpr int kMaxValueDepth = 32;

Value convert_value(nb::handle source, int depth);

Value sequence_value(nb::handle source, int depth) {
  std::vector<Value> items;
  for (nb::handle item : source) items.push_back(convert_value(item, depth + 1));
  return PyList_Check(source.ptr()) ? Value::list(std::move(items))
                                    : Value::tuple(std::move(items));
}

Value dict_value(nb::handle source, int depth) {
  std::vector<std::pair<std::string, Value>> items;
  for (nb::handle item : checked(PyMapping_Items(source.ptr()))) {
    const nb::object key = item[0];
    if (!PyUnicode_Check(key.ptr())) return carry(source);
    items.emplace_back(to_text(key), convert_value(item[1], depth + 1));
  }
  return Value::dict(std::move(items));
}

Value convert_value(nb::handle source, int depth) {
  PyObject* raw = source.ptr();
  if (source.is_none()) return {};
  if (is_tensor(source)) return unbox<Tensor>(source);
  if (PyBool_Check(raw)) return raw == Py_True;
  if (PyLong_Check(raw)) return to_integer(source);
  if (PyFloat_Check(raw)) return to_real(source);
  if (PyUnicode_Check(raw)) return to_text(source);
  if (is_variable(source)) return to_variable(source);
  if (Py_TYPE(raw) == shape_class) return to_shape(source);
  if (object_of(source)) return carry(source);
  if (PyList_Check(raw) || PyTuple_Check(raw) || PyDict_Check(raw)) {
    if (depth == kMaxValueDepth) return carry(source);
    return PyDict_Check(raw) ? dict_value(source, depth) : sequence_value(source, depth);
  }
  if (is_numpy(source)) {
    const bool is_scalar = to_integer(source.attr("ndim")) == 0;
    return is_scalar ? convert_value(source.attr("item")(), depth) : Value(to_tensor(source));
  }
  if (nb::isinstance(source, EF_IMPORTED("eagerflow._dtype", "DType"))) {
    return ef::name_of(to_dtype(source));
  }
  return carry(source);
}

nb::object python_value(const Value& value, bool shapes_as_tuples) {
  using Kind = Value::Kind;
  switch (value.kind()) {
    case Kind::None:
      return nb::none();
    case Kind::Bool:
      return nb::bool_(value.as_bool());
    case Kind::Integer:
      return nb::int_(value.as_integer());
    case Kind::Real:
      return nb::float_(value.as_real());
    case Kind::Text:
      return Convert<std::string_view>::to(value.as_text());
    case Kind::Tensors:
      return wrap(value.as_nest());
    case Kind::Variable:
      return wrap(value.as_variable());
    case Kind::Object:
      return peer_of(value.object().object());
    case Kind::Dict: {
      nb::dict dict;
      for (size_t i = 0; i < value.keys().size(); ++i) {
        dict[Convert<std::string_view>::to(value.keys()[i])] =
            python_value(value.items()[i], shapes_as_tuples);
      }
      return dict;
    }
    default:
      if (value.kind() == Kind::Shape && !shapes_as_tuples) return wrap(value.as_shape());
      nb::list list;
      for (const Value& item : value.items()) list.append(python_value(item, shapes_as_tuples));
      return value.kind() == Kind::List ? nb::object(list) : checked(PyList_AsTuple(list.ptr()));
  }
}

}  // namespace

Value value_from_python(nb::handle source) { return convert_value(source, 0); }
nb::object value_to_python(const Value& value) { return python_value(value, false); }
nb::object option_to_python(const Value& value) { return python_value(value, true); }

AnyHandle carry(nb::handle source) {
  if (Object* object = object_of(source)) return AnyHandle(object);
  return object_host().stand_in(new Object, source.ptr());
}

}  // namespace ef::python
