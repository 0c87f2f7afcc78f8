// The callback that drives a ProgressBar.
#include "core/fail.h"
#include "eagerflow/core/host.h"
#include "eagerflow/model/callbacks.h"

namespace ef {

void ProgbarLogger::begin(std::optional<int64_t> steps) {
  done_ = 0;
  validating_ = false;
  if (parameters().verbose == Verbosity::Silent) return bar_.reset();
  const bool summary = parameters().verbose == Verbosity::Summary;
  bar_.emplace(steps, summary  ? ProgressBar::Style::Summary
                      : style_ ? *style_
                               : ProgressBar::detect_style());
}

bool ProgbarLogger::reads_batch_logs() const {
  drawing_ = bar_ && !validating_ && bar_->due();
  return drawing_;
}

void ProgbarLogger::advance(int64_t batch, const Logs& logs) {
  done_ = batch + 1;
  if (bar_ && (std::exchange(drawing_, false) || !logs.empty())) bar_->update(done_, logs);
}

void ProgbarLogger::end(const Logs& logs) {
  if (bar_) bar_->finish(done_, logs);
  bar_.reset();
}

void ProgbarLogger::on_train_begin(Logs& /*logs*/) {
  in_fit_ = true;
  steps_of_last_epoch_.reset();
}

void ProgbarLogger::on_train_end(Logs& /*logs*/) { in_fit_ = false; }

void ProgbarLogger::on_epoch_begin(int64_t epoch, Logs& /*logs*/) {
  if (parameters().verbose != Verbosity::Silent && parameters().epochs > 1) {
    host().write(fmt::format("Epoch {}/{}\n", epoch + 1, parameters().epochs), false);
  }
  begin(parameters().steps ? parameters().steps : steps_of_last_epoch_);
}

void ProgbarLogger::on_epoch_end(int64_t /*epoch*/, Logs& logs) {
  steps_of_last_epoch_ = done_;
  end(logs);
}

void ProgbarLogger::on_train_batch_end(int64_t batch, Logs& logs) { advance(batch, logs); }

void ProgbarLogger::on_test_begin(Logs& /*logs*/) {
  if (!in_fit_) return begin(parameters().steps);
  validating_ = true;
  if (bar_) bar_->end_steps();
}

void ProgbarLogger::on_test_batch_end(int64_t batch, Logs& logs) {
  if (!in_fit_) advance(batch, logs);
}

void ProgbarLogger::on_test_end(Logs& logs) {
  if (!in_fit_) end(logs);
}

void ProgbarLogger::on_predict_begin(Logs& /*logs*/) { begin(parameters().steps); }

void ProgbarLogger::on_predict_batch_end(int64_t batch, Logs& /*logs*/) { advance(batch, {}); }

void ProgbarLogger::on_predict_end(Logs& /*logs*/) { end({}); }

void ProgbarLogger::on_abort() noexcept {
  in_fit_ = false;
  bar_.reset();
}

}  // namespace ef
