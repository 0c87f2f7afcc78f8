// Variable in Python.
//
// A variable has one Python object for its whole life, so that `is`, `id()` and attributes work.
// While Python refers to the object, the object owns the variable. When Python lets go and C++ does
// not, the object is parked: it gives up its handle, and the variable owns it until wrap() is next
// called. So there is never a cycle.
#include "core/fail.h"
#include "core/internal.h"
#include "eagerflow/nn/layer.h"
#include "eagerflow/nn/replica.h"
#include "eagerflow/ops/assign.h"
#include "eagerflow/runtime/context.h"

namespace ef::python {
namespace {

using VariableObject = Attributed<Variable>;

/// tf.Variable's names end in this. A layer's weights are named by their path alone.
constexpr std::string_view kOutputSuffix = ":0";

VariableObject& as_variable_object(PyObject* self) {
  return *reinterpret_cast<VariableObject*>(self);
}

bool held_by_cpp(const Variable& variable) {
  return variable.defined() && variable.state()->use_count() > 1;
}

void free_variable(PyObject* self) {
  VariableObject& object = as_variable_object(self);
  PyObject_GC_UnTrack(self);
  if (object.weak_references) PyObject_ClearWeakRefs(self);
  const Variable variable = std::exchange(object.boxed.value, Variable());
  if (held_by_cpp(variable)) {
    variable.state()->host_owner = hold(self);
    return;
  }
  Py_XDECREF(object.dict);
  free_instance(self);
}

/// While C++ holds the variable unseen, its attributes and its constraint are not garbage.
int traverse_variable(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  const Variable& variable = unbox<Variable>(self);
  if (held_by_cpp(variable) && !is_counted_variable(self)) return 0;
  Py_VISIT(as_variable_object(self).dict);
  const Constraint* constraint = variable.defined() ? constraint_of(variable) : nullptr;
  if (constraint) Py_VISIT(static_cast<PyObject*>(constraint->peer()));
  return 0;
}

int clear_variable(PyObject* self) {
  const Variable& variable = unbox<Variable>(self);
  if (variable.defined()) variable.state()->constraint = {};
  return 0;
}

PyObject* refuse_augmented_assignment(PyObject* /*self*/, PyObject* /*other*/) {
  PyErr_SetString(PyExc_RuntimeError,
                  "`variable += value` and its kin would replace the variable by a tensor. Use "
                  "variable.assign_add(value) to change it, or write `x = variable + value`.");
  return nullptr;
}

void adopt_variable(nb::handle self, const Variable& variable) {
  unbox<Variable>(self) = variable;
  variable.state()->host_object = self.ptr();
  ++members_made;
}

void initialize_variable(nb::handle self, nb::handle initial_value, std::optional<bool> trainable,
                         bool validate_shape, std::optional<std::string_view> name,
                         std::optional<DType> dtype, nb::handle constraint, nb::handle aggregation,
                         std::optional<Shape> shape) {
  if (!is_variable(self) || unbox<Variable>(self).defined()) {
    fail(ErrorKind::Type, "Variable: __init__ needs a new variable.");
  }
  if (initial_value.is_none()) fail(ErrorKind::Value, "Variable: `initial_value` is required.");
  if (!constraint.is_none() && !PyCallable_Check(constraint.ptr())) {
    fail(ErrorKind::Value, "Variable: `constraint` must be callable.");
  }
  const bool deferred = PyCallable_Check(initial_value.ptr()) && !is_variable(initial_value);
  const Tensor initial = to_tensor(deferred ? initial_value() : nb::borrow(initial_value), dtype);
  const Tensor value = [&] {
    const GraphScope outside_graphs(nullptr);
    return mirrored(initial.computed());
  }();
  if (!shape) shape = validate_shape ? value.shape() : Shape::unknown_rank();
  if (!compatible(*shape, value.shape())) {
    fail(ErrorKind::Value, "Variable: the initial value has shape {}, but `shape` is {}.",
         value.shape(), *shape);
  }
  const nb::object scope = EF_IMPORTED("eagerflow._scopes", "name_prefix")();
  const Variable variable(
      TensorType{value.dtype(), *shape}, trainable.value_or(true),
      fmt::format("{}{}{}", to_text(scope), name.value_or("Variable"), kOutputSuffix));
  variable.restore(value);
  adopt_variable(self, variable);
  if (!constraint.is_none()) self.attr("constraint") = constraint;
  if (!aggregation.is_none())
    EF_IMPORTED("eagerflow._aggregation", "aggregated")(self, aggregation);
  note_variable_created();
  if (current_graph()) EF_IMPORTED("eagerflow._graph.graphs", "add_variable")(self, initial);
}

using Updated = nb::typed<nb::object, Variable>;

/// In a graph the result is the node, so that running it performs the update.
Updated update_variable(Tensor (*update)(const Variable&, const Tensor&), nb::handle self,
                        nb::handle operand, bool read_value) {
  const Variable& variable = to_variable(self);
  const Tensor result = update(variable, to_tensor(operand, variable.dtype()));
  if (result.is_symbolic()) return wrap(result);
  return read_value ? nb::borrow(self) : nb::none();
}

template <Tensor (*Scatter)(const Variable&, const Tensor&, const Tensor&)>
Updated scatter_into_variable(nb::handle self, const Tensor& indices, nb::handle updates) {
  const Variable& variable = to_variable(self);
  const Tensor result = Scatter(variable, indices, to_tensor(updates, variable.dtype()));
  return result.is_symbolic() ? wrap(result) : nb::borrow(self);
}

template <Tensor (*Scatter)(const Variable&, const Tensor&, const Tensor&)>
Updated scatter_slices_into_variable(nb::handle self, nb::handle slices) {
  return scatter_into_variable<Scatter>(self, to_tensor(slices.attr("indices")),
                                        nb::object(slices.attr("values")));
}

std::string_view variable_path(const Variable& variable) {
  std::string_view path = variable.name();
  if (path.ends_with(kOutputSuffix)) path.remove_suffix(kOutputSuffix.size());
  return path;
}

std::string_view variable_name(const Variable& variable) {
  const std::string_view name = variable.name();
  return name.ends_with(kOutputSuffix) ? name : name.substr(name.rfind('/') + 1);
}

/// Pickle and deepcopy make a bare object, and then give it this.
nb::tuple variable_state(nb::handle self) {
  const Variable& variable = to_variable(self);
  return nb::make_tuple(variable.snapshot(), variable.shape(), variable.trainable(),
                        variable.name().c_str(), self.attr("__dict__"));
}

void restore_variable_state(nb::handle self, nb::handle state) {
  if (!is_variable(self) || unbox<Variable>(self).defined()) {
    fail(ErrorKind::Type, "Variable: __setstate__ needs a new variable.");
  }
  const Tensor value = to_tensor(state[0]);
  const Shape shape = to_shape(state[1]);
  if (!compatible(shape, value.shape())) fail(ErrorKind::Value, "Variable: the state is damaged.");
  const Variable variable(TensorType{value.dtype(), shape}, to_bool(state[2]),
                          Convert<std::string>::from(state[3]));
  variable.restore(value);
  adopt_variable(self, variable);
  self.attr("__dict__").attr("update")(state[4]);
}

void add_variable_updates(nb::handle type) {
  def(type, "assign(self, value, ?use_locking=None, ?name=None, read_value=True)",
      "Replaces the value by one of the same shape.", [](nb::handle self, nb::handle x, bool read) {
        return update_variable([](const Variable& v, const Tensor& t) { return v.assign(t); }, self,
                               x, read);
      });
  def(type, "assign_add(self, delta, ?use_locking=None, ?name=None, read_value=True)",
      "Adds `delta` to the value.", [](nb::handle self, nb::handle delta, bool read) {
        return update_variable(assign_add, self, delta, read);
      });
  def(type, "assign_sub(self, delta, ?use_locking=None, ?name=None, read_value=True)",
      "Subtracts `delta` from the value.", [](nb::handle self, nb::handle delta, bool read) {
        return update_variable(assign_sub, self, delta, read);
      });
  def(type, "scatter_nd_update(self, indices, updates, name=None)",
      "Replaces the elements or slices at `indices`.", &scatter_into_variable<scatter_nd_update>);
  def(type, "scatter_nd_add(self, indices, updates, name=None)",
      "Adds to the elements or slices at `indices`.", &scatter_into_variable<scatter_nd_add>);
  def(type, "scatter_nd_sub(self, indices, updates, name=None)",
      "Subtracts from the elements or slices at `indices`.",
      &scatter_into_variable<scatter_nd_sub>);
  def(type, "scatter_update(self, sparse_delta, ?use_locking=False, name=None)",
      "Replaces the rows that an IndexedSlices names.",
      &scatter_slices_into_variable<scatter_update>);
  def(type, "scatter_add(self, sparse_delta, ?use_locking=False, name=None)",
      "Adds to the rows that an IndexedSlices names.", &scatter_slices_into_variable<scatter_add>);
  def(type, "scatter_sub(self, sparse_delta, ?use_locking=False, name=None)",
      "Subtracts from the rows that an IndexedSlices names.",
      &scatter_slices_into_variable<scatter_sub>);
}

void add_variable_attributes(nb::handle type) {
  def_property(type, "name", "The name: for a layer's weight, the last part of `path`.",
               &variable_name);
  def_property(type, "path", "The name, with those of the layers or scopes around it.",
               &variable_path);
  def_property(
      type, "trainable", "Whether tapes watch the variable and `fit` updates it.",
      [](const Variable& self) { return self.trainable(); },
      [](const Variable& self, bool trainable) { self.set_trainable(trainable); });

  // Keras has an attribute `value`, and TensorFlow a method `value()`. This serves both.
  def_property(type, "value", "The variable itself. `value()` reads it.",
               [](const Variable& self) { return self; });
  const auto read = [](const Variable& self) { return self.value(); };
  def(type, "__call__(self)", "The current value, as a tensor.", read);
  def(type, "read_value(self)", "The current value, as a tensor.", read);

  def(type, "__repr__(self)", "The name, the shape, the dtype and the value.",
      [](const Variable& self) {
        const nb::object value = self.initialized() ? to_numpy(self.snapshot(), false) : nb::none();
        return nb::str(EF_IMPORTED("eagerflow._printing", "variable_repr")(self, value));
      });
  def(type, "__format__(self, spec)", "With a specification, formats the value as NumPy does.",
      [](const Variable& self, nb::handle spec) {
        const nb::object value = to_bool(spec) ? to_numpy(self.snapshot()) : nb::repr(wrap(self));
        return nb::str(checked(PyObject_Format(value.ptr(), spec.ptr())));
      });
  def(type, "__copy__(self)", "The variable itself.", [](const Variable& self) { return self; });
  def(type, "__reduce__(self)", "Pickles the value and the attributes.", [](nb::handle self) {
    return nb::make_tuple(EF_IMPORTED("copyreg", "__newobj__"), nb::make_tuple(self.type()),
                          variable_state(self));
  });
  def(type, "__setstate__(self, state)", "Completes unpickling.", &restore_variable_state);
}

}  // namespace

const Variable& to_variable(nb::handle object) {
  if (!is_variable(object)) {
    fail(ErrorKind::Type, "expected a tf.Variable, but got a {}.", class_name(object));
  }
  const Variable& variable = unbox<Variable>(object);
  if (!variable.defined()) fail(ErrorKind::Value, "Variable.__init__ has not been called.");
  return variable;
}

nb::object wrap(const Variable& variable) {
  if (!variable.defined()) return nb::none();
  detail::VariableState& state = *variable.state();
  if (!state.host_object) {
    nb::object object = checked(PyType_GenericAlloc(variable_class, 0));
    adopt_variable(object, variable);
    return object;
  }
  nb::object object = nb::borrow(static_cast<PyObject*>(state.host_object));
  if (state.host_owner) {
    unbox<Variable>(object) = variable;
    state.host_owner = {};
    PyObject_GC_Track(object.ptr());
  }
  return object;
}

EF_BINDINGS_IN_ORDER(variable, -90) {
  static char doc[] = "A tensor that can be assigned to, and that gradient tapes watch.";
  variable_class = make_attributed_class<Variable>(
      "eagerflow._core.Variable", Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC,
      with_operators({slot(Py_tp_doc, doc), slot(Py_tp_new, PyType_GenericNew),
                      slot(Py_tp_dealloc, free_variable), slot(Py_tp_traverse, traverse_variable),
                      slot(Py_tp_clear, clear_variable),
                      slot(Py_tp_hash, PyBaseObject_Type.tp_hash),
                      slot(Py_nb_inplace_add, refuse_augmented_assignment),
                      slot(Py_nb_inplace_subtract, refuse_augmented_assignment),
                      slot(Py_nb_inplace_multiply, refuse_augmented_assignment),
                      slot(Py_nb_inplace_true_divide, refuse_augmented_assignment)}));
  const nb::handle type = as_handle(variable_class);
  m.attr("Variable") = type;

  def(type,
      "__init__(self, initial_value=None, trainable=None, validate_shape=True, "
      "?caching_device=None, name=None, !variable_def=None, dtype=None, ?import_scope=None, "
      "constraint=None, ?synchronization=None, aggregation=None, shape=None, "
      "?experimental_enable_variable_lifting=True)",
      "`initial_value` may be a function without arguments. A `shape` with unknown sizes lets "
      "later "
      "values differ in them.",
      &initialize_variable);
  add_value_protocols(type);
  add_variable_updates(type);
  add_variable_attributes(type);
}

}  // namespace ef::python
