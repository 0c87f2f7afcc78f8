// The layout of the Python objects that own an ef::Object, and the host that serves them.
#pragma once

#include "core/internal.h"
#include "eagerflow/nn/layer.h"
#include "eagerflow/nn/object_host.h"
#include "object.h"

namespace ef::python {

/// A long list, tuple or dict among a peer's attributes in which no member was found.
struct DataContainer {
  PyObject* address;
  Py_ssize_t size;
  /// `members_made` when it was last searched in full, and how often it has been skipped since.
  uint64_t searched_at;
  Py_ssize_t skips;
};

struct Peer {
  PyObject header;
  Object* object;
  /// The object, once it has been called as a layer.
  Layer* layer;
  /// A layer's last call() method, and what is known of its parameters: see layer_call.cpp.
  PyObject* call_method;
  PyObject* call_signature;
  /// Null until a layer has been called.
  vectorcallfunc vectorcall;
  /// A tuple of a module's trainable variables when they were last asked for, on every step
  /// perhaps.
  PyObject* trainable_variables;
  /// During a full collection, a tuple: see census.cpp.
  PyObject* counted_variables;
  /// Null if there are none.
  std::vector<DataContainer>* data_containers;
  /// __init__ has run, so the options are complete.
  bool initialized;
  PyObject* dict;
  PyObject* weak_references;
};

inline PyTypeObject* peer_class = nullptr;

inline Peer& as_peer(nb::handle object) { return *reinterpret_cast<Peer*>(object.ptr()); }
inline nb::handle peer_handle(const Object& object) {
  return static_cast<PyObject*>(object.peer());
}

/// Holds the GIL, at almost no cost to a thread that has it.
class HoldGil {
 public:
  HoldGil() : taken_(!PyGILState_Check()) {
    if (taken_) state_ = PyGILState_Ensure();
  }
  HoldGil(const HoldGil&) = delete;
  HoldGil& operator=(const HoldGil&) = delete;
  ~HoldGil() {
    if (taken_) PyGILState_Release(state_);
  }

 private:
  bool taken_;
  PyGILState_STATE state_{};
};

/// Visits `root`, and the objects without peers that nothing else holds.
void visit_owned_objects(Object& root, FunctionRef<void(Object&)> visit);
/// A peer is in the census while it has an object.
void enter_in_census(PyObject* peer);
void leave_census(PyObject* peer);
/// Appends the variables and objects in a peer's attributes. It runs no Python code.
void find_members(Peer& peer, bool sorted, std::vector<Member>& members);

/// The method's name as an interned string.
PyObject* name_of(Method& method);
/// What `peer.method` refers to, unbound and borrowed; null if there is nothing.
PyObject* find_method(PyObject* peer, Method& method);
/// Says that a function only runs the C++ method, so that it does not count as an override.
void mark_forwarding(nb::handle function);

/// value_to_python(), but shapes become tuples, as in a config.
nb::object option_to_python(const Value& value);

Nest call_python_layer(Layer& layer, Method& method, const Nest& inputs,
                       const CallOptions& options);

}  // namespace ef::python
