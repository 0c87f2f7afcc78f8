#include "model/output_layout.h"

#include <algorithm>
#include <numeric>

#include "core/fail.h"
#include "core/text.h"
#include "eagerflow/core/small_vector.h"

namespace ef {
namespace {

/// Unlike Nest::for_each, it visits None and host values too. `path` joins the keys that lead to a
/// leaf, and is left alone if it is null.
void walk_outputs(const Nest& nest, OutputParts& leaves, std::vector<std::string>* paths,
                  const std::string& path = {}) {
  if (!nest.is_sequence() && !nest.is_dict()) {
    leaves.push_back(nest);
    if (paths) paths->push_back(path);
    return;
  }
  SmallVector<size_t, 8> order(nest.size());
  std::iota(order.begin(), order.end(), 0);
  if (nest.is_dict()) {
    std::sort(order.begin(), order.end(),
              [&](size_t a, size_t b) { return nest.keys()[a] < nest.keys()[b]; });
  }
  for (const size_t i : order) {
    std::string inner;
    if (paths && (nest.is_dict() || !path.empty())) {
      inner = (path.empty() ? "" : path + "_") +
              (nest.is_dict() ? nest.keys()[i] : std::to_string(i + 1));
    }
    walk_outputs(nest.items()[i], leaves, paths, inner);
  }
}

}  // namespace

OutputLayout::OutputLayout(const Nest& y_pred, std::vector<std::string> layer_names)
    : layer_names_(std::move(layer_names)) {
  OutputParts leaves;
  walk_outputs(y_pred, leaves, &names_);
  if (layer_names_.size() != names_.size()) layer_names_.clear();
  for (size_t i = 0; i < names_.size(); ++i) {
    if (!names_[i].empty()) continue;
    const std::string stem =
        layer_names_.empty() ? fmt::format("output_{}", i + 1) : layer_names_[i];
    names_[i] = unused_name(stem, names_);
  }
}

std::optional<size_t> OutputLayout::find(std::string_view name) const {
  for (const std::vector<std::string>* names : {&names_, &layer_names_}) {
    const auto found = std::find(names->begin(), names->end(), name);
    if (found != names->end()) return found - names->begin();
  }
  return std::nullopt;
}

std::string OutputLayout::listed_names() const {
  std::string text;
  for (const std::string& name : names_) append_item(text, "'" + name + "'");
  return text;
}

size_t OutputLayout::index_of(std::string_view name, std::string_view argument) const {
  if (const std::optional<size_t> index = find(name)) return *index;
  fail(ErrorKind::Value, "`{}` has the key '{}', but the model's outputs are {}.", argument, name,
       listed_names());
}

void OutputLayout::check_count(size_t count, std::string_view argument) const {
  if (count == size()) return;
  fail(ErrorKind::Value, "`{}` has {} items, but the model has {} outputs: {}.", argument, count,
       size(), listed_names());
}

OutputParts OutputLayout::predictions(const Nest& y_pred) const {
  OutputParts leaves;
  walk_outputs(y_pred, leaves, nullptr);
  check_count(leaves.size(), "y_pred");
  return leaves;
}

OutputParts OutputLayout::distribute(const Nest& data, std::string_view argument) const {
  OutputParts parts;
  if (!data.is_sequence() && !data.is_dict()) {
    for (size_t i = 0; i < size(); ++i) parts.push_back(data);
    return parts;
  }
  if (data.is_dict()) {
    parts.resize(size());
    bool matched = false;
    for (size_t i = 0; i < data.size(); ++i) {
      const std::optional<size_t> index = find(data.keys()[i]);
      if (!index) continue;
      parts[*index] = data.items()[i];
      matched = true;
    }
    if (matched) return parts;
    // Keys that name no output may still lead to some, if the dict is nested.
    parts.clear();
    std::vector<std::string> paths;
    walk_outputs(data, parts, &paths);
    if (size() > 1 && paths != names_ && data.size() > 0) index_of(data.keys()[0], argument);
  } else {
    walk_outputs(data, parts, nullptr);
  }
  // The loss of a single output may take labels in several parts.
  if (size() == 1 && parts.size() != 1) return {data};
  check_count(parts.size(), argument);
  return parts;
}

ForOutputs<Value> split_for_outputs(const Value& argument) {
  using Form = ForOutputs<Value>::Form;
  const std::span<const Value> items = argument.items();
  if (argument.is_sequence()) return {Form::ByPosition, {items.begin(), items.end()}, {}};
  if (argument.kind() != Value::Kind::Dict || argument.find("class_name")) {
    return {Form::Shared, {argument}, {}};
  }
  return {
      Form::ByName, {items.begin(), items.end()}, {argument.keys().begin(), argument.keys().end()}};
}

}  // namespace ef
