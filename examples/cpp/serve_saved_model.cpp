// Loads a model that Python exported, and predicts. It needs neither Python nor the model's code.
//
//   python:  model.export("classifier")
//   shell:   serve_saved_model classifier
//
// With no argument, it first saves a function of its own.
#include <eagerflow/core/error.h>
#include <eagerflow/model/saved_model.h>
#include <eagerflow/ops/create.h>
#include <eagerflow/ops/matmul.h>
#include <eagerflow/ops/softmax.h>

#include <iostream>

namespace {

std::string save_own_model() {
  const ef::Variable weights(ef::constant({1.f, 0.f, 0.f, 2.f}, {2, 2}));
  auto classify =
      ef::function([&](const ef::Tensor& x) { return ef::softmax(ef::matmul(x, weights)); });
  const ef::ConcreteFunction traced = classify.concrete(ef::TensorSpec{{ef::none, 2}});
  ef::save_functions("own_model", {.functions = {{"serving_default", traced}}});
  return "own_model";
}

/// Ones, with one row of them where a size is left open.
ef::Tensor example_input(const ef::TensorSpec& spec) {
  ef::Shape shape;
  for (int axis = 0; axis < spec.shape.rank(); ++axis)
    shape.push_back(spec.shape[axis].value_or(1));
  return ef::ones(shape, spec.dtype);
}

}  // namespace

int main(int argc, char** argv) try {
  const ef::SavedModel model(argc > 1 ? argv[1] : save_own_model());
  const ef::SavedFunction& serve = model.signature();
  std::vector<ef::Tensor> inputs;
  for (const ef::TensorSpec& spec : serve.inputs()) inputs.push_back(example_input(spec));
  const ef::Outputs results = serve.call(inputs);
  for (size_t i = 0; i < results.size(); ++i) {
    std::cout << serve.outputs()[i].name << ": " << results[i] << '\n';
  }
} catch (const ef::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
