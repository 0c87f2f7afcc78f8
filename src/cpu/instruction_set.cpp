#include "eagerflow/cpu/instruction_set.h"

#include "cpu/target.h"
// The set-up comes first.
#include <hwy/targets.h>

#include <cstdio>
#include <cstdlib>

#include "core/fail.h"

namespace ef {
namespace {

int64_t best_target(int64_t targets) { return targets & -targets; }

std::string_view target_name(int64_t target) {
  if (target == HWY_AVX3) return "avx512";
  if (target == HWY_AVX2) return "avx2";
  return target == HWY_NEON ? "neon" : "baseline";
}

/// First called before any target is disabled.
int64_t machine_targets() {
  static const int64_t targets = hwy::SupportedTargets() & HWY_TARGETS;
  return targets;
}

}  // namespace

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (int64_t rest = machine_targets(); rest != 0; rest &= rest - 1) {
    names.emplace_back(target_name(best_target(rest)));
  }
  return names;
}

std::string instruction_set() {
  return std::string(target_name(best_target(hwy::SupportedTargets() & HWY_TARGETS)));
}

void set_instruction_set(std::string_view name) {
  std::string choices;
  for (int64_t rest = machine_targets(); rest != 0; rest &= rest - 1) {
    const int64_t target = best_target(rest);
    if (target_name(target) == name) {
      hwy::DisableTargets(target - 1);
      hwy::GetChosenTarget().Update(hwy::SupportedTargets());
      return;
    }
    choices += fmt::format("{}'{}'", choices.empty() ? "" : ", ", target_name(target));
  }
  fail(ErrorKind::Value, "set_instruction_set: this machine has no '{}'. It has {}.", name,
       choices);
}

bool cpu::select_instruction_set_from_environment() noexcept {
  const char* name = std::getenv("EAGERFLOW_INSTRUCTION_SET");
  if (name == nullptr || *name == '\0') return false;
  try {
    set_instruction_set(name);
    return true;
  } catch (const std::exception& error) {
    // Nothing can catch an exception during start-up.
    std::fprintf(stderr, "EAGERFLOW_INSTRUCTION_SET has no effect: %s\n", error.what());
    return false;
  }
}

}  // namespace ef
