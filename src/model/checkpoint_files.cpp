// A checkpoint's files, and the list of those in a folder.
#include <cstdlib>

#include "core/fail.h"
#include "eagerflow/model/checkpoint.h"

namespace ef {
namespace {

constexpr std::string_view kCheckpointVersion = "1";
constexpr const char* kCheckpointVersionKey = "eagerflow.checkpoint";
constexpr const char* kObjectGraphKey = "eagerflow.object_graph";
constexpr const char* kTensorsSuffix = ".safetensors";
/// Programs look for this file to see whether there is a checkpoint.
constexpr const char* kIndexSuffix = ".index";
constexpr std::string_view kIndexText = "An Eagerflow checkpoint: see the .safetensors file.\n";

std::string tensors_path_of(const std::string& prefix) {
  return prefix.ends_with(kTensorsSuffix) ? prefix : prefix + kTensorsSuffix;
}

std::string_view name_in_folder(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string path_in_folder(const std::string& folder, std::string_view name) {
  return fmt::format("{}{}{}", folder, folder.empty() || folder.ends_with('/') ? "" : "/", name);
}

bool is_tensorflow_checkpoint(const std::string& prefix) {
  if (!file_exists(prefix + kIndexSuffix)) return false;
  const InputFile index(prefix + kIndexSuffix);
  return index.size() != std::ssize(kIndexText) || index.read(0, index.size()) != kIndexText;
}

}  // namespace

void write_checkpoint(const std::string& prefix, const SavedState& state) {
  if (name_in_folder(prefix).find_first_of("\"\r\n") != std::string_view::npos) {
    fail(ErrorKind::Value, "A checkpoint's name cannot hold a quote or a newline: '{}'.", prefix);
  }
  write_tensor_file(tensors_path_of(prefix), state.tensors,
                    {{kCheckpointVersionKey, std::string(kCheckpointVersion)},
                     {kObjectGraphKey, state.object_graph}});
  // One of TensorFlow's is left as it is.
  if (!prefix.ends_with(kTensorsSuffix) && !file_exists(prefix + kIndexSuffix)) {
    write_file_atomically(prefix + kIndexSuffix, kIndexText);
  }
}

std::string checkpoint_file(const std::string& prefix) {
  const std::string path = tensors_path_of(prefix);
  if (file_exists(path)) return path;
  if (is_tensorflow_checkpoint(prefix) ||
      is_tensorflow_checkpoint(prefix + "/variables/variables")) {
    fail(
        ErrorKind::Value,
        "'{}' is in TensorFlow's own format, which Eagerflow does not read. To convert it, restore "
        "it with TensorFlow and call model.save_weights('NAME.weights.h5') or "
        "model.save('NAME.keras'). For variables outside a model, read each with TensorFlow's "
        "tf.train.load_variable and keep them with numpy.savez.",
        prefix);
  }
  if ((prefix.ends_with(".keras") || prefix.ends_with(".h5")) && file_exists(prefix)) {
    fail(ErrorKind::Value,
         "'{}' is one of Keras's files, which only Python's load_model and Model.load_weights "
         "read. Load it there, and call save_weights with a name that has no suffix.",
         prefix);
  }
  fail(ErrorKind::NotFound, "There is no checkpoint '{}': the file '{}' does not exist.", prefix,
       path);
}

SavedState read_checkpoint(const std::string& prefix) {
  const TensorFile file(checkpoint_file(prefix));
  const std::string* version = file.find_metadata(kCheckpointVersionKey);
  if (version && *version != kCheckpointVersion) {
    fail(
        ErrorKind::Value,
        "'{}' has version {:.20} of the checkpoint format, but this release reads only version {}. "
        "Upgrade Eagerflow.",
        file.path(), *version, kCheckpointVersion);
  }
  const std::string* graph = file.find_metadata(kObjectGraphKey);
  return {file.read_all(), graph ? *graph : ""};
}

void remove_checkpoint(const std::string& prefix) {
  if (!is_tensorflow_checkpoint(prefix)) remove_file(prefix + kIndexSuffix);
  remove_file(tensors_path_of(prefix));
}

CheckpointList read_checkpoint_list(const std::string& folder, std::string_view file_name) {
  CheckpointList list;
  const std::string path = path_in_folder(folder, file_name);
  if (!file_exists(path)) return list;
  const std::string text = read_file_bytes(path);
  std::vector<std::string> names;
  std::vector<double> times;
  std::optional<std::string> latest;
  for (size_t start = 0, end = 0; end != std::string::npos; start = end + 1) {
    end = text.find_first_of("\r\n", start);
    const std::string line = text.substr(start, end - start);
    const std::string value = line.substr(line.find(':') + 1);
    const size_t opening = value.find('"') + 1;
    const std::string quoted = value.substr(opening, value.rfind('"') - opening);
    const std::string name(name_in_folder(quoted));
    const double time = std::strtod(value.c_str(), nullptr);
    if (line.starts_with("model_checkpoint_path")) latest = name;
    if (line.starts_with("all_model_checkpoint_paths")) names.push_back(name);
    if (line.starts_with("all_model_checkpoint_timestamps")) times.push_back(time);
    if (line.starts_with("last_preserved_timestamp")) list.last_preserved_time = time;
  }
  const auto add = [&](const std::string& name, size_t position) {
    const std::string prefix = path_in_folder(folder, name);
    if (!file_exists(tensors_path_of(prefix)) && !is_tensorflow_checkpoint(prefix)) return;
    list.prefixes.push_back(prefix);
    list.times.push_back(position < times.size() ? times[position] : 0);
  };
  size_t latest_position = names.size();
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i] == latest) latest_position = i;
    if (names[i] != latest) add(names[i], i);
  }
  if (latest) add(*latest, latest_position);
  return list;
}

void write_checkpoint_list(const std::string& folder, const CheckpointList& list,
                           std::string_view file_name) {
  std::string text;
  if (!list.prefixes.empty()) {
    text = fmt::format("model_checkpoint_path: \"{}\"\n", name_in_folder(list.prefixes.back()));
  }
  for (const std::string& prefix : list.prefixes) {
    text += fmt::format("all_model_checkpoint_paths: \"{}\"\n", name_in_folder(prefix));
  }
  for (const double time : list.times) {
    text += fmt::format("all_model_checkpoint_timestamps: {}\n", time);
  }
  if (list.last_preserved_time) {
    text += fmt::format("last_preserved_timestamp: {}\n", *list.last_preserved_time);
  }
  write_file_atomically(path_in_folder(folder, file_name), text);
}

std::optional<std::string> latest_checkpoint(const std::string& folder) {
  const CheckpointList list = read_checkpoint_list(folder);
  return list.prefixes.empty() ? std::nullopt : std::optional(list.prefixes.back());
}

}  // namespace ef
