// Times the cases of workloads/features.ini through the C++ API.
//
//   eagerflow run workloads/features.py tf --describe FOLDER > FOLDER/cases.json
//   features_benchmark FOLDER/cases.json [--benchmark_filter=...]
//
// The description holds the inputs, and each layer, loss, metric and optimizer by its class and
// options. The other cases are written out in feature_expressions.h.
#include <benchmark/benchmark.h>

#include <memory>

#include "feature_expressions.h"
#include "io/json.h"

namespace ef {
namespace {

/// A dict with a "class" becomes an object of `family`.
Value value_of(const Json& json, std::string_view family) {
  if (json.kind() == Json::Kind::Bool) return json.as_bool();
  if (json.kind() == Json::Kind::Integer) return json.as_integer();
  if (json.kind() == Json::Kind::Real) return json.as_real();
  if (json.kind() == Json::Kind::Text) return json.as_text();
  if (json.is_null()) return {};
  if (json.kind() == Json::Kind::Array && json.items()[0].kind() == Json::Kind::Text) {
    std::vector<std::string> words;
    for (const Json& word : json.items()) words.push_back(word.as_text());
    return constant(words);
  }
  if (json.kind() == Json::Kind::Array) {
    std::vector<Value> items;
    for (const Json& item : json.items()) items.push_back(value_of(item, family));
    return Value::list(items);
  }
  const Json& given = json.at("options");
  std::vector<std::pair<std::string, Value>> options;
  for (const std::string& key : given.keys()) {
    options.emplace_back(key, value_of(given.at(key), family));
  }
  AnyHandle object = AnyHandle::adopt(find_class(family, json.at("class").as_text())->construct());
  object.object()->set_options(Value::dict(options));
  return object;
}

template <class T>
Handle<T> object_of(const Json& description) {
  return Handle<T>::unchecked(value_of(description.at("object"), T::kFamily).object());
}

Tensor input_of(const Json& description, std::string_view name) {
  const Json* input = description.at("inputs").find(name);
  if (!input) return {};
  return io::parse_tensor(constant(read_file_bytes(input->at("file").as_text())),
                          dtype_named(input->at("dtype").as_text()));
}

/// Every layer's operands are one tensor, which some take twice, as arguments or in a list.
Call layer_call(const Json& description, bool differentiates) {
  const auto layer = object_of<Layer>(description);
  const std::vector<Json>& operands = description.at("operands").items();
  const bool listed = operands[0].kind() == Json::Kind::Array;
  const Tensor x = input_of(description, (listed ? operands[0].items() : operands)[0].as_text());
  CallOptions options{.training = true};
  if (operands.size() == 2) options.arguments.push_back({"value", x, true});
  const Nest inputs = listed ? Nest{x, x} : Nest(x);
  const Tensor y = layer(inputs, options);
  if (!differentiates) return compiled([=] { return layer(inputs, options); });

  const std::vector<Variable> weights = layer->trainable_variables();
  std::vector<Source> sources(weights.begin(), weights.end());
  if (is_floating(x.dtype())) sources.emplace_back(x);
  return compiled([=, output_gradient = y + 1] {
    GradientTape tape;
    if (is_floating(x.dtype())) tape.watch(x);
    const Tensor output = layer(inputs, options);
    std::vector<Tensor> results = tape.gradient({&output, 1}, sources, {&output_gradient, 1});
    results.push_back(output);
    return Nest(results);
  });
}

Call object_call(const Json& description) {
  const std::string& driver = description.at("driver").as_text();
  if (driver == "layer" || driver == "forward") return layer_call(description, driver == "layer");
  std::vector<Tensor> operands;
  for (const Json& name : description.at("operands").items()) {
    operands.push_back(input_of(description, name.as_text()));
  }
  if (driver == "loss") {
    return compiled([=, loss = object_of<Loss>(description)] {
      GradientTape tape;
      tape.watch(operands[1]);
      const Tensor value = loss(operands[0], operands[1]);
      return Nest{value, tape.gradient(value, operands[1])};
    });
  }
  if (driver == "metric") {
    return compiled([=, metric = object_of<Metric>(description)] {
      metric->update_state(operands[0], operands[1]);
      return metric->result();
    });
  }
  const std::vector<Variable> weights(operands.begin(), operands.end());
  return compiled([=, optimizer = object_of<Optimizer>(description)] {
    return Nest(optimizer->apply_gradients(operands, weights));
  });
}

/// The workloads that train are all classifiers.
Call training_call(const SavedModel& model, const Tensor& x, const Tensor& y) {
  std::vector<Variable> weights = model.variables();
  std::erase_if(weights, [](const Variable& variable) { return !variable.trainable(); });
  const auto loss = make<losses::SparseCategoricalCrossentropy>({.from_logits = true});
  return compiled([=, adam = make<Adam>()] {
    GradientTape tape;
    const Tensor value = loss(y, model.signature()(x)[0]);
    adam->apply_gradients(tape.gradient(value, weights), weights);
    return Nest(value);
  });
}

/// Empty if the case has no C++ form.
Call call_of(const std::string& key, const Json& description) {
  set_floatx(dtype_named(key.substr(key.rfind('/') + 1)));
  if (description.find("object")) return object_call(description);
  if (const Json* folder = description.find("model")) {
    const SavedModel model(folder->as_text());
    const Tensor x = input_of(description, "x");
    if (description.at("driver").as_text() == "inference") return [=] { model.signature()(x); };
    return training_call(model, x, input_of(description, "y"));
  }
  const auto expressions = std::make_shared<Expressions>(
      [&](std::string_view name) { return input_of(description, name); });
  const Call call = expressions->find(key.substr(0, key.rfind('/', key.rfind('/') - 1)));
  if (!call) return {};
  return [expressions, call] { call(); };
}

}  // namespace
}  // namespace ef

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (argc != 2) return std::fputs("usage: features_benchmark CASES.json\n", stderr), 2;
  ef::register_probability_classes();
  const ef::Json cases = ef::Json::parse(ef::read_file_bytes(argv[1]));
  // The library calls a benchmark many times over, so the latest case stays set up.
  std::string ready;
  ef::Call call;
  for (const std::string& key : cases.keys()) {
    benchmark::RegisterBenchmark(key.c_str(),
                                 [&](benchmark::State& state) {
                                   if (std::exchange(ready, key) != key) {
                                     call = ef::call_of(key, cases.at(key));
                                     if (call) call();
                                   }
                                   if (!call) return state.SkipWithError("it has no C++ form");
                                   while (state.KeepRunning()) call();
                                 })
        ->MinTime(0.002)
        ->Repetitions(7)
        ->UseRealTime()
        ->Unit(benchmark::kMicrosecond);
  }
  benchmark::RunSpecifiedBenchmarks();
}
