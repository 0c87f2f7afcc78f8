// Which vector instructions the kernels use. The best that the machine has is the default; the
// environment variable EAGERFLOW_INSTRUCTION_SET names another, for tests and benchmarks.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ef {

/// What this machine can run, best first, out of "avx512", "avx2", "neon" and "baseline".
std::vector<std::string> instruction_sets();
/// The one in use.
std::string instruction_set();
/// For the whole process, while no op is running. Throws a Value error if the machine lacks it.
void set_instruction_set(std::string_view name);

}  // namespace ef
