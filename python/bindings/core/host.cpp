// Python as the host: its lock, its signals, its stack and its streams.
#include "eagerflow/core/host.h"

#include <pthread.h>

#include "core/exit_barrier.h"
#include "core/fail.h"
#include "core/internal.h"
#include "eagerflow/core/threads.h"
#include "eagerflow/runtime/step.h"

namespace ef::python {
namespace {

struct AbandonedObject {
  PyObject* object;
  AbandonedObject* next;
};
std::atomic<AbandonedObject*> abandoned_objects{nullptr};

/// The folder of the Python package, whose frames are not the user's.
nb::handle package_folder;

/// Python handles signals on no other.
unsigned long main_thread = 0;

bool holds_gil() { return Py_IsInitialized() && PyGILState_Check(); }

/// Visits this thread's frames, innermost first, until `visit` returns false.
void walk_frames(FunctionRef<bool(PyFrameObject*, PyCodeObject*)> visit) {
  nb::object frame = nb::borrow(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
  while (frame.is_valid()) {
    auto* current = reinterpret_cast<PyFrameObject*>(frame.ptr());
    const nb::object code = nb::steal(reinterpret_cast<PyObject*>(PyFrame_GetCode(current)));
    if (!visit(current, reinterpret_cast<PyCodeObject*>(code.ptr()))) return;
    frame = nb::steal(reinterpret_cast<PyObject*>(PyFrame_GetBack(current)));
  }
}

bool is_users(const PyCodeObject* code) {
  return PyUnicode_Tailmatch(code->co_filename, package_folder.ptr(), 0, PY_SSIZE_T_MAX, -1) != 1;
}

nb::str lenient_str(std::string_view text) {
  return nb::str(checked(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace")));
}

class PythonHost final : public Host {
 public:
  std::string caller_location() override {
    std::string location;
    if (!holds_gil()) return location;
    walk_frames([&](PyFrameObject* frame, PyCodeObject* code) {
      if (!is_users(code)) return true;
      const nb::object file = checked(PyUnicode_EncodeFSDefault(code->co_filename));
      location = fmt::format("{}:{}", to_text(file), PyFrame_GetLineNumber(frame));
      return false;
    });
    return location;
  }

  uint64_t call_path() override {
    uint64_t path = 0;
    if (!holds_gil()) return path;
    walk_frames([&](PyFrameObject* frame, PyCodeObject* code) {
      if (frame == CallPathRoot::frame) return false;
      if (!is_users(code)) return true;
      const int64_t instruction = to_integer(nb::handle((PyObject*)frame).attr("f_lasti"));
      for (const uint64_t part : {reinterpret_cast<uint64_t>(code), uint64_t(instruction)}) {
        path = (path ^ part) * 0x9E3779B97F4A7C15ULL;
        path ^= path >> 32;
      }
      return true;
    });
    return path;
  }

  void check_interrupt() override {
    if (PyThread_get_thread_ident() != main_thread || !Py_IsInitialized()) return;
    const nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() < 0) throw nb::python_error();
  }

  void report(std::string_view message) override {
    if (!Py_IsInitialized()) return Host::report(message);
    const nb::gil_scoped_acquire gil;
    int level = 1;
    walk_frames([&](PyFrameObject* /*frame*/, PyCodeObject* code) {
      if (is_users(code)) return false;
      ++level;
      return true;
    });
    if (PyErr_WarnEx(PyExc_UserWarning, lenient_str(message).c_str(), level) < 0) {
      throw nb::python_error();
    }
  }

  void write(std::string_view text, bool to_error_stream) override {
    if (!Py_IsInitialized()) return Host::write(text, to_error_stream);
    const nb::gil_scoped_acquire gil;
    const nb::object stream = nb::borrow(PySys_GetObject(to_error_stream ? "stderr" : "stdout"));
    if (!stream.is_valid() || stream.is_none()) return;
    stream.attr("write")(lenient_str(text));
    stream.attr("flush")();
  }

  void* suspend() override { return holds_gil() ? PyEval_SaveThread() : nullptr; }

  void resume(void* suspended) override {
    ExitBarrier barrier;
    PyEval_RestoreThread(static_cast<PyThreadState*>(suspended));
    barrier.pass();
  }
};

int release_abandoned_objects(void* /*unused*/) {
  AbandonedObject* entry = abandoned_objects.exchange(nullptr, std::memory_order_acquire);
  while (entry) {
    Py_DECREF(entry->object);
    delete std::exchange(entry, entry->next);
  }
  return 0;
}

}  // namespace

/// Waiting for the GIL here could deadlock, since the caller may hold a lock that the GIL's holder
/// wants. So a thread without it leaves the reference for the next one that has it.
PythonValue::~PythonValue() {
  if (!Py_IsInitialized()) return;
  if (PyGILState_Check()) {
    object_.dec_ref();
    if (abandoned_objects.load(std::memory_order_relaxed)) release_abandoned_objects(nullptr);
    return;
  }
  AbandonedObject* next = abandoned_objects.load(std::memory_order_relaxed);
  auto* entry = new AbandonedObject{object_.ptr(), next};
  while (!abandoned_objects.compare_exchange_weak(next, entry)) entry->next = next;
  if (!next) Py_AddPendingCall(release_abandoned_objects, nullptr);
}

EF_BINDINGS_IN_ORDER(host, -100) {
  package_folder = EF_IMPORTED("eagerflow._namespace", "PACKAGE_FOLDER");
  main_thread = PyLong_AsUnsignedLong(imported("threading", "main_thread")().attr("ident").ptr());
  pthread_atfork(nullptr, nullptr, [] { main_thread = PyThread_get_thread_ident(); });
  set_host(*new PythonHost);

  def(m, "report(message)", "Warns the user, at the line of theirs that is running.",
      [](std::string_view message) { host().report(message); });
  def(m, "thread_count()", "How many threads kernels may use.", &thread_count);
  def(m, "set_thread_count(count)", "Sets how many threads kernels may use; 0 is the default.",
      &set_thread_count);
  def(m, "run_functions_eagerly(run_eagerly)",
      "Makes `tf.function` and `fit` run each op at once instead of compiling. Results are the "
      "same.",
      &set_run_eagerly);
  def(m, "functions_run_eagerly()", "What `run_functions_eagerly` was last given.", &run_eagerly);
}

}  // namespace ef::python
