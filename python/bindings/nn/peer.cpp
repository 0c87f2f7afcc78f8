// The base type of Python's Objects: ownership, garbage collection and options.
#include "nn/peer.h"

#include <unordered_map>

#include "core/fail.h"
#include "eagerflow/model/model.h"
#include "eagerflow/nn/metric.h"
#include "eagerflow/nn/registry.h"

namespace ef::python {
namespace {

/// Each is kept for the life of the process.
auto& declared_classes = *new std::unordered_map<const ClassInfo*, PyTypeObject*>;
auto& declared_infos = *new std::unordered_map<PyObject*, const ClassInfo*>;

/// The C++ class of the first declared class in `type`'s resolution order; null if it has none.
const ClassInfo* native_class_of(PyTypeObject* type) {
  for (nb::handle base : nb::borrow<nb::tuple>(type->tp_mro)) {
    const auto found = declared_infos.find(base.ptr());
    if (found != declared_infos.end()) return found->second;
  }
  return nullptr;
}

void become_peer(nb::handle self, Object& object) {
  object_host().attach(object, self.ptr());
  as_peer(self).object = &object;
  enter_in_census(self.ptr());
  if (dynamic_cast<Module*>(&object)) ++members_made;
}

PyObject* new_peer(PyTypeObject* type, PyObject* /*args*/, PyObject* /*kwargs*/) {
  return guarded([&] {
    // object.__new__ is what refuses an abstract class.
    nb::object self = checked(PyBaseObject_Type.tp_new(type, nb::tuple().ptr(), nullptr));
    const ClassInfo* info = native_class_of(type);
    become_peer(self, info ? *info->construct() : *new Object);
    return self;
  });
}

/// Visits the handles, to objects that have peers, that only `owner` can reach.
void visit_peer_handles(Object& owner, HandleVisitor visit) {
  visit_owned_objects(owner, [&](Object& object) {
    object.visit_handles([&](AnyHandle& handle) {
      if (handle && handle.object()->peer()) visit(handle);
    });
  });
}

/// Python runs this before it clears any garbage, and then spares whatever is still referred to.
void finalize_peer(PyObject* self) {
  if (auto* model = dynamic_cast<Model*>(as_peer(self).object)) model->unwire();
}

int traverse_peer(PyObject* self, visitproc visit, void* arg) {
  Peer& peer = as_peer(self);
  Py_VISIT(Py_TYPE(self));
  Py_VISIT(peer.dict);
  Py_VISIT(peer.call_method);
  Py_VISIT(peer.trainable_variables);
  Py_VISIT(peer.counted_variables);
  int status = 0;
  if (!peer.object) return status;
  const auto report = [&](AnyHandle& handle) {
    const nb::handle target = peer_handle(*handle.object());
    if (status == 0 && target) status = visit(target.ptr(), arg);
  };
  visit_peer_handles(*peer.object, report);
  const auto* model = dynamic_cast<Model*>(peer.object);
  const bool will_unwire =
      Py_TYPE(self)->tp_finalize == finalize_peer && !PyObject_GC_IsFinalized(self);
  if (model && will_unwire) model->visit_wired_handles(report);
  return status;
}

int clear_peer(PyObject* self) {
  Peer& peer = as_peer(self);
  // Releasing runs Python code, so it waits until the walk is over.
  std::vector<AnyHandle> taken;
  if (peer.object) {
    visit_peer_handles(*peer.object,
                       [&](AnyHandle& handle) { taken.push_back(std::move(handle)); });
  }
  Py_CLEAR(peer.dict);
  Py_CLEAR(peer.call_method);
  Py_CLEAR(peer.trainable_variables);
  return 0;
}

void free_peer(PyObject* self) {
  Peer& peer = as_peer(self);
  PyObject_GC_UnTrack(self);
  leave_census(self);
  if (peer.weak_references) PyObject_ClearWeakRefs(self);
  peer.layer = nullptr;
  if (Object* object = std::exchange(peer.object, nullptr)) ObjectHost::detach(*object);
  Py_CLEAR(peer.dict);
  Py_CLEAR(peer.call_method);
  Py_CLEAR(peer.call_signature);
  Py_CLEAR(peer.trainable_variables);
  Py_CLEAR(peer.counted_variables);
  delete peer.data_containers;
  free_instance(self);
}

PyTypeObject* python_class_for(const Object& object) {
  const ClassInfo* candidates[] = {
      class_of(object),
      dynamic_cast<const Layer*>(&object) ? find_class(Layer::kFamily, "Layer") : nullptr,
      dynamic_cast<const Metric*>(&object) ? find_class(Metric::kFamily, "Metric") : nullptr,
      dynamic_cast<const Module*>(&object) ? find_class(Module::kFamily, "Module") : nullptr};
  // Importing it declares the classes.
  EF_IMPORTED("eagerflow.keras", "layers");
  for (const ClassInfo* info : candidates) {
    const auto found = declared_classes.find(info);
    if (found != declared_classes.end()) return found->second;
  }
  return peer_class;
}

nb::list field_names(const FieldList& list) {
  nb::list names;
  for (const Field& field : list.fields()) names.append(Convert<std::string_view>::to(field.name));
  return names;
}

nb::object declare_class(nb::handle type, std::string_view family, std::string_view name) {
  const ClassInfo* info = find_class(family, name);
  auto* python_type = reinterpret_cast<PyTypeObject*>(type.ptr());
  if (!info || !PyType_Check(type.ptr()) || !PyType_IsSubtype(python_type, peer_class)) {
    fail(ErrorKind::Type, "There is no C++ class {}.{} for this Python class.", family, name);
  }
  declared_classes.emplace(info, python_type);
  declared_infos.emplace(type.inc_ref().ptr(), info);
  const std::unique_ptr<Object> sample(info->construct());
  FieldList options;
  FieldList attributes;
  sample->list_options(options);
  sample->list_attributes(attributes);
  return nb::make_tuple(field_names(options), info->required, field_names(attributes));
}

nb::object class_named(std::string_view family, std::string_view name) {
  const auto found = declared_classes.find(find_class(family, name));
  if (found != declared_classes.end()) return nb::borrow(as_handle(found->second));
  fail(ErrorKind::Value, "'{}' is not among the {}, which are: {}.", name, family,
       class_names(family));
}

struct NamedField {
  Field field;
  bool is_option;
};

NamedField field_named(Object& object, std::string_view name) {
  FieldList list;
  object.list_options(list);
  if (const Field* option = list.find(name)) return {*option, true};
  object.list_attributes(list);
  if (const Field* attribute = list.find(name)) return {*attribute, false};
  fail(ErrorKind::Attribute, "'{}' object has no attribute '{}'", object.class_name(), name);
}

void set_field(Object& object, std::string_view name, nb::handle source) {
  const auto [field, is_option] = field_named(object, name);
  const Value previous = field.read();
  field.write(value_from_python(source), object);
  if (!is_option || !as_peer(peer_handle(object)).initialized) return;
  try {
    object.configure();
  } catch (const Error&) {
    field.write(previous, object);
    object.configure();
    throw;
  }
}

}  // namespace

Object* object_of(nb::handle source) noexcept {
  if (Py_TYPE(source.ptr())->tp_new == new_peer) return as_peer(source).object;
  // Classes share the layout only through this chain, which is shorter than the resolution order.
  for (PyTypeObject* type = Py_TYPE(source.ptr()); type; type = type->tp_base) {
    if (type == peer_class) return as_peer(source).object;
  }
  return nullptr;
}

void fail_on_object_type(nb::handle source, std::string_view family) {
  fail(ErrorKind::Type, "This {} is not of the class that is needed here, one of the {}.",
       class_name(source), family);
}

nb::object peer_of(Object* object) {
  if (!object) return nb::none();
  if (object->peer()) return nb::borrow(peer_handle(*object));
  // This checks that the object is shared, and keeps it while Python code runs.
  const AnyHandle kept(object);
  PyTypeObject* type = python_class_for(*object);
  nb::object self = checked(type->tp_alloc(type, 0));
  if (object->peer()) return nb::borrow(peer_handle(*object));
  become_peer(self, *object);
  as_peer(self).initialized = true;
  return self;
}

EF_BINDINGS_IN_ORDER(peer, -19) {
  peer_class =
      make_class_with_dict("eagerflow._core.ObjectBase", offsetof(Peer, dict),
                           Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC,
                           {slot(Py_tp_new, new_peer), slot(Py_tp_dealloc, free_peer),
                            slot(Py_tp_traverse, traverse_peer), slot(Py_tp_clear, clear_peer),
                            slot(Py_tp_finalize, finalize_peer)});
  m.attr("ObjectBase") = as_handle(peer_class);

  def(m, "declare_class(cls, family, class_name)",
      "Makes `cls` the Python form of a C++ class. Returns the names of its options, how many of "
      "them are required, and the names of its other attributes.",
      &declare_class);
  def(m, "class_named(family, class_name)", "The built-in class with this name or alias.",
      &class_named);
  def(m, "set_options(object, options)", "Sets options from a dict, and checks them all.",
      [](Object& object, nb::handle options) {
        object.set_options(value_from_python(options));
        as_peer(peer_handle(object)).initialized = true;
      });
  def(m, "get_options(object)", "The options, by name.",
      [](Object& object) { return option_to_python(object.options_by_name()); });
  def(m, "get_field(object, field)", "An option or an attribute.",
      [](Object& object, std::string_view name) {
        return option_to_python(field_named(object, name).field.read());
      });
  def(m, "set_field(object, field, value)", "Changes an option or an attribute.", &set_field);
}

}  // namespace ef::python
