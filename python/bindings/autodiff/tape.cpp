// GradientTape, tf.gradients and custom gradients.
#include "eagerflow/autodiff/tape.h"

#include "core/fail.h"
#include "core/internal.h"
#include "eagerflow/autodiff/custom_gradient.h"

namespace ef::python {
namespace {

/// Empty until __init__ has run.
using TapeSlot = std::optional<GradientTape>;
PyTypeObject* tape_class = nullptr;

TapeSlot& tape_slot(nb::handle self) {
  if (!PyObject_TypeCheck(self.ptr(), tape_class)) {
    fail(ErrorKind::Type, "expected a GradientTape, but got a {}.", class_name(self));
  }
  return unbox<TapeSlot>(self);
}

GradientTape& tape_of(nb::handle self) {
  TapeSlot& tape = tape_slot(self);
  if (!tape) fail(ErrorKind::Value, "GradientTape.__init__ has not been called.");
  return *tape;
}

PyObject* new_tape(PyTypeObject* type, PyObject* /*arguments*/, PyObject* /*keywords*/) {
  PyObject* self = type->tp_alloc(type, 0);
  if (self) new (&unbox<TapeSlot>(self)) TapeSlot();
  return self;
}

/// The leaves of a nested argument. One tensor and a flat list, which steps pass, take no Python.
class FlatArgument {
 public:
  explicit FlatArgument(nb::handle structure) : structure_(structure) {
    if (dtype_if_tensor(structure)) {
      form_ = Form::Leaf;
      leaves_.push_back(nb::borrow(structure));
      return;
    }
    if (is_flat_list(structure.ptr())) form_ = Form::List;
    const nb::object leaves = form_ == Form::List
                                  ? nb::borrow(structure)
                                  : EF_IMPORTED("eagerflow.nest", "flatten")(structure);
    for (nb::handle leaf : nb::borrow<nb::list>(leaves)) leaves_.push_back(nb::borrow(leaf));
  }

  std::vector<Source> sources(std::string_view op, ErrorKind error = ErrorKind::Type) const {
    std::vector<Source> sources;
    sources.reserve(leaves_.size());
    for (const nb::object& leaf : leaves_) {
      if (!dtype_if_tensor(leaf)) {
        fail(error,
             "{}: a gradient is taken with respect to a tensor or a variable, not a {}. Convert it "
             "with tf.convert_to_tensor, before the ops that use it.",
             op, class_name(leaf));
      }
      sources.push_back(is_tensor(leaf) ? Source(unbox<Tensor>(leaf)) : Source(to_variable(leaf)));
    }
    return sources;
  }

  /// None gives an undefined tensor. Python values take the dtypes of the tensors in `like`.
  Outputs tensors(Inputs like = {}) const {
    Outputs tensors;
    for (const nb::object& leaf : leaves_) {
      const size_t i = tensors.size();
      const bool typed = i < like.size() && like[i].defined();
      tensors.push_back(leaf.is_none() ? Tensor()
                        : typed        ? to_tensor_like(leaf, like[i].dtype())
                                       : to_tensor(leaf));
    }
    return tensors;
  }

  /// A variable stands for itself, since a read made now would be one that the tape never saw.
  Outputs targets() const {
    Outputs targets = tensors();
    for (size_t i = 0; i < targets.size(); ++i) {
      if (!is_tensor(leaves_[i]) && dtype_if_tensor(leaves_[i]) && !targets[i].is_symbolic()) {
        targets[i] = targets[i].with_id(to_variable(leaves_[i]).id());
      }
    }
    return targets;
  }

  nb::object pack(std::vector<Tensor> tensors) const {
    if (form_ == Form::Leaf) return wrap(std::move(tensors[0]));
    nb::object list = checked(PyList_New(std::ssize(tensors)));
    for (size_t i = 0; i < tensors.size(); ++i) {
      PyList_SET_ITEM(list.ptr(), i, wrap(std::move(tensors[i])).release().ptr());
    }
    if (form_ == Form::List) return list;
    return EF_IMPORTED("eagerflow.nest", "pack_sequence_as")(structure_, list);
  }

 private:
  enum class Form : uint8_t { Leaf, List, Nested };

  static bool is_flat_list(PyObject* object) {
    if (!PyList_Check(object)) return false;
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(object); ++i) {
      if (!dtype_if_tensor(PyList_GET_ITEM(object, i))) return false;
    }
    return true;
  }

  nb::handle structure_;
  Form form_ = Form::Nested;
  SmallVector<nb::object, 16> leaves_;
};

/// tf.UnconnectedGradients is an enumeration of strings.
Unconnected unconnected_named(std::string_view name) {
  if (name == "none") return Unconnected::None;
  if (name == "zero") return Unconnected::Zero;
  fail(ErrorKind::Value, "unconnected_gradients must be 'none' or 'zero', but is '{}'.", name);
}

Outputs seeds_for(Inputs targets, nb::handle output_gradients) {
  return output_gradients.is_none() ? Outputs() : FlatArgument(output_gradients).tensors(targets);
}

nb::object tape_gradient(nb::handle self, nb::handle target, nb::handle sources,
                         nb::handle output_gradients, std::string_view unconnected) {
  GradientTape& tape = tape_of(self);
  const Outputs targets = FlatArgument(target).targets();
  const FlatArgument flat(sources);
  return flat.pack(tape.gradient(targets, flat.sources("gradient"),
                                 seeds_for(targets, output_gradients),
                                 unconnected_named(unconnected)));
}

nb::object tape_jacobian(nb::handle self, const Tensor& target, nb::handle sources,
                         std::string_view unconnected) {
  const FlatArgument flat(sources);
  return flat.pack(
      tape_of(self).jacobian(target, flat.sources("jacobian"), unconnected_named(unconnected)));
}

Tensor tape_batch_jacobian(nb::handle self, const Tensor& target, nb::handle source,
                           std::string_view unconnected) {
  const std::vector<Source> sources = FlatArgument(source).sources("batch_jacobian");
  if (sources.size() != 1) fail(ErrorKind::Value, "batch_jacobian: there must be one source.");
  return tape_of(self).batch_jacobian(target, sources[0], unconnected_named(unconnected));
}

std::vector<Tensor> gradients_without_tape(nb::handle ys, nb::handle xs, nb::handle grad_ys,
                                           nb::handle stop_gradients,
                                           std::string_view unconnected) {
  const Outputs targets = FlatArgument(ys).tensors();
  const Outputs stops =
      stop_gradients.is_none() ? Outputs() : FlatArgument(stop_gradients).tensors();
  return gradients(targets, FlatArgument(xs).sources("gradients"), seeds_for(targets, grad_ys),
                   unconnected_named(unconnected), stops);
}

/// `forward()` returns the outputs and `backward(gradients, variables)`, all in flat lists.
std::vector<Tensor> run_with_custom_gradient(Inputs inputs, nb::handle forward) {
  return custom_gradient(inputs, [&] {
    const nb::object result = forward();
    const auto backward = [function = hold(nb::object(result[1]))](
                              Inputs gradients, std::span<const Variable> variables) {
      const nb::gil_scoped_acquire gil;
      const nb::object found = held(function)(Convert<Inputs>::to(gradients),
                                              Convert<std::vector<Variable>>::to(variables));
      const Outputs tensors = FlatArgument(found).tensors();
      return std::vector<Tensor>(tensors.begin(), tensors.end());
    };
    return CustomGradient{to_tensors(result[0]), backward};
  });
}

void add_tape_methods(nb::handle type) {
  def(type, "__init__(self, persistent=False, watch_accessed_variables=True)",
      "A persistent tape gives any number of gradients; any other gives one set.",
      [](nb::handle self, bool persistent, bool watch) {
        if (tape_slot(self)) fail(ErrorKind::Type, "GradientTape: __init__ needs a new tape.");
        tape_slot(self).emplace(TapeOptions{persistent, watch, /*start=*/false});
      });
  def(type, "__enter__(self)", "Starts recording.", [](nb::handle self) {
    tape_of(self).start();
    return nb::borrow(self);
  });
  def(type, "__exit__(self, ?exception_type, ?exception, ?traceback)", "Stops recording.",
      [](nb::handle self) { tape_of(self).stop(); });
  def(type, "stop_recording(self)", "A context in which this tape records nothing.",
      [](nb::handle self) {
        if (!tape_of(self).recording()) fail(ErrorKind::Runtime, "the tape is not recording.");
        return EF_IMPORTED("eagerflow._gradients", "paused")(self);
      });
  def(type, "reset(self)", "Forgets everything that was recorded and watched.",
      [](nb::handle self) { tape_of(self).reset(); });
  def(type, "watch(self, tensor)", "Records the ops that depend on these tensors or variables.",
      [](nb::handle self, nb::handle tensors) {
        for (const Source& source : FlatArgument(tensors).sources("watch", ErrorKind::Value)) {
          tape_of(self).watch(source);
        }
      });
  def(type, "watched_variables(self)", "The variables that were watched, in order.",
      [](nb::handle self) {
        return nb::typed<nb::tuple, Variable, nb::ellipsis>(
            nb::tuple(Convert<std::vector<Variable>>::to(tape_of(self).watched_variables())));
      });
  def(type, "gradient(self, target, sources, output_gradients=None, unconnected_gradients='none')",
      "The gradients of the sum of `target`, in the structure of `sources`.\n\n"
      "`output_gradients` weights the targets. A source that they do not depend on gets None, or "
      "zeros with unconnected_gradients='zero'.",
      &tape_gradient);
  def(type,
      "jacobian(self, target, sources, unconnected_gradients='none', ?parallel_iterations=None, "
      "?experimental_use_pfor=True)",
      "For each source, the derivatives of each element of `target`: shape target + source.",
      &tape_jacobian);
  def(type,
      "batch_jacobian(self, target, source, unconnected_gradients='none', "
      "?parallel_iterations=None, ?experimental_use_pfor=True)",
      "The Jacobian of each row of `target` with respect to the same row of `source`.",
      &tape_batch_jacobian);
}

}  // namespace

EF_BINDINGS(tape) {
  static char doc[] =
      "Records, inside a `with` block, the ops that depend on watched tensors and on trainable "
      "variables, so that they can be differentiated. Tapes nest, which gives higher derivatives.";
  tape_class = make_attributed_class<TapeSlot>("eagerflow._core.GradientTape", Py_TPFLAGS_BASETYPE,
                                               {slot(Py_tp_doc, doc), slot(Py_tp_new, new_tape),
                                                slot(Py_tp_dealloc, free_attributed<TapeSlot>)});
  m.attr("GradientTape") = as_handle(tape_class);
  add_tape_methods(as_handle(tape_class));

  def(m,
      "gradients(ys, xs, grad_ys=None, ?name='gradients', ?gate_gradients=False, "
      "?aggregation_method=None, stop_gradients=None, unconnected_gradients='none')",
      "The gradients of the sum of `ys` for each of `xs`, in a graph or inside `tf.function`.",
      &gradients_without_tape);
  def(m, "identity(input, name=None)", "The same value as a new tensor. Gradients flow through it.",
      &identity);
  def(m, "stop_gradient(input, name=None)",
      "The same value as a new tensor, through which no gradient flows.", &stop_gradient);
  def(m, "run_with_custom_gradient(inputs, forward)", "What `custom_gradient` is built on.",
      [](nb::handle inputs, nb::handle forward) {
        return run_with_custom_gradient(FlatArgument(inputs).tensors(), forward);
      });
}

}  // namespace ef::python
