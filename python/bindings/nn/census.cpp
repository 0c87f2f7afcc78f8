// Lets the cycle collector see through variables.
//
// A variable's constraint and attributes may lead back to the layer that holds it. C++ references
// to a variable are copied on every step, so they cannot each hold one to its Python object, as
// Handles do. Instead they are counted before each full collection. If peers own them all, those
// peers refer to the Python object until the collection ends, and it reports what it holds.
#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "nn/held_variables.h"
#include "nn/peer.h"

namespace ef::python {
namespace {

auto& live_peers = *new std::unordered_set<PyObject*>;
/// The Python objects of the variables that are accounted for.
auto& counted_variables = *new std::unordered_set<PyObject*>;

/// The peer that owns each reference.
using VariableOwners = std::unordered_map<detail::VariableState*, std::vector<PyObject*>>;

bool holds_python_objects(detail::VariableState& state) {
  const auto* object = static_cast<Attributed<Variable>*>(state.host_object);
  return state.constraint || (object && object->dict && PyDict_GET_SIZE(object->dict) > 0);
}

VariableOwners find_variable_owners() {
  VariableOwners owners;
  for (PyObject* peer : live_peers) {
    visit_owned_objects(*as_peer(peer).object, [&](Object& object) {
      visit_held_variables(object, [&](detail::VariableState& state) {
        if (holds_python_objects(state)) owners[&state].push_back(peer);
      });
    });
  }
  return owners;
}

void begin_census() {
  for (const auto& [state, owners] : find_variable_owners()) {
    const bool python_holds_one = state->host_object && !state->host_owner;
    if (state->use_count() != std::ssize(owners) + python_holds_one) continue;
    const nb::object variable = wrap(Variable(Ref<detail::VariableState>::share(state)));
    for (PyObject* owner : owners) {
      PyObject*& kept = as_peer(owner).counted_variables;
      if (!kept) kept = nb::list().release().ptr();
      nb::borrow<nb::list>(kept).append(variable);
    }
    counted_variables.insert(variable.ptr());
  }
  // The collector would empty a list, and so might park a variable before it has been cleared.
  for (PyObject* peer : live_peers) {
    PyObject*& kept = as_peer(peer).counted_variables;
    if (kept) Py_SETREF(kept, checked(PyList_AsTuple(kept)).release().ptr());
  }
}

void end_census() {
  if (std::exchange(counted_variables, {}).empty()) return;
  std::vector<nb::object> kept;  // released after the walk
  for (PyObject* peer : live_peers) {
    kept.push_back(nb::steal(std::exchange(as_peer(peer).counted_variables, nullptr)));
  }
}

}  // namespace

void visit_owned_objects(Object& root, FunctionRef<void(Object&)> visit) {
  SmallVector<Object*, 8> owned{&root};
  SmallVector<Object*, 8> referred;  // once for each handle
  for (size_t next = 0; next < owned.size(); ++next) {
    Object& object = *owned[next];
    object.visit_handles([&](AnyHandle& handle) {
      Object* target = handle.object();
      if (!target || target->peer()) return;
      referred.push_back(target);
      const auto handles = std::count(referred.begin(), referred.end(), target);
      if (handles == ObjectHost::use_count(*target)) owned.push_back(target);
    });
    visit(object);
  }
}

void enter_in_census(PyObject* peer) { live_peers.insert(peer); }
void leave_census(PyObject* peer) { live_peers.erase(peer); }
bool is_counted_variable(PyObject* variable) { return counted_variables.contains(variable); }

EF_BINDINGS(census) {
  def(m, "on_collection(phase, details)", "For `gc.callbacks`.",
      [](std::string_view phase, nb::handle details) {
        constexpr int kOldestGeneration = 2;
        end_census();
        if (phase == "start" && to_integer(details["generation"]) == kOldestGeneration) {
          begin_census();
        }
      });
}

}  // namespace ef::python
