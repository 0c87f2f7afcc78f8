#include "runtime/interrupts.h"

#include "core/machine.h"
#include "eagerflow/core/host.h"

namespace ef {

void allow_interrupt() {
  static constinit thread_local int64_t next_check = 0;
  const int64_t now = now_nanoseconds();
  if (now < next_check || UninterruptedScope::active()) return;
  next_check = now + kNanosecondsBetweenInterrupts;
  host().check_interrupt();
}

}  // namespace ef
