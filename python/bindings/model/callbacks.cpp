#include "eagerflow/model/callbacks.h"

#include "bindings.h"
#include "eagerflow/model/trainer.h"
#include "object.h"

namespace ef::python {

EF_BINDINGS(callbacks) {
  register_training_classes();
  def(m, "callback_run_hook(callback, name, index, logs)",
      "Runs a built-in hook, and returns the logs as it leaves them.",
      [](Callback& callback, std::string_view name, int64_t index, const Value& given) {
        Logs logs(given);
        if (const std::optional<CallbackHook> hook = hook_named(name))
          callback.run_hook(*hook, index, logs);
        return logs.as_dict();
      });
  def(m, "callback_set_model(callback, model)", "Tells a callback its model.",
      [](Callback& callback, nb::handle model) {
        callback.set_model(dynamic_cast<Trainer*>(object_of(model)));
      });
  def(m, "callback_set_parameters(callback, verbose, epochs, steps)", "Describes the run.",
      [](Callback& callback, int verbose, int64_t epochs, std::optional<int64_t> steps) {
        callback.set_parameters(
            {static_cast<Verbosity>(verbose), epochs, steps, callback.parameters().validates});
      });

  const nb::class_<ProgressBar> progress_bar_class(m, "ProgressBar",
                                                   "One line of progress on standard output.");
  def(m, "progress_set_style(callback, style)", "Sets how a ProgbarLogger draws.",
      [](ProgbarLogger& callback, int style) {
        callback.set_style(static_cast<ProgressBar::Style>(style));
      });
  def(m, "progress_bar(total, style, unit)", "A new progress bar.",
      [](std::optional<int64_t> total, int style, std::string unit) {
        return ProgressBar(total, static_cast<ProgressBar::Style>(style), std::move(unit));
      });
  def(m, "progress_update(bar, done, logs, last)", "Draws the bar, if that is due.",
      [](ProgressBar& bar, int64_t done, const Value& logs, bool last) {
        last ? bar.finish(done, Logs(logs)) : bar.update(done, Logs(logs));
      });
}

}  // namespace ef::python
