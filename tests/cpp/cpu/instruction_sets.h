#pragma once

#include <gtest/gtest.h>

#include "eagerflow/cpu/instruction_set.h"

namespace ef {

class OnEachInstructionSet : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { set_instruction_set(GetParam()); }
  void TearDown() override { set_instruction_set(instruction_sets().front()); }
};

/// For comparing vector code with the scalar baseline, which the Python tests compare with NumPy.
class AgainstBaseline : public OnEachInstructionSet {
 protected:
  void SetUp() override {
#ifndef HWY_COMPILE_ALL_ATTAINABLE
    if (instruction_sets().back() != "baseline") GTEST_SKIP() << "no baseline was compiled";
#endif
    OnEachInstructionSet::SetUp();
  }

  template <class Compute>
  auto on_baseline(const Compute& compute) {
    set_instruction_set("baseline");
    auto result = compute();
    set_instruction_set(GetParam());
    return result;
  }
};

#define EF_FOR_EACH_INSTRUCTION_SET(Suite)                                     \
  INSTANTIATE_TEST_SUITE_P(Each, Suite, testing::ValuesIn(instruction_sets()), \
                           [](const auto& info) { return info.param; })

}  // namespace ef
