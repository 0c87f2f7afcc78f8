// How what compile() and the data say of "each output" is matched with the outputs of a model.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "eagerflow/nn/value.h"

namespace ef {

/// One item for each output.
using OutputParts = std::vector<Nest>;

/// The outputs of a model, in the order of a walk, with their names.
class OutputLayout {
 public:
  /// `layer_names` are those of a functional model's output layers. The keys of a dict come first.
  OutputLayout(const Nest& y_pred, std::vector<std::string> layer_names);

  size_t size() const { return names_.size(); }
  const std::string& name(size_t index) const { return names_[index]; }
  /// Throws a Value error that mentions `argument` if no output has that name.
  size_t index_of(std::string_view name, std::string_view argument) const;
  /// Throws a Value error that mentions `argument` unless `count` is size().
  void check_count(size_t count, std::string_view argument) const;

  /// Each tensor or host value of the predictions.
  OutputParts predictions(const Nest& y_pred) const;
  /// The part of the labels or weights that belongs to each output; None where there is none.
  OutputParts distribute(const Nest& data, std::string_view argument) const;

 private:
  std::optional<size_t> find(std::string_view name) const;
  std::string listed_names() const;

  std::vector<std::string> names_;
  std::vector<std::string> layer_names_;
};

/// An argument of compile(): one item for all outputs, a list with one for each, or a dict.
template <class Item>
struct ForOutputs {
  enum class Form : uint8_t { Shared, ByPosition, ByName };

  Form form = Form::Shared;
  std::vector<Item> items;
  std::vector<std::string> names;

  /// A default Item for an output that has none.
  std::vector<Item> resolve(const OutputLayout& layout, std::string_view argument) const {
    if (form == Form::Shared) return std::vector(layout.size(), items.empty() ? Item() : items[0]);
    if (form == Form::ByPosition) {
      layout.check_count(items.size(), argument);
      return items;
    }
    std::vector<Item> resolved(layout.size());
    for (size_t i = 0; i < items.size(); ++i)
      resolved[layout.index_of(names[i], argument)] = items[i];
    return resolved;
  }
};

/// Splits the argument into its items, without converting them. A config counts as one item.
ForOutputs<Value> split_for_outputs(const Value& argument);

/// The same, with `convert` applied to each item.
template <class Convert>
auto split_for_outputs(const Value& argument, const Convert& convert) {
  const ForOutputs<Value> given = split_for_outputs(argument);
  using Result = ForOutputs<decltype(convert(argument))>;
  Result result{static_cast<typename Result::Form>(given.form), {}, given.names};
  for (const Value& item : given.items) result.items.push_back(convert(item));
  return result;
}

}  // namespace ef
