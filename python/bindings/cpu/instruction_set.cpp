#include "eagerflow/cpu/instruction_set.h"

#include "bindings.h"

namespace ef::python {

EF_BINDINGS(instruction_set) {
  def(m, "instruction_sets()", "The vector instruction sets of this machine, best first.",
      &instruction_sets);
  def(m, "instruction_set()", "The vector instruction set in use.", &instruction_set);
  def(m, "set_instruction_set(name)", "Makes kernels use one of `instruction_sets()`.",
      &set_instruction_set);
}

}  // namespace ef::python
