#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "eagerflow/nn/value.h"

namespace ef {

/// Named results, in the order in which they were first set. Most are numbers.
class Logs {
 public:
  using Entry = std::pair<std::string, Value>;

  Logs() = default;
  /// The items of a dict; None gives none.
  explicit Logs(const Value& dict);

  /// A numeric scalar tensor is read, and kept as a number.
  void set(std::string_view name, Value value);
  /// Sets `name`, or if `results` is a dict, each of its items by its own key.
  void set_results(std::string_view name, const Nest& results);

  /// The value, or null.
  const Value* find(std::string_view name) const;
  /// The value, if there is one and it is a single number.
  std::optional<double> number(std::string_view name) const;
  /// Throws a Key error that lists the names, unless there is such a number.
  double operator[](std::string_view name) const;
  /// The names, joined by commas.
  std::string names() const;
  Value as_dict() const { return Value::dict(entries_); }
  void visit_handles(HandleVisitor visit) {
    for (Entry& entry : entries_) entry.second.visit_handles(visit);
  }

  bool empty() const { return entries_.empty(); }
  size_t size() const { return entries_.size(); }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

 private:
  std::vector<Entry> entries_;
};

/// "loss: 0.3012 - accuracy: 0.9100". Of a tensor with several elements it gives the mean.
std::string to_string(const Logs& logs);

}  // namespace ef
