#include "eagerflow/graph/graph.h"

#include <gtest/gtest.h>

#include "eagerflow/autodiff/tape.h"
#include "eagerflow/core/error.h"
#include "eagerflow/graph/control_flow.h"
#include "eagerflow/graph/function.h"
#include "eagerflow/graph/host_call.h"
#include "eagerflow/graph/session.h"
#include "eagerflow/graph/tensor_array.h"
#include "eagerflow/ops/math.h"
#include "eagerflow/ops/reduce.h"

namespace ef {
namespace {

using Floats = std::vector<float>;

TEST(Function, RunsItsBodyOnEveryCallAndASnapshotNever) {
  float gain = 2;
  auto scale = function([&](const Tensor& x) {
    EXPECT_FALSE(executing_eagerly());
    return reduce_sum(x * gain);
  });
  const ConcreteFunction snapshot = scale.concrete(TensorSpec{{none}});
  const Tensor x = constant({1.f, 2.f});
  for (gain = 3; gain < 8; ++gain) {
    EXPECT_EQ(scale(x).item(), 3 * gain);
    EXPECT_EQ(snapshot(x).tensor().item(), 6);
  }
  EXPECT_THROW(snapshot(constant(1.f)), Error);
  EXPECT_TRUE(executing_eagerly());
}

TEST(Session, DifferentiatesALoopWithAHostCall) {
  Tensor x, powers, slope;
  {
    Graph graph;
    const GraphScope scope(&graph);
    x = placeholder({float32, {}}, "x");
    const TensorArray array(float32, 0, {.dynamic_size = true});
    const auto times_x = [&](const Tensor& value) {
      return call_host([](Inputs in) { return Outputs{in[0] * in[1]}; }, Outputs{value, x},
                       {value.type()})[0];
    };
    const Nest last =
        while_loop([](const Nest& state) { return state[1].tensor() < 10; },
                   [&](const Nest& state) {
                     const Tensor &index = state[0], &power = state[1];
                     return Nest{index + 1, times_x(power),
                                 array.with_flow(state[2]).write(index, power).flow()};
                   },
                   {constant(0), x, array.flow()});
    powers = array.with_flow(last[2]).stack();
    slope = gradients(Outputs{powers}, std::vector<Source>{x})[0];
  }
  Session session;
  const std::vector<Tensor> results = session.run({powers, slope}, {x}, {constant(2.f)});
  EXPECT_EQ(results[0].to_vector(), (Floats{2, 4, 8}));
  EXPECT_EQ(results[1].item(), 17);
  EXPECT_THROW(session.run({slope}), Error);
}

TEST(Program, RunsBetweenAnyTensorsAndKeepsVariablesLive) {
  const Variable gain(constant(2.f));
  const Tensor input = placeholder({float32, {none}});
  const Tensor middle = input + 1;
  const Tensor output = middle * gain;
  gain.assign(constant(10.f));
  const Outputs value{constant({1.f})};
  EXPECT_EQ(Program(Outputs{input}, Outputs{output}).run(value)[0].item(), 20);
  EXPECT_EQ(Program(Outputs{middle}, Outputs{output}).run(value)[0].item(), 10);
  EXPECT_THROW(Program({}, Outputs{output}), Error);
}

TEST(SymbolicBindings, AModelsTensorStandsForItsValueInTheStep) {
  const Tensor input = placeholder({float32, {none}});
  const Tensor code = input * 3;
  const Tensor penalty = reduce_sum(code * code);
  const Program model(Outputs{input}, Outputs{code + 1});
  for (float value : {1.f, 2.f}) {
    const Step step;
    const SymbolicBindings bindings;
    const Tensor x = constant({value});
    GradientTape tape;
    tape.watch(x);
    const Tensor loss = model.run_and_bind(Outputs{x})[0] * code + penalty;
    EXPECT_EQ(tape.gradient(loss, x).item(), 36 * value + 3);
  }
  EXPECT_THROW(code.item(), Error);
}

TEST(Node, ALongChainIsRunAndFreedWithoutRecursion) {
  const Tensor input = placeholder({float32, {}});
  Tensor output = input;
  for (int i = 0; i < 100'000; ++i) output = -output;
  EXPECT_EQ(Session().run({output}, {input}, {constant(5.f)})[0].item(), 5);
}

}  // namespace
}  // namespace ef
