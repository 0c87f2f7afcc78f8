// A saved model is one safetensors file, so that replacing it is atomic. Its metadata holds the
// graphs as JSON.
#include "eagerflow/model/saved_model.h"

#include "core/fail.h"
#include "core/text.h"
#include "eagerflow/io/tensor_file.h"
#include "model/export/lowering.h"

namespace ef {
namespace stored {
namespace {

constexpr int kSavedModelVersion = 1;
constexpr const char* kSavedModelFile = "/eagerflow_model.safetensors";
constexpr const char* kGraphsKey = "eagerflow.saved_model";
constexpr const char* kObjectsKey = "eagerflow.saved_model.objects";

std::string variable_key(size_t index) { return "variables/" + std::to_string(index); }
std::string constant_key(size_t index) { return "constants/" + std::to_string(index); }

Json spec_to_json(const TensorSpec& spec) {
  Json json = Json::object();
  json.add("name", spec.name).add("dtype", name_of(spec.dtype));
  return json.add("shape", shape_to_json(spec.shape));
}

TensorSpec spec_from_json(const Json& json) {
  return {shape_from_json(json.at("shape")), dtype_named(json.at("dtype").as_text()),
          json.at("name").as_text()};
}

Json specs_to_json(const std::vector<TensorSpec>& specs) {
  Json list = Json::array();
  for (const TensorSpec& spec : specs) list.push(spec_to_json(spec));
  return list;
}

std::vector<TensorSpec> specs_from_json(const Json& list) {
  std::vector<TensorSpec> specs;
  for (const Json& spec : list.items()) specs.push_back(spec_from_json(spec));
  return specs;
}

bool fits(const Tensor& tensor, const TensorSpec& spec) {
  return tensor.dtype() == spec.dtype && compatible(tensor.shape(), spec.shape);
}

std::shared_ptr<const Resources> read_resources(const TensorFile& file, const Json& json) {
  auto resources = std::make_shared<Resources>();
  for (const Json& entry : json.at("variables").items()) {
    const TensorSpec spec = spec_from_json(entry);
    const Tensor value = file.read(variable_key(resources->variables.size()));
    if (!fits(value, spec)) fail("the variable '{}' has a value of another type.", spec.name);
    const TensorType type{spec.dtype, spec.shape};
    resources->variables.emplace_back(type, entry.at("trainable").as_bool(), spec.name)
        .restore(value);
  }
  const int constants = position_below(file.entries().size() + 1, json.at("constants"));
  for (int i = 0; i < constants; ++i) resources->constants.push_back(file.read(constant_key(i)));
  for (const Json& source : json.at("key_sources").items()) {
    resources->key_sources.push_back(key_source_from_json(source));
  }
  for (const Json& keys : json.at("key_indexes").items()) {
    resources->key_indexes.emplace_back(resources->constants[position_below(constants, keys)]);
  }
  return resources;
}

/// Tracing the function checks every op in every branch, and computes nothing.
void check_by_tracing(const Function& function) {
  const ConcreteFunction traced(function.inputs, [&](Inputs inputs) -> Nest {
    const Outputs outputs = run_graph(function.graph, inputs, *function.resources);
    return std::vector<Tensor>(outputs.begin(), outputs.end());
  });
  const Inputs outputs = traced.program()->outputs();
  bool agree = outputs.size() == function.outputs.size();
  for (size_t i = 0; agree && i < outputs.size(); ++i)
    agree = fits(outputs[i], function.outputs[i]);
  if (!agree) fail("a function does not return what it declares.");
}

std::string file_to_load(const std::string& folder) {
  std::string path = folder + kSavedModelFile;
  if (file_exists(path)) return path;
  if (file_exists(folder + "/saved_model.pb") || file_exists(folder + "/saved_model.pbtxt")) {
    fail(ErrorKind::Unimplemented,
         "'{}' is a SavedModel of TensorFlow's, which Eagerflow cannot read. Convert it under "
         "TensorFlow. For a Keras model: tf_keras.models.load_model(folder).save('model.h5'), "
         "which load_model reads. For any other: write the values of "
         "tf.saved_model.load(folder).variables with numpy.savez, then build the model here and "
         "assign them.",
         folder);
  }
  if (folder.ends_with(".keras") || folder.ends_with(".h5")) {
    fail(ErrorKind::NotFound,
         "There is no saved model in '{}'. Keras's files are read by Python's load_model, and "
         "model.export(folder) makes a saved model of one.",
         folder);
  }
  fail(ErrorKind::NotFound, "There is no saved model in '{}': it has no file {}.", folder,
       kSavedModelFile + 1);
}

}  // namespace
}  // namespace stored

void save_functions(const std::string& folder, const SavedContents& contents) {
  using namespace stored;
  Collector collector;
  for (size_t i = 0; i < contents.variables.size(); ++i) {
    if (collector.index_of(contents.variables[i]) != i) {
      fail(ErrorKind::Value, "The variable '{}' is listed twice.", contents.variables[i].name());
    }
  }
  for (const Tensor& constant : contents.constants) {
    collector.index_of(constant.computed().with_id(Tensor::new_id()));
  }
  Json functions = Json::array();
  for (const auto& [name, function] : contents.functions) {
    Json entry = Json::object();
    entry.add("name", name).add("inputs", specs_to_json(input_specs(function)));
    entry.add("outputs", specs_to_json(output_specs(function)));
    functions.push(std::move(entry.add("graph", graph_to_json(lower(function, collector)))));
  }

  const Resources& resources = collector.resources();
  NamedTensors tensors;
  Json variables = Json::array();
  for (const Variable& variable : resources.variables) {
    tensors.emplace_back(variable_key(tensors.size()), variable.snapshot());
    variables.push(spec_to_json({variable.shape(), variable.dtype(), variable.name()})
                       .add("trainable", variable.trainable()));
  }
  for (size_t i = 0; i < resources.constants.size(); ++i) {
    tensors.emplace_back(constant_key(i), resources.constants[i]);
  }
  Json json = Json::object();
  json.add("version", kSavedModelVersion).add("variables", std::move(variables));
  json.add("constants", resources.constants.size()).add("key_sources", collector.key_sources());
  json.add("key_indexes", collector.key_indexes());
  const std::string text = json.add("functions", std::move(functions)).dump();
  // The reader has limits, on nesting for one. Better to meet them now than at deployment.
  const Json written = Json::parse(text);
  ValueBudget budget(text);
  for (const Json& function : written.at("functions").items())
    graph_from_json(function.at("graph"), budget);
  write_tensor_file(folder + kSavedModelFile, tensors,
                    {{kGraphsKey, text}, {kObjectsKey, contents.objects}});
}

SavedModel::SavedModel(const std::string& folder) {
  using namespace stored;
  const TensorFile file(file_to_load(folder));
  const GraphScope hidden(nullptr);
  try {
    const std::string* text = file.find_metadata(kGraphsKey);
    if (!text) fail("it holds tensors, but no graphs.");
    const Json json = Json::parse(*text);
    if (const int64_t version = json.at("version").as_integer(); version != kSavedModelVersion) {
      fail("it has version {} of the format, and this release reads version {}.", version,
           kSavedModelVersion);
    }
    const std::shared_ptr<const Resources> resources = read_resources(file, json);
    ValueBudget budget(*text);
    for (const Json& entry : json.at("functions").items()) {
      auto function = std::make_shared<const stored::Function>(
          stored::Function{entry.at("name").as_text(), specs_from_json(entry.at("inputs")),
                           specs_from_json(entry.at("outputs")),
                           graph_from_json(entry.at("graph"), budget), resources});
      check_by_tracing(*function);
      functions_.emplace_back(std::move(function));
    }
    variables_ = resources->variables;
    constants_ = resources->constants;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::ResourceExhausted) throw;
    fail(ErrorKind::DataLoss, "Cannot load '{}': {}", file.path(), error.what());
  }
  if (const std::string* objects = file.find_metadata(kObjectsKey)) objects_ = *objects;
}

const SavedFunction& SavedModel::signature(std::string_view name) const {
  std::string names;
  for (const SavedFunction& function : functions_) {
    if (function.name().empty()) continue;
    if (function.name() == name) return function;
    append_item(names, function.name());
  }
  fail(ErrorKind::Key, "The saved model has no signature '{}'. It has: [{}].", name, names);
}

SavedFunction::SavedFunction(std::shared_ptr<const stored::Function> function)
    : function_(std::move(function)), log_(std::make_shared<StepLog>()) {}

const std::string& SavedFunction::name() const { return function_->name; }
const std::vector<TensorSpec>& SavedFunction::inputs() const { return function_->inputs; }
const std::vector<TensorSpec>& SavedFunction::outputs() const { return function_->outputs; }

Outputs SavedFunction::call(Inputs arguments) const {
  if (arguments.size() != inputs().size()) {
    fail(ErrorKind::Type, "The saved function takes {} tensors, but was given {}.", inputs().size(),
         arguments.size());
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    const TensorSpec& spec = inputs()[i];
    if (!arguments[i].defined()) fail(ErrorKind::Type, "The argument '{}' is None.", spec.name);
    if (stored::fits(arguments[i], spec)) continue;
    fail("The saved function takes '{}' as {} with shape {}, but was given {} with shape {}.",
         spec.name, spec.dtype, spec.shape, arguments[i].dtype(), arguments[i].shape());
  }
  const auto run = [&] {
    return stored::run_graph(function_->graph, arguments, *function_->resources);
  };
  return call_inside<FunctionScope>(run, log_.get());
}

}  // namespace ef
