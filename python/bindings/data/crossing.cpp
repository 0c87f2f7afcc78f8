#include "data/crossing.h"

#include "composite.h"
#include "core/exit_barrier.h"
#include "core/fail.h"
#include "core/internal.h"
#include "data/elements.h"
#include "data/run_ahead.h"

namespace ef::python {
namespace {

constexpr int kDeepestElement = 100;  // a dict may hold itself

Nest element_at_depth(nb::handle object, int depth) {
  if (is_tensor(object)) return Nest(unbox<Tensor>(object));
  if (object.is_none()) return {};
  if (depth > kDeepestElement) fail(ErrorKind::Value, "A dataset's element is nested too deeply.");
  PyObject* raw = object.ptr();
  if (PyTuple_Check(raw)) {
    std::vector<Nest> items;
    items.reserve(Py_SIZE(raw));
    for (nb::handle item : nb::borrow<nb::tuple>(object)) {
      items.push_back(element_at_depth(item, depth + 1));
    }
    return Nest::tuple(std::move(items),
                       PyTuple_CheckExact(raw) ? Ref<HostValue>() : hold(object.type()));
  }
  if (PyDict_Check(raw)) {
    const Nest outline = to_nest(EF_IMPORTED("eagerflow.nest", "_emptied")(object));
    std::vector<std::pair<std::string, Nest>> items;
    for (nb::handle value : checked(PyMapping_Values(raw))) {
      items.emplace_back(outline.keys()[items.size()], element_at_depth(value, depth + 1));
    }
    return Nest::dict(std::move(items), outline.host_value());
  }
  const nb::handle dataset_class = EF_IMPORTED("eagerflow.data", "Dataset");
  if (PyObject_TypeCheck(raw, reinterpret_cast<PyTypeObject*>(dataset_class.ptr()))) {
    return nb::cast<Dataset&>(object.attr("_pipeline")).keeping(hold(object)).as_element();
  }
  if (is_composite(object)) return to_nest(object);
  if (!is_numpy(object) && nb::isinstance(object, EF_IMPORTED("collections.abc", "Mapping"))) {
    return element_at_depth(nb::handle((PyObject*)&PyDict_Type)(object), depth + 1);
  }
  return Nest(to_tensor(object));
}

/// The GIL, for a thread that Python may end at exit.
class PipelineGil {
 public:
  PipelineGil() {
    ExitBarrier barrier;
    const bool is_new = PyGILState_GetThisThreadState() == nullptr;
    state_ = PyGILState_Ensure();
    barrier.pass();
    // Making a thread state costs ten times a small call, so a worker keeps its own.
    if (is_new && pipeline::at_end_of_worker(drop_thread_state)) PyGILState_Ensure();
  }
  PipelineGil(const PipelineGil&) = delete;
  PipelineGil& operator=(const PipelineGil&) = delete;
  ~PipelineGil() { PyGILState_Release(state_); }

 private:
  static void drop_thread_state() {
    const PipelineGil gil;
    PyGILState_Release(PyGILState_LOCKED);
  }

  PyGILState_STATE state_;
};

nb::object call_from_pipeline(nb::handle function, nb::handle arguments) {
  ExitBarrier barrier;
  PyObject* result = PyObject_Call(function.ptr(), arguments.ptr(), nullptr);
  barrier.pass();
  if (!result && PyErr_ExceptionMatches(PyExc_StopIteration)) {
    // It would end the consumer's loop without a word.
    nb::chain_error(PyExc_RuntimeError, "A dataset's function raised StopIteration.");
  }
  return checked(result);
}

Ref<HostValue> hold_weakly(nb::handle object) {
  return hold(checked(PyWeakref_NewRef(object.ptr(), nullptr)));
}

nb::object referent_of(const Ref<HostValue>& reference) {
  nb::object object = held(reference)();
  if (object.is_none()) fail(ErrorKind::FailedPrecondition, "The dataset no longer exists.");
  return object;
}

std::string describe_python_failure(const std::exception& error) {
  if (!is_ordinary_error(error)) throw;
  const auto* raised = dynamic_cast<const nb::python_error*>(&error);
  if (!raised) return error.what();
  const PipelineGil gil;
  return fmt::format("{}: {}", class_name(raised->value()), nb::str(raised->value()).c_str());
}

}  // namespace

Nest to_element(nb::handle object) { return element_at_depth(object, 0); }

nb::object wrap_element(const Nest& element) {
  if (!pipeline::has_nested_dataset(element)) return wrap(element);
  return wrap(pipeline::map_components(element, [](const Nest& component) {
    if (!Dataset::is_nested(component)) return component;
    const nb::object nested = nb::cast(Dataset::nested(component));
    return Nest::host(hold(EF_IMPORTED("eagerflow.data", "Dataset")(nested)));
  }));
}

ElementFunction Convert<ElementFunction>::from(nb::handle handed) {
  ElementFunction function;
  function.call = [reference = hold_weakly(handed.attr("call"))](const Nest& element) {
    const PipelineGil gil;
    nb::object arguments = wrap_element(element);
    if (!PyTuple_CheckExact(arguments.ptr())) arguments = nb::make_tuple(arguments);
    nb::object result = call_from_pipeline(referent_of(reference), arguments);
    if (PyList_Check(result.ptr())) result = checked(PyList_AsTuple(result.ptr()));
    return to_element(result);
  };
  function.name = to_text(handed.attr("name"));
  function.why_impure = to_text(handed.attr("why_impure"));
  function.pure = function.why_impure.empty();
  function.reads_sizes = to_bool(handed.attr("reads_sizes"));
  function.concurrent = to_bool(handed.attr("concurrent"));
  function.describe_failure = describe_python_failure;
  return function;
}

std::function<Dataset::Generator()> to_generator(nb::handle source) {
  return [reference = hold_weakly(source)]() -> Dataset::Generator {
    const PipelineGil gil;
    const nb::object start = referent_of(reference).attr("start");
    return [reference, token = hold(call_from_pipeline(start, nb::tuple()))] {
      const PipelineGil inner_gil;
      const nb::object advance = referent_of(reference).attr("advance");
      const nb::object element = call_from_pipeline(advance, nb::make_tuple(held(token)));
      return element.is_none() ? std::nullopt : std::optional(to_element(element));
    };
  };
}

bool is_ordinary_error(const std::exception& error) {
  const auto* raised = dynamic_cast<const nb::python_error*>(&error);
  if (!raised) return true;
  const PipelineGil gil;
  return raised->matches(PyExc_Exception);
}

}  // namespace ef::python
