#pragma once

#include <atomic>

#include "eagerflow/runtime/step.h"

namespace ef {

/// A place that opens steps again and again, and keeps their log. Only one step at a time gets the
/// log, so several threads may pass through it at once.
class StepSite {
 public:
  class Open {
   public:
    explicit Open(StepSite& site, Step::Mode mode = Step::Mode::Record)
        : claim_(site), step_(claim_.site ? &site.log_ : nullptr, mode) {}

   private:
    struct Claim {
      explicit Claim(StepSite& wanted)
          : site(inside_step() || wanted.taken_.exchange(true, std::memory_order_acquire)
                     ? nullptr
                     : &wanted) {}
      Claim(const Claim&) = delete;
      Claim& operator=(const Claim&) = delete;
      ~Claim() {
        if (site) site->taken_.store(false, std::memory_order_release);
      }
      StepSite* site;
    };

    Claim claim_;
    Step step_;
  };

  const StepLog& log() const { return log_; }

 private:
  StepLog log_;
  std::atomic<bool> taken_ = false;
};

}  // namespace ef
