#include "eagerflow/model/logs.h"

#include <cmath>
#include <numeric>

#include "core/fail.h"
#include "core/text.h"

namespace ef {
namespace {

/// The tensor, if the value is a single one that holds numbers.
Tensor numbers_in(const Value& value) {
  if (value.kind() != Value::Kind::Tensors) return {};
  const Nest nest = value.as_nest();
  return nest.is_tensor() && nest.tensor().dtype() != DType::String ? nest.tensor() : Tensor();
}

std::optional<double> mean_of(const Value& value) {
  if (value.is_number()) return value.as_real();
  const Tensor tensor = numbers_in(value);
  if (!tensor.defined() || tensor.size() == 0) return std::nullopt;
  const std::vector<double> elements = tensor.to_vector<double>();
  return std::accumulate(elements.begin(), elements.end(), 0.0) /
         static_cast<double>(elements.size());
}

}  // namespace

Logs::Logs(const Value& dict) {
  if (!dict.is_none() && dict.kind() != Value::Kind::Dict) {
    fail(ErrorKind::Type, "Logs must be a dict, not {}.", to_string(dict));
  }
  for (size_t i = 0; i < dict.keys().size(); ++i) set(dict.keys()[i], dict.items()[i]);
}

void Logs::set(std::string_view name, Value value) {
  if (const Tensor tensor = numbers_in(value); tensor.defined() && tensor.rank() == 0) {
    value = tensor.item();
  }
  for (auto& [key, existing] : entries_) {
    if (key != name) continue;
    existing = std::move(value);
    return;
  }
  entries_.emplace_back(name, std::move(value));
}

void Logs::set_results(std::string_view name, const Nest& results) {
  if (!results.is_dict()) return set(name, results);
  for (size_t i = 0; i < results.size(); ++i) set_results(results.keys()[i], results.items()[i]);
}

const Value* Logs::find(std::string_view name) const {
  for (const auto& [key, value] : entries_) {
    if (key == name) return &value;
  }
  return nullptr;
}

std::optional<double> Logs::number(std::string_view name) const {
  const Value* value = find(name);
  if (!value) return std::nullopt;
  const Tensor tensor = numbers_in(*value);
  return tensor.defined() && tensor.size() != 1 ? std::nullopt : mean_of(*value);
}

double Logs::operator[](std::string_view name) const {
  if (const std::optional<double> value = number(name)) return *value;
  fail(ErrorKind::Key, "The logs have no number named '{}'. They hold: {}.", name, names());
}

std::string Logs::names() const {
  std::string text;
  for (const Entry& entry : entries_) append_item(text, entry.first);
  return text;
}

std::string to_string(const Logs& logs) {
  std::string text;
  for (const auto& [name, value] : logs) {
    const std::optional<double> mean = mean_of(value);
    if (!mean) continue;
    if (!text.empty()) text += " - ";
    const bool fixed = *mean == 0 || (std::abs(*mean) > 1e-3 && std::abs(*mean) < 1e9);
    text += fixed ? fmt::format("{}: {:.4f}", name, *mean) : fmt::format("{}: {:.4e}", name, *mean);
  }
  return text;
}

}  // namespace ef
